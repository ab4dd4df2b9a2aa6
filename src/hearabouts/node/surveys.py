"""A node's surveys, kept in the database so that neither a restart nor a dead zone loses anything."""

import logging
import math
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hearabouts.errors import HearaboutsError
from hearabouts.node.access import Tokens
from hearabouts.node.devices import measured_at
from hearabouts.node.errors import Conflict, NotFound, Unavailable
from hearabouts.node.storage.records import decode, encode, scan_of
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.node.storage.site import Row, Site
from hearabouts.node.surveying import Surveying, Tap
from hearabouts.scans import FloorKey, Scan, Scans
from hearabouts.survey import Survey

__all__ = ["Surveys"]

_HOLD_S, _HOLD_SCANS = 3600.0, 2000  # scans wait so long, and so many, for a tap that is late
_LINGER_S = 86_400.0  # a survey takes late scans for so long after its end
_LONGEST_S = 7 * 86_400.0  # one that nobody ended must not hold a device's scans for ever
_ABOUT = ("id", "building", "floor", "device", "started", "ended")

_log = logging.getLogger(__name__)


class Surveys:
    def __init__(self, site: Site, tokens: Tokens) -> None:
        self._site, self._database, self._tokens = site, site.database, tokens
        self._lock = threading.RLock()  # always taken before the database's
        self._open: dict[str, tuple[int, str, Surveying]] = {}  # with the floor's revision and the state

    def listed(self) -> list[dict[str, Any]]:
        return [_about(row) for row in self._database.query("SELECT * FROM surveys ORDER BY started")]

    def start(self, key: FloorKey, device: str, **options: Any) -> str:
        """Returns the survey's id. ``options`` are those of `Survey`."""
        if not self._tokens.enrolled(device):
            raise NotFound(f"no device is named {device!r:.60}; enrol the scanner first")
        survey = Survey(self._site.plan(key), self._scans(key), building=key[0], floor=key[1], **options)
        row = uuid.uuid4().hex[:12], *key, device, time.time(), None, Surveying(survey).state()
        with self._lock, self._database.writing() as writer:
            self._site.plan(key)  # the floor may have been deleted meanwhile
            for (other,) in self._database.query(
                "SELECT id FROM surveys WHERE device = ? AND ended IS NULL", [device]
            ):
                raise Conflict(f"that device is scanning for the survey {other}; end it first")
            writer.execute("INSERT INTO surveys VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return row[0]

    def describe(self, survey_id: str) -> dict[str, Any]:
        with self._using(survey_id) as (row, surveying):
            return _about(row) | surveying.describe()

    def taps(self, survey_id: str) -> list[Tap]:
        with self._using(survey_id) as (_, surveying):
            return list(surveying.taps)

    def tap(self, survey_id: str, tap: Tap) -> None:
        """The tap's times are by the node's clock."""
        with self._using(survey_id) as (row, surveying):
            if row["ended"] and (tap.time or math.inf) > row["ended"]:
                raise Conflict("the survey has ended")
            surveying.add(tap)
            self._commit(row, surveying)

    def undo(self, survey_id: str, tap_id: str) -> None:
        with self._using(survey_id) as (row, surveying):
            if all(tap.id != tap_id for tap in surveying.taps):
                raise NotFound("the survey has no such tap")
            self._commit(row, surveying, undone=surveying.undo(tap_id))

    def aim(self, survey_id: str, **goal: Any) -> None:
        with self._using(survey_id) as (row, surveying):
            surveying.survey.aim(**goal)
            self._commit(row, surveying)

    def end(self, survey_id: str) -> None:
        """Scans that no tap claimed are erased."""
        with self._lock, self._database.writing() as writer:
            sql = "UPDATE surveys SET ended = coalesce(ended, ?) WHERE id = ?"
            if not writer.execute(sql, (time.time(), survey_id)).rowcount:
                raise NotFound("there is no such survey")
            writer.execute("DELETE FROM held WHERE survey = ?", [survey_id])

    def topped_up(self, survey_id: str) -> tuple[FloorKey, Scans] | None:
        """A top-up's floor, and the scans that it has made. ``None`` for any other survey."""
        sql = "SELECT 1 FROM surveys WHERE id = ? AND json_extract(state, '$.survey.settings.strategy') = ?"
        if not self._database.query(sql, [survey_id, "top-up"]):
            return None
        with self._using(survey_id) as (_, surveying):
            return surveying.survey.key, surveying.survey.made

    def offer(self, device: str, scans: Sequence[Scan]) -> int:
        """Take a device's fresh scans, with times by the node's clock. Returns how many were labelled."""
        timed = [(measured_at(scan) or 0, scan) for scan in scans]
        labelled = 0
        for row in self._database.query("SELECT id, ended FROM surveys WHERE device = ?", [device]):
            if not (during := [each for each in timed if each[0] < (row["ended"] or math.inf)]):
                continue
            try:
                with self._using(row["id"]) as (current, surveying):
                    labelled += self._commit(current, surveying, during)
            except Unavailable:
                raise
            except HearaboutsError as error:  # the survey's fault, which the scanner can do nothing about
                _log.error("survey %s cannot take scans: %s", row["id"], error)
        return labelled

    def expire(self, now: float) -> None:
        with self._lock, self._database.writing() as writer:
            writer.execute("DELETE FROM held WHERE measured < ?", [now - _HOLD_S])
            writer.execute(
                "DELETE FROM surveys WHERE ended < ? OR started < ?", (now - _LINGER_S, now - _LONGEST_S)
            )
            going = {row[0] for row in writer.execute("SELECT id FROM surveys WHERE ended IS NULL")}
            self._open = {name: entry for name, entry in self._open.items() if name in going}

    @contextmanager
    def _using(self, survey_id: str) -> Iterator[tuple[sqlite3.Row, Surveying]]:
        """The survey as stored. Memory is only a cache, dropped if the floor changes or anything fails."""
        with self._lock:
            sql = "SELECT surveys.*, revision FROM surveys JOIN floors USING (building, floor) WHERE id = ?"
            if not (rows := self._database.query(sql, [survey_id])):
                raise NotFound("there is no such survey")
            row, key = rows[0], (rows[0]["building"], rows[0]["floor"])
            entry = self._open.get(survey_id)
            if entry is None or entry[:2] != (row["revision"], row["state"]):
                surveying = Surveying.resume(row["state"], self._site.plan(key), self._scans(key))
                entry = self._open[survey_id] = row["revision"], row["state"], surveying
            try:
                yield row, entry[2]
            except BaseException:
                del self._open[survey_id]
                raise

    def _commit(
        self,
        row: sqlite3.Row,
        surveying: Surveying,
        new: Sequence[tuple[float, Scan]] = (),
        undone: Sequence[str] = (),
    ) -> int:
        """Label what can be, hold the rest, and store it all with the survey's state in one transaction."""
        name, waiting = row["id"], list(new)
        if not new:  # a tap may claim scans that came before it
            held = self._database.query("SELECT measured, body FROM held WHERE survey = ? ORDER BY 1", [name])
            waiting = [(measured, scan_of(body)) for measured, body in held]
        labelled = surveying.label(waiting, row["ended"] or math.inf)
        state = surveying.state()
        with self._database.writing() as writer:
            if _revision(writer, name) != row["revision"]:
                raise Unavailable("the floor changed just now; send that again")
            if not row["ended"]:
                _hold(writer, name, new)
            writer.executemany(
                "DELETE FROM held WHERE (survey, id) = (?, ?)", [(name, s.id) for s in labelled]
            )
            self._site.delete_ids(undone)
            stored = self._site.add([Row.of(scan, "survey") for scan in labelled])
            writer.execute("UPDATE surveys SET state = ? WHERE id = ?", (state, name))
            self._open[name] = _revision(writer, name) or 0, state, surveying
        return stored

    def _scans(self, key: FloorKey) -> Scans:
        return decode(self._database.query(f"SELECT id, body FROM scans {ON_FLOOR} ORDER BY seq", key))


def _about(row: sqlite3.Row) -> dict[str, Any]:
    return {name: row[name] for name in _ABOUT}


def _revision(writer: sqlite3.Connection, survey_id: str) -> int | None:
    sql = "SELECT revision FROM surveys JOIN floors USING (building, floor) WHERE id = ?"
    return next((row[0] for row in writer.execute(sql, [survey_id]).fetchall()), None)


def _hold(writer: sqlite3.Connection, survey_id: str, scans: Sequence[tuple[float, Scan]]) -> None:
    rows = [(survey_id, scan.id, measured, encode(scan)) for measured, scan in scans]
    writer.executemany("INSERT OR IGNORE INTO held VALUES (?, ?, ?, ?)", rows)
    writer.execute(
        """DELETE FROM held WHERE rowid IN
        (SELECT rowid FROM held WHERE survey = ? ORDER BY measured DESC LIMIT -1 OFFSET ?)""",
        (survey_id, _HOLD_SCANS),
    )
