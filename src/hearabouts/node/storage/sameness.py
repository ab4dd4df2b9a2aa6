"""Telling a scan that comes again from another that has its id. Files and nodes number scans as they like."""

from collections.abc import Iterator, Sequence

from hearabouts.arrays import chunks
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.records import scan_of
from hearabouts.node.storage.room_filing import Room, drawn_rooms
from hearabouts.node.storage.site import Row
from hearabouts.scans import FloorKey, Scan

__all__ = ["distinct"]


def distinct(database: Database, rows: Sequence[Row]) -> Iterator[Row]:
    """The rows, with a longer id for each whose own belongs to a different scan, stored or among them."""
    taken: dict[str, str] = {}
    with database.reading() as reader:
        for part in chunks(len(rows), 500):
            ids = [row.id for row in rows[part]]
            taken.update(
                reader.execute(f"SELECT id, body FROM scans WHERE id IN ({'?,' * len(ids)} NULL)", ids)
            )
        drawn = drawn_rooms(reader) if taken else set()
        edited = {tuple(key) for key in reader.execute("SELECT building, floor FROM floors WHERE layout")}
    for row in rows:
        if (other := taken.setdefault(row.id, row.body)) != row.body:
            stored, given = scan_of(other), scan_of(row.body)
            alike = _levels(stored) == _levels(given)
            if not (alike and (_at_one_place(stored, given) or _was_moved(stored, given, drawn, edited))):
                row = Row.of(given.amended(id=f"{row.id:.100}-{row.digest}"), row.source)
        yield row


def _levels(scan: Scan) -> dict[str, float]:
    """As far as they survive a trip through a table or a model."""
    return {name: round(dbm, 2) for name, dbm in scan.rssi.items()}


def _at_one_place(stored: Scan, given: Scan) -> bool:
    """Allowing for being filed under the drawn room of its name."""
    now, then = _room(stored), _room(given)
    if stored.x is None and given.x is None:
        return now.room.lower() == then.room.lower() and then.key in (now.key, ("", ""))
    return now == then and _spot(stored) == _spot(given)


def _was_moved(stored: Scan, given: Scan, drawn: set[Room], edited: set[FloorKey]) -> bool:
    """Whether an admin may have matched its room to a drawn one, or moved it in the plan's editor."""
    now, then = _room(stored), _room(given)
    if (stored.time, stored.device, stored.x is None) != (given.time, given.device, given.x is None):
        return False
    return (now in drawn and then not in drawn) if stored.x is None else (now == then and now.key in edited)


def _room(scan: Scan) -> Room:
    return Room(scan.building, scan.floor, scan.room)


def _spot(scan: Scan) -> list[float]:
    return [round(metres, 4) for metres in (scan.x, scan.y) if metres is not None]
