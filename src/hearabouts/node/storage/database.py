"""SQLite for a node: one writer, any number of readers, and other processes welcome."""

import sqlite3
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Conflict, Damaged, NoRoom, Unavailable
from hearabouts.node.storage.schema import APPLICATION_ID, MIGRATIONS

__all__ = ["DATABASE_FILE", "Database", "claim"]

DATABASE_FILE = "node.db"
_PATIENCE_S = 20.0  # for another process's write, such as an import

Values = Sequence[Any] | Mapping[str, Any]


class Database:
    """Opens or makes the database in ``folder``, and brings its tables up to date."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / DATABASE_FILE
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():  # closing any handle on an open database would drop this process's locks
            self.path.touch(mode=0o600)
        self._readers: deque[sqlite3.Connection] = deque()
        self._lock = threading.RLock()
        with self._explained():
            self.writer = self._connect()
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            while self._readers:
                self._readers.pop().close()
            self.writer.close()

    def query(self, sql: str, values: Values = ()) -> list[Any]:
        """The rows of one statement, as last committed."""
        with self._reader() as reader:
            return reader.execute(sql, values).fetchall()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A connection that sees one moment throughout."""
        with self._reader() as reader:
            reader.execute("BEGIN")
            try:
                yield reader
            finally:
                reader.rollback()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk when the outermost block ends."""
        with self._lock, self._explained():
            if self.writer.in_transaction:
                yield self.writer
                return
            self.writer.execute("BEGIN IMMEDIATE")
            with self.writer:
                yield self.writer

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Faults of the disk or the file become errors that say what to do. Faults in SQL stay bugs."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            match getattr(error, "sqlite_errorcode", 0) & 0xFF:
                case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                    raise NoRoom(f"the node's disk is full or failing ({error}); free some space") from error
                case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                    raise Damaged(
                        f"{self.path} is damaged ({error}); put a backup in with `hearabouts restore`"
                    ) from error
                case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
                    raise Unavailable(f"cannot use {self.path} now: {error}") from error
            raise

    @contextmanager
    def _reader(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            try:
                reader = self._readers.pop()
            except IndexError:
                reader = self._connect()
            try:
                yield reader
            finally:
                self._readers.append(reader)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=_PATIENCE_S, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        return connection

    def _prepare(self) -> None:
        self.writer.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
            PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8000000"""
        )
        if self._version() < len(MIGRATIONS):
            with self.writing() as writer:
                for statements in MIGRATIONS[self._version() :]:  # another process may have come first
                    for statement in statements:
                        writer.execute(statement)
                writer.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        version, application, tables = self.writer.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise Damaged(f"{self.path} is another program's database")
        if version > len(MIGRATIONS):
            raise HearaboutsError("the database was written by a newer Hearabouts; upgrade this one")
        return int(version)


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Be the folder's only node. The system lifts the claim when the process ends, however it ends."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(folder / "node.lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise Conflict(f"a node is already running on {folder}; stop it, or use another --data") from None
    try:
        yield
    finally:
        lock.release()
