"""The stored truth: floors, their plans and their labelled scans, within the node's limits."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

from hearabouts.errors import HearaboutsError
from hearabouts.node.access import check_name
from hearabouts.node.errors import NotFound
from hearabouts.node.settings import Settings
from hearabouts.node.storage import limits
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.records import digest, encode
from hearabouts.node.storage.room_filing import Room, drawn_rooms, file_by_name, refile
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.plan import Anchor, Plan
from hearabouts.scans import FloorKey, Scan, floor_label

__all__ = ["SELECTED", "Row", "Selection", "Site", "stored_plan"]

_MONITOR_SLACK = 1.25  # a deletion retunes the floor, so a monitor's old scans go many at a time

SELECTED = """(:id IS NULL OR id = :id) AND (:building IS NULL OR building = :building)
    AND (:floor IS NULL OR floor = :floor) AND (:room IS NULL OR room = :room)
    AND (:device IS NULL OR device = :device) AND (:x IS NULL OR x = :x) AND (:y IS NULL OR y = :y)
    AND (:placed IS NULL OR (x IS NOT NULL) = :placed)"""


@dataclass(frozen=True)
class Selection:
    """The scans that match every field given."""

    id: str | None = None
    building: str | None = None
    floor: str | None = None
    room: str | None = None
    device: str | None = None
    x: float | None = None
    y: float | None = None
    placed: bool | None = None  # whether it has x and y

    def narrow(self) -> Self:
        """Refuse a deletion of every scan."""
        if self == Selection():
            raise HearaboutsError(
                "say which scans to delete: by id, building, floor, room, device or x and y"
            )
        return self


class Row(NamedTuple):
    """A scan made ready to store, so that no encoding happens while the database is locked."""

    id: str
    digest: str
    building: str
    floor: str
    x: float | None
    y: float | None
    room: str
    device: str
    source: str  # "label", "survey", "monitor" or "import"
    body: str
    heard: tuple[str, ...]

    @classmethod
    def of(cls, scan: Scan, source: str) -> Self:
        body, place = encode(scan), (scan.building, scan.floor, scan.x, scan.y, scan.room)
        return cls(scan.id, digest(body), *place, scan.device, source, body, tuple(scan.rssi))


@lru_cache(maxsize=16)
def stored_plan(text: str | None) -> Plan | None:
    return None if text is None else Plan.from_geojson(json.loads(text))


class Site:
    """Each change is one transaction, or part of the caller's."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self.settings = database, settings
        self.anchors_elsewhere: Mapping[FloorKey, tuple[float, float, float]] = {}  # of other nodes' floors

    def count(self) -> int:
        return int(self.database.query("SELECT count(*) FROM scans")[0][0])

    def has(self, scan_id: str) -> bool:
        return bool(self.database.query("SELECT 1 FROM scans WHERE id = ?", [scan_id]))

    def holds(self, key: FloorKey) -> bool:
        return bool(self.database.query(f"SELECT 1 FROM floors {ON_FLOOR}", key))

    def floor_keys(self) -> list[FloorKey]:
        return [tuple(row) for row in self.database.query("SELECT building, floor FROM floors ORDER BY 1, 2")]

    def floors(self) -> list[dict[str, Any]]:
        rows = self.database.query(
            """SELECT building, floor, plan IS NOT NULL AS has_plan,
            (SELECT count(*) FROM scans WHERE building = f.building AND floor = f.floor) AS scans
            FROM floors AS f ORDER BY 1, 2"""
        )
        return [dict(row) for row in rows]

    def plan(self, key: FloorKey) -> Plan | None:
        if not (rows := self.database.query(f"SELECT plan FROM floors {ON_FLOOR}", key)):
            raise NotFound(f"the node has no building {key[0]!r:.60} with a floor {key[1]!r:.60}")
        return stored_plan(rows[0][0])

    def degrees(self, fix: Mapping[str, Any]) -> tuple[float, float] | None:
        """A fix's latitude and longitude. A building's floors share a frame, so one anchor serves all."""
        if fix["status"] != "ok" or fix["x"] is None:
            return None
        key = fix["building"] or "", fix["floor"] or ""
        rows = self.database.query(
            """SELECT floor, plan FROM floors WHERE building = ? AND json_type(plan, '$.anchor') = 'object'
            ORDER BY floor = ? DESC, floor LIMIT 1""",
            key,
        )
        anchors = {name[1]: each for name, each in self.anchors_elsewhere.items() if name[0] == key[0]}
        anchors |= {floor: astuple(p.anchor) for floor, text in rows if (p := stored_plan(text)) and p.anchor}
        if not anchors:
            return None
        anchor = Anchor(*anchors.get(key[1], anchors[min(anchors)]))
        longitude, latitude = anchor.to_degrees((fix["x"], fix["y"])).round(8).tolist()
        return latitude, longitude

    def points(self, key: FloorKey) -> list[dict[str, Any]]:
        """Each place that has scans, and how many."""
        self.plan(key)
        sql = f"SELECT x, y, room, count(*) AS scans FROM scans {ON_FLOOR} GROUP BY 1, 2, 3"
        return [dict(row) for row in self.database.query(sql, key)]

    def scans(self, which: Selection, after: int, limit: int) -> list[tuple[int, str]]:
        """The number and the JSON of each, in the order stored."""
        sql = f"SELECT seq, body FROM scans WHERE seq > :after AND {SELECTED} ORDER BY seq LIMIT :limit"
        return self.database.query(sql, vars(which) | {"after": after, "limit": limit})

    def add_floor(self, key: FloorKey) -> None:
        for name in key:
            check_name("a building's or a floor's name", name)
        with self.database.writing() as writer:
            if writer.execute("INSERT OR IGNORE INTO floors (building, floor) VALUES (?, ?)", key).rowcount:
                limits.check_floors(writer, self.settings)

    def delete_floor(self, key: FloorKey) -> None:
        """With its plan, scans and surveys."""
        self.plan(key)
        with self.database.writing() as writer:
            writer.execute(f"DELETE FROM floors {ON_FLOOR}", key)

    def set_plan(self, key: FloorKey, plan: Plan | None) -> None:
        text = plan and json.dumps(replace(plan, building=key[0], level=key[1]).to_geojson())
        with self.database.writing() as writer:
            self.add_floor(key)
            writer.execute(f"UPDATE floors SET plan = ? {ON_FLOOR}", (text, *key))
            _touch(writer, key, added_only=False)
            self._check_floor(writer, key)
            self._file_rooms(writer, after=0)

    def place_room(self, taught: Room, drawn: Room) -> int:
        """File the scans that name only the room ``taught`` under a room on a plan. Returns how many."""
        with self.database.writing() as writer:
            if drawn not in drawn_rooms(writer):
                raise NotFound(f"no room {drawn.room!r:.60} is on the plan of {floor_label(drawn.key)}")
            if not (moved := refile(writer, taught, drawn)):
                raise NotFound(
                    f"no scan of {floor_label(taught.key)} names only the room {taught.room!r:.60}"
                )
            _note_move(writer, taught, drawn, added_only=False)
        return moved

    def set_picture(self, key: FloorKey, bounds: Sequence[float], webp: bytes) -> None:
        with self.database.writing() as writer:
            writer.execute("REPLACE INTO pictures VALUES (?, ?, ?, ?)", (*key, json.dumps(bounds), webp))

    def add(self, rows: Sequence[Row]) -> int:
        """Store all whose ids are new, or none if that would pass a limit. Returns how many were new."""
        if not rows:
            return 0
        floors = dict.fromkeys((row.building, row.floor) for row in rows)
        with self.database.writing() as writer:
            last = writer.execute("SELECT coalesce(max(seq), 0) FROM scans").fetchone()[0]
            for key in floors:
                self.add_floor(key)
            stored = writer.executemany(
                "INSERT OR IGNORE INTO scans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (row[:-1] for row in rows),
            ).rowcount
            if stored:
                self._admit(writer, rows, floors, after=last)
            for key in floors:
                _drop_empty_default(writer, key)
        return stored

    def delete(self, which: Selection) -> int:
        return self._delete(SELECTED, vars(which.narrow()))

    def delete_ids(self, ids: Sequence[str]) -> int:
        return self._delete("id IN (SELECT value FROM json_each(:ids))", {"ids": json.dumps(ids)})

    def _admit(
        self, writer: sqlite3.Connection, rows: Sequence[Row], floors: Iterable[FloorKey], after: int
    ) -> None:
        """Check and file the rows that were just inserted, past the number ``after``."""
        for device in {row.device for row in rows if row.source == "monitor"}:
            self._trim_monitor(writer, device)
        if after + len(rows) > self.settings.max_scans:  # there are no more than that, and counting is slow
            limits.check_scans(writer, self.settings)
        heard = {name for row in rows for name in row.heard}
        if writer.executemany("INSERT OR IGNORE INTO transmitters VALUES (?)", zip(heard)).rowcount > 0:
            limits.check_transmitters(writer, self.settings)
        for key in floors:
            _touch(writer, key, added_only=True)
            self._check_floor(writer, key)
        if any(row.x is None for row in rows):
            self._file_rooms(writer, after)

    def _delete(self, condition: str, values: dict[str, Any]) -> int:
        with self.database.writing() as writer:
            floors = writer.execute(f"SELECT DISTINCT building, floor FROM scans WHERE {condition}", values)
            for building, floor in floors.fetchall():
                _touch(writer, (building, floor), added_only=False)
            return writer.execute(f"DELETE FROM scans WHERE {condition}", values).rowcount

    def _file_rooms(self, writer: sqlite3.Connection, after: int) -> None:
        """Only scans past the number ``after`` move. Those are new, so no floor need be compared again."""
        for taught, drawn in file_by_name(writer, after):
            _note_move(writer, taught, drawn, added_only=after > 0)

    def _trim_monitor(self, writer: sqlite3.Connection, device: str) -> None:
        sql = "SELECT id FROM scans WHERE device = ? AND source = 'monitor' ORDER BY seq"
        ids, kept = [row[0] for row in writer.execute(sql, [device])], self.settings.monitor_scans
        if len(ids) > _MONITOR_SLACK * kept:
            self.delete_ids(ids[:-kept])

    def _check_floor(self, writer: sqlite3.Connection, key: FloorKey) -> None:
        plan = stored_plan(writer.execute(f"SELECT plan FROM floors {ON_FLOOR}", key).fetchone()[0])
        limits.check_geometry(writer, self.settings, key, plan)


def _note_move(writer: sqlite3.Connection, taught: Room, drawn: Room, *, added_only: bool) -> None:
    for room in (taught, drawn):
        _touch(writer, room.key, added_only=added_only)
    _drop_empty_default(writer, taught.key)


def _drop_empty_default(writer: sqlite3.Connection, key: FloorKey) -> None:
    """The default floor was only where rooms waited for a plan."""
    if key == ("", ""):
        writer.execute(
            """DELETE FROM floors WHERE (building, floor) = ('', '') AND plan IS NULL
            AND NOT EXISTS (SELECT 1 FROM scans WHERE (building, floor) = ('', ''))
            AND (building, floor) NOT IN (SELECT building, floor FROM pictures)
            AND (building, floor) NOT IN (SELECT building, floor FROM surveys)"""
        )


def _touch(writer: sqlite3.Connection, key: FloorKey, *, added_only: bool) -> None:
    """Tell the learner that a floor has changed. Unless scans were only added, it compares them all."""
    sql = (
        f"UPDATE floors SET revision = random(), epoch = CASE WHEN ? THEN epoch ELSE random() END {ON_FLOOR}"
    )
    writer.execute(sql, (added_only, *key))
