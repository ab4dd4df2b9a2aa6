"""Feeds unlabelled scans to the locator, and keeps what they teach in step with the database.

The database is the truth, but is written seldom. So what the locator holds is left alone until a stored state
differs from the one last read or written here, as after a restore or an import.
"""

import json
import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Collection, Iterable
from hashlib import sha256
from typing import NamedTuple

from hearabouts.errors import HearaboutsError
from hearabouts.locator import Locator
from hearabouts.locator.adaptation import Adaptation, Calibration
from hearabouts.locator.adaptation.jury import PSEUDONYM
from hearabouts.node.learning.changes import Report
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.scans import FloorKey, Scan, Scans, floor_label

__all__ = ["Adapting", "stored_calibration"]

_WAITING = 2000  # scans; past that the oldest are dropped
_DEVICES_A_ROUND, _SCANS_A_ROUND = 4, 240  # a round rebuilds each floor that it touches, and cannot be paused
_SHARE = 0.03  # of one core
_LEAST_REST_S = 1.0
_SAVE_NEWS_S, _SAVE_SUMS_S = 300.0, 3600.0  # between writes, for a change or a new device, and for the rest
_PSEUDONYM_KEPT_S = 7200.0

_log = logging.getLogger(__name__)


class _Floor(NamedTuple):
    """A floor's state as last read or written."""

    digest: bytes | None
    adaptation: Adaptation | None


class _Device(NamedTuple):
    """A device's calibration as last read or written."""

    text: str | None = None
    calibration: Calibration | None = None


