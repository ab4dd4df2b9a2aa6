"""Scans that name only a room, and the room on a plan to which they belong.

Filing such a scan changes its building, its floor and its room's name. It gains no x or y: the locator takes
those from the room's outline, so they follow the plan when that is redrawn.
"""

import sqlite3
from collections import defaultdict
from typing import Any, NamedTuple

from hearabouts.node.storage.records import rewrite, scan_of
from hearabouts.scans import FloorKey

__all__ = ["Room", "drawn_rooms", "file_by_name", "refile", "unplaced"]

_ONLY_NAMES = "x IS NULL AND (building, floor, room) = (?, ?, ?)"


class Room(NamedTuple):
    building: str
    floor: str
    room: str

    @property
    def key(self) -> FloorKey:
        return self.building, self.floor


def drawn_rooms(database: sqlite3.Connection) -> set[Room]:
    rows = database.execute(
        """SELECT building, floor, json_extract(value, '$.properties.name')
        FROM floors, json_each(plan, '$.features') WHERE json_extract(value, '$.properties.kind') = 'room'"""
    )
    return {Room(*row) for row in rows}


def unplaced(database: sqlite3.Connection) -> list[dict[str, Any]]:
    """Each room that is taught by name and is not on its floor's plan, with its count of scans."""
    drawn, taught = drawn_rooms(database), _taught(database, after=0)
    return [room._asdict() | {"scans": scans} for room, scans in taught.items() if room not in drawn]


def file_by_name(writer: sqlite3.Connection, after: int) -> list[tuple[Room, Room]]:
    """File the scans past the number ``after`` under the drawn room of their name, in any case.

    That is on their own floor or, for the default floor, on the only floor that has it. Of several, it is the
    one that has been taught already. Returns each move, from and to.
    """
    namesakes = defaultdict(list)
    for room in drawn_rooms(writer):
        namesakes[room.room.lower()].append(room)
    moves = []
    for taught in _taught(writer, after) if namesakes else ():
        found = namesakes[taught.room.lower()]
        fitting = [room for room in found if room.key == taught.key] or ([] if any(taught.key) else found)
        if taught in fitting:
            continue
        if len(fitting) > 1:
            sql = f"SELECT 1 FROM scans WHERE {_ONLY_NAMES} LIMIT 1"
            fitting = [room for room in fitting if writer.execute(sql, room).fetchall()]
        if len(fitting) == 1:
            refile(writer, taught, fitting[0], after)
            moves.append((taught, fitting[0]))
    return moves


def refile(writer: sqlite3.Connection, taught: Room, drawn: Room, after: int = 0) -> int:
    sql = f"SELECT seq, body FROM scans WHERE {_ONLY_NAMES} AND seq > ?"
    for seq, body in (rows := writer.execute(sql, (*taught, after)).fetchall()):
        rewrite(writer, seq, scan_of(body).amended(**drawn._asdict()))
    return len(rows)


def _taught(database: sqlite3.Connection, after: int) -> dict[Room, int]:
    sql = "SELECT building, floor, room, count(*) FROM scans NOT INDEXED WHERE seq > ? AND x IS NULL"
    return {Room(*row[:3]): row[3] for row in database.execute(f"{sql} GROUP BY 1, 2, 3", [after])}
