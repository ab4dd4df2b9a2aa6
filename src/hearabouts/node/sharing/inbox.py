"""Storing the labelled scans that come from outboxes, each one once.

A scan travels as a *parcel*, whose name goes into the table ``received`` in the transaction that stores it. A
parcel that comes again is ignored, even if its scan has been deleted since.
"""

from collections.abc import Sequence

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Unavailable
from hearabouts.node.storage.records import scan_of
from hearabouts.node.storage.sameness import distinct
from hearabouts.node.storage.site import Row, Site

__all__ = ["MOVED", "Parcel", "accept", "row_of", "store_once"]

MOVED = "moved-"  # starts the name of a parcel whose scan was already stored on its sender
_PARCELS_KEPT = 200_000

Parcel = tuple[str, str, str]  # its name, and the scan's source and body


def row_of(source: str, body: str) -> Row:
    return Row.of(scan_of(body), source)


def accept(site: Site, parcels: Sequence[Parcel]) -> dict[str, str]:
    """Returns the reason for each parcel that was refused, by its name. The rest are on disk.

    It goes by halves, so that one scan that passes a limit does not hold up the others.
    """
    try:
        store_once(site, [(name, row_of(source, body)) for name, source, body in parcels])
    except HearaboutsError as error:
        if len(parcels) == 1 or isinstance(error, Unavailable):
            return {name: str(error) for name, _, _ in parcels}
        return accept(site, parcels[: len(parcels) // 2]) | accept(site, parcels[len(parcels) // 2 :])
    return {}


def store_once(site: Site, parcels: Sequence[tuple[str, Row]]) -> int:
    """All or nothing. Returns how many scans were new."""
    with site.database.writing() as writer:
        sql = "INSERT OR IGNORE INTO received VALUES (?)"
        new = [(name, row) for name, row in parcels if writer.execute(sql, [name]).rowcount]
        writer.execute(
            "DELETE FROM received WHERE rowid <= (SELECT max(rowid) FROM received) - ?", [_PARCELS_KEPT]
        )
        moved = distinct(site.database, [row for name, row in new if name.startswith(MOVED)])
        return site.add([next(moved) if name.startswith(MOVED) else row for name, row in new])
