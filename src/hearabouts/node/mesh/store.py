"""A member's own files: its key, and a database that the running node shares with the commands.

They are kept apart from ``node.db``, so that restoring a backup never brings a removed member back.
"""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hearabouts.node.errors import Unavailable
from hearabouts.node.mesh.folder import MESH_FOLDER
from hearabouts.node.mesh.identity import Identity

__all__ = ["KEY_FILE", "Store"]

KEY_FILE = "key.pem"
_TABLES = """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS records (space TEXT, key TEXT, record BLOB NOT NULL, PRIMARY KEY (space, key));
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS invitations (hash TEXT PRIMARY KEY, made REAL, lifetime_s REAL, used_by TEXT);"""


class Store:
    """Any thread may use it. ``lock`` is held during a transaction."""

    def __init__(self, folder: Path) -> None:
        self.identity = Identity(folder / MESH_FOLDER / KEY_FILE)
        self.lock, self._path = threading.RLock(), folder / MESH_FOLDER / "mesh.db"
        if not self._path.exists():
            self._path.touch(mode=0o600)
        with self._explained():
            self._connection = sqlite3.connect(
                self._path, timeout=20, isolation_level=None, check_same_thread=False
            )
            self._connection.executescript(_TABLES)

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def run(self, sql: str, *values: Any) -> list[Any]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._explained():
            self.run("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def note(self, name: str, default: Any = None) -> Any:
        """A value that stays on this node."""
        rows = self.run("SELECT value FROM notes WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def set_note(self, name: str, value: Any) -> None:
        if self.note(name) != json.loads(text := json.dumps(value)):
            self.run("REPLACE INTO notes VALUES (?, ?)", name, text)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        with self.lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                raise Unavailable(f"cannot use {self._path}: {error}") from error