class Adapting:
    """Any thread may call `offer`, and read `reports` and `problems`. The rest is for the learning thread."""

    def __init__(self, database: Database, locator: Locator, *, wanted: bool) -> None:
        self._database, self._locator = database, locator
        self.on = wanted and locator.settings.method == "auto"
        self.reports: dict[FloorKey, Report] = {}
        self.problems: dict[FloorKey, str] = {}
        self._waiting: deque[Scan] = deque(maxlen=_WAITING)
        self._lock = threading.Lock()
        self._floors: dict[FloorKey, _Floor] = {}
        self._stamps: dict[FloorKey, tuple[int, int | None]] = {}  # epoch, and size of the stored state
        self._devices: dict[str, _Device] = {}
        self._enrolled: set[str] = set()
        self._pseudonyms: dict[str, float] = {}  # with when each was last heard from
        self._round_at, self._saved_at = 0.0, time.monotonic() - _SAVE_NEWS_S
        for key in locator.adaptations:  # from a model file that was copied in; the database is the truth
            locator.set_adaptation(key, None)
        for device in locator.calibrations:
            locator.set_calibration(device, None)

    def offer(self, scans: Iterable[Scan]) -> None:
        if self.on:
            with self._lock:
                self._waiting.extend(scans)

    def follow(self, unsettled: Collection[FloorKey]) -> None:
        """Take up what has changed in the database, on floors whose labelled scans have been learned."""
        if not self.on:
            return
        self._follow_devices()
        sql = """SELECT building, floor, epoch, length(state)
            FROM floors LEFT JOIN adaptations USING (building, floor)"""
        stamps = {
            (building, floor): (epoch, size) for building, floor, epoch, size in self._database.query(sql)
        }
        for key in self._floors.keys() - stamps.keys():
            del self._floors[key]
            self._stamps.pop(key, None)
            self.problems.pop(key, None)
        for key in (stamps.keys() & self._locator.models.keys()).difference(unsettled):
            if self._stamps.get(key) != stamps[key]:
                self._follow_floor(key)
                self._stamps[key] = stamps[key]
        self._report()

    def learn(self, *, rested: bool = False) -> bool:
        """One round, if scans wait and the last round was long enough ago. Returns whether there was one."""
        if not (self._waiting and (rested or time.monotonic() >= self._round_at)):
            return False
        start = time.thread_time()
        try:
            if (scans := self._take()) and self._locator.models:
                self._locator.observe(Scans.from_records(scans))
                self._report()
        except Exception as error:  # labelled scans must still be learned
            expected = isinstance(error, HearaboutsError)
            _log.error("cannot learn from unlabelled scans: %s", error, exc_info=not expected)
        self._round_at = time.monotonic() + max((time.thread_time() - start) / _SHARE, _LEAST_REST_S)
        return True

    def save(self, *, now: bool = False) -> None:
        """Write what has been learned, if it is time to. A state that was replaced meanwhile is left."""
        held, known = self._locator.adaptations, self._locator.calibrations
        floors = [key for key, floor in self._floors.items() if _differ(floor.adaptation, held.get(key))]
        devices = [
            n
            for n in self._enrolled
            if known.get(n) not in (None, self._devices.get(n, _Device()).calibration)
        ]
        news = any(
            _change_states(self._floors[key].adaptation) != _change_states(held.get(key)) for key in floors
        )
        wait_s = _SAVE_NEWS_S if news or not self._devices.keys() >= set(devices) else _SAVE_SUMS_S
        # A floor whose scans were all deleted or moved has lost its state, which must not come back.
        now = now or any(key not in held for key in floors)
        if not (floors or devices) or not (now or time.monotonic() >= self._saved_at + wait_s):
            return
        self._saved_at = time.monotonic()
        states = {key: held[key].to_bytes() if key in held else None for key in floors}
        texts = {name: json.dumps(vars(known[name])) for name in devices}
        with self._database.writing() as writer:
            floors = [key for key in floors if self._write_floor(writer, key, states[key])]
            devices = [name for name in devices if self._write_device(writer, name, texts[name])]
        for key in floors:
            self._floors[key] = _Floor(_digest(states[key]), held.get(key))
            self.problems.pop(key, None)
        self._devices |= {name: _Device(texts[name], known[name]) for name in devices}

    def revert(self, key: FloorKey) -> None:
        """Take a floor back to its labelled scans alone."""
        with self._database.writing() as writer:
            writer.execute(f"DELETE FROM adaptations {ON_FLOOR}", key)
        self.problems.pop(key, None)
        if self.on:
            self._locator.set_adaptation(key, None)
            self._floors[key] = _Floor(None, None)
            self._report()

    def _take(self) -> list[Scan]:
        """The scans of the few devices that have waited longest."""
        with self._lock:
            waiting = [
                scan
                for scan in self._waiting
                if scan.device in self._enrolled or scan.device.startswith(PSEUDONYM)
            ]
            devices = list(dict.fromkeys(scan.device for scan in waiting))[:_DEVICES_A_ROUND]
            taken = [row for row, scan in enumerate(waiting) if scan.device in devices][:_SCANS_A_ROUND]
            left = sorted(set(range(len(waiting))).difference(taken))
            self._waiting = deque((waiting[row] for row in left), maxlen=_WAITING)
        self._pseudonyms |= dict.fromkeys(set(devices) - self._enrolled, time.monotonic())
        return [waiting[row] for row in taken]

    def _follow_floor(self, key: FloorKey) -> None:
        state = next(
            (row[0] for row in self._database.query(f"SELECT state FROM adaptations {ON_FLOOR}", key)), None
        )
        if (digest := _digest(state)) == self._floors.setdefault(key, _Floor(None, None)).digest:
            return
        self.problems.pop(key, None)
        try:
            adaptation = None if state is None else Adaptation.from_bytes(state)
            self._locator.set_adaptation(key, adaptation)
        except Exception as error:  # a state that reads well may still not fit the floor
            _log.error("%r: %s", floor_label(key), error, exc_info=not isinstance(error, HearaboutsError))
            self.problems[key] = f"{error}; it will be learned again"
            self._locator.set_adaptation(key, adaptation := None)
        self._floors[key] = _Floor(digest, adaptation)

    def _follow_devices(self) -> None:
        enrolled = {row[0] for row in self._database.query("SELECT DISTINCT device FROM tokens")}
        if gone := self._enrolled - enrolled:
            with self._database.writing() as writer:
                writer.executemany("DELETE FROM calibrations WHERE device = ?", zip(gone))
        self._enrolled = enrolled
        stored: dict[str, str] = dict(self._database.query("SELECT device, state FROM calibrations"))
        gone |= {name for name, at in self._pseudonyms.items() if time.monotonic() - at > _PSEUDONYM_KEPT_S}
        for name in gone | (self._devices.keys() - stored.keys()):
            self._locator.set_calibration(name, None)
            self._pseudonyms.pop(name, None)
            self._devices.pop(name, None)
        for name, text in stored.items():
            if text != self._devices.get(name, _Device()).text:
                try:
                    calibration = stored_calibration(text)
                except HearaboutsError as error:
                    _log.error("%r: %s", name, error)
                    calibration = None
                self._locator.set_calibration(name, calibration)
                self._devices[name] = _Device(text, calibration)

    def _write_floor(self, writer: sqlite3.Connection, key: FloorKey, state: bytes | None) -> bool:
        sql = f"SELECT state FROM floors LEFT JOIN adaptations USING (building, floor) {ON_FLOOR}"
        if [_digest(row[0]) for row in writer.execute(sql, key)] != [self._floors[key].digest]:
            self._stamps.pop(key, None)
            return False
        writer.execute(f"DELETE FROM adaptations {ON_FLOOR}", key)
        if state:
            writer.execute("INSERT INTO adaptations VALUES (?, ?, ?)", (*key, state))
        return True

    def _write_device(self, writer: sqlite3.Connection, name: str, text: str) -> bool:
        sql = "SELECT DISTINCT state FROM tokens LEFT JOIN calibrations USING (device) WHERE device = ?"
        if [row[0] for row in writer.execute(sql, [name])] != [self._devices.get(name, _Device()).text]:
            return False
        writer.execute("REPLACE INTO calibrations VALUES (?, ?)", (name, text))
        return True

    def _report(self) -> None:
        models, old = self._locator.models, self.reports
        self.reports = {
            key: old[key]
            if key in old and not _differ(old[key].adaptation, adaptation)
            else Report.of(models[key].scans, adaptation)
            for key, adaptation in self._locator.adaptations.items()
        }


def stored_calibration(text: str) -> Calibration:
    try:
        return Calibration(**json.loads(text))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise HearaboutsError(f"cannot read a device's calibration: {error}") from None


def _digest(state: bytes | str | None) -> bytes | None:
    """SQLite lets a damaged row hold anything."""
    if state is None:
        return None
    return sha256(state if isinstance(state, bytes) else repr(state).encode()).digest()


def _change_states(adaptation: Adaptation | None) -> list[tuple[str, str]]:
    return [(change.transmitter, change.state) for change in adaptation.changes] if adaptation else []


def _differ(one: Adaptation | None, other: Adaptation | None) -> bool:
    """Each labelled scan makes a new object of the same sums, which is no reason to write."""
    if one is None or other is None:
        return one is not other
    return one.traffic is not other.traffic or one.changes != other.changes
