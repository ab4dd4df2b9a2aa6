"""A copy of the whole database, and putting one back. Both are safe while a node runs."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Damaged
from hearabouts.node.storage.database import DATABASE_FILE, Database, claim
from hearabouts.node.storage.schema import TABLES

__all__ = ["back_up", "restore"]

_RENEWED = ("seq", "revision", "epoch")  # with new values, a running node sees that everything has changed
_TOKENS = ("tokens", "shared_tokens")  # one without the other would read as revocations


def back_up(database: Database, target: Path) -> None:
    """One moment of the database, as a SQLite file that only its owner can read."""
    if target.exists() and not target.is_file():
        raise HearaboutsError(f"cannot write {target}: it is not an ordinary file")
    with TemporaryDirectory(prefix=".backup-", dir=target.parent) as scratch:
        draft = Path(scratch, DATABASE_FILE)
        draft.touch(mode=0o600)
        database.query("VACUUM INTO ?", [str(draft)])
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        draft.replace(target)


def restore(folder: Path, source: Path, *, keep_tokens: bool = False) -> tuple[int, bool]:
    """Replace the folder's contents in one transaction.

    Returns how many scans it then has, and whether its tokens were kept. A damaged database's cannot be.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".restore-", dir=folder) as scratch:
        copy = _sound_copy(source, Path(scratch))
        try:
            return _replace(folder, copy, keep_tokens), keep_tokens
        except Damaged:
            with claim(folder):
                aside = f"damaged-{int(time.time())}-"
                for file in folder.glob(f"{DATABASE_FILE}*"):
                    file.rename(file.with_name(aside + file.name))
                return _replace(folder, copy, keep_tokens=False), False


def _sound_copy(source: Path, scratch: Path) -> Path:
    """Checked, and migrated if it is old. The backup itself is never written to."""
    copy = Path(shutil.copyfile(source, scratch / DATABASE_FILE))
    try:
        with closing(sqlite3.connect(copy)) as connection:
            connection.execute("SELECT count(*) FROM scans")
            if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise Damaged(verdict)
        Database(scratch).close()
    except (sqlite3.DatabaseError, Damaged):
        raise HearaboutsError(
            f"{source} is damaged, or is not a backup; an export goes in with `hearabouts import`"
        ) from None
    return copy


def _replace(folder: Path, copy: Path, keep_tokens: bool) -> int:
    tables = [table for table in TABLES if not (keep_tokens and table in _TOKENS)]
    with Database(folder) as database:
        database.writer.execute("ATTACH ? AS backup", [str(copy)])
        with database.writing() as writer:
            for table in reversed(tables):
                writer.execute(f"DELETE FROM main.{table}")
            for table in tables:
                names = [row[0] for row in writer.execute("SELECT name FROM pragma_table_info(?)", [table])]
                columns = ", ".join(name for name in names if name not in _RENEWED)
                order = "ORDER BY seq" if "seq" in names else ""
                writer.execute(
                    f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM backup.{table} {order}"
                )
        return int(database.query("SELECT count(*) FROM scans")[0][0])
