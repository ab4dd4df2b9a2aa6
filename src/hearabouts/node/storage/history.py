"""Past positions, kept only if the operator asked for it and only for as long."""

import json
import logging
import time
from collections.abc import Sequence
from typing import Any

from hearabouts.locator import Fix
from hearabouts.node.errors import Conflict, Unavailable
from hearabouts.node.settings import Settings
from hearabouts.node.storage.database import Database

__all__ = ["History"]

_log = logging.getLogger(__name__)


class History:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._most = database, settings.max_history
        self._keep_s = settings.history_days * 86_400
        self._failing = False

    def add(self, fixes: Sequence[tuple[str, float, str, Fix]]) -> None:
        """Each is a device, a time, the scan's id and its fix. A full disk must not stop locating."""
        if not (self._keep_s and fixes):
            return
        rows = [(*about, json.dumps(fix.to_dict())) for *about, fix in fixes]
        try:
            with self._database.writing() as writer:
                writer.executemany("INSERT OR IGNORE INTO history VALUES (?, ?, ?, ?)", rows)
            self._failing = False
        except Unavailable as error:
            if not self._failing:
                _log.error("history is not being kept: %s", error)
            self._failing = True

    def read(self, device: str, since: float, limit: int) -> list[dict[str, Any]]:
        if not self._keep_s:
            raise Conflict("this node keeps no history; set history_days to turn it on")
        rows = self._database.query(
            "SELECT time, fix FROM history WHERE device = ? AND time > ? ORDER BY time LIMIT ?",
            (device, max(since, time.time() - self._keep_s), limit),
        )
        return [{"time": moment, "fix": json.loads(fix)} for moment, fix in rows]

    def erase(self, device: str) -> int:
        with self._database.writing() as writer:
            return writer.execute("DELETE FROM history WHERE device = ?", [device]).rowcount

    def expire(self, now: float) -> None:
        """Turning history off erases all of it."""
        with self._database.writing() as writer:
            writer.execute("DELETE FROM history WHERE time < ? OR ?", (now - self._keep_s, not self._keep_s))
            writer.execute(
                "DELETE FROM history WHERE rowid <= (SELECT max(rowid) FROM history) - ?", [self._most]
            )
