"""The positioning service. `service.Node` does the work; `http`, `find3` and `mqtt` are thin layers over it.

- Data: `storage` holds it, `transfer` moves it in and out, and `learning` makes a model of it.
- Scans: `intake`, `pooling`, `reach`, `devices` and `history`; `surveys`, each one a `surveying`.
- The process: `server`, `settings`, `access`, `sign_in`, `metrics`, `memory`, `errors` and `demo`.
- Several nodes: `mesh` links them, and `sharing` makes them one site.

Nothing is imported here, so that a command which needs only the database does not wait for NumPy.
"""
