"""The positioning service. `service.Node` does the work; `http`, `find3` and `mqtt` are thin layers over it.

- Storage: `database` and `schema`; `site`, with `records`, `limits`, `room_filing`, `layouts` and `pictures`.
- Files: `importing` and `import_process`, `exporting`, `adapted_export`, `seeding` and `backups`.
- Learning: `learner` is the thread, which drives `syncing` and `adapting`; `changes`, `maps` and `priority`.
- Scans: `intake`, `pooling`, `reach`, `devices` and `history`; `surveys`, each one a `surveying`.
- The process: `server`, `settings`, `access`, `sign_in`, `metrics`, `memory`, `errors` and `demo`.
- Several nodes: `mesh` links them, and `sharing` makes them one site.

Nothing is imported here, so that a command which needs only the database does not wait for NumPy.
"""
