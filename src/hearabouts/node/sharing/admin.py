"""What an admin says about floors: which nodes hold one, and which keep copies. The node need not run."""

from pathlib import Path

from hearabouts.errors import HearaboutsError
from hearabouts.locator.settings import floor_names, floor_path
from hearabouts.locator.shards import Zone, split_floor
from hearabouts.node.database import Database
from hearabouts.node.errors import NotFound
from hearabouts.node.mesh.admin import as_member, named
from hearabouts.node.records import decode
from hearabouts.node.settings import Settings
from hearabouts.node.sharing.entries import ASSIGNMENTS, COPYING, Assignment, Copying, floor_id
from hearabouts.node.sharing.outbox import row_of
from hearabouts.node.sharing.topology import Topology, TopologyCache
from hearabouts.node.site import Site
from hearabouts.scans import FloorKey, floor_label

__all__ = ["assign", "keep_copies", "keep_waiting", "topology_of"]


def topology_of(folder: Path) -> Topology:
    with as_member(folder) as (_, records):
        return TopologyCache(records, Settings.load(folder).method).current


def assign(folder: Path, floor: str, nodes: list[str]) -> list[tuple[str, Zone | None]]:
    """Have one node hold a floor, or several a zone each. Returns each one's name and zone."""
    method = Settings.load(folder).method
    with as_member(folder) as (store, records), Database(folder) as database:
        members, topology = [named(records, node) for node in nodes], TopologyCache(records, method).current
        if len({member.id for member in members}) < len(members):
            raise HearaboutsError("a node holds one zone of a floor; name each node once")
        own = {(building, name) for building, name in database.query("SELECT building, floor FROM floors")}
        key = _floor(floor, own | topology.floors.keys())
        zones: list[Zone | None] = [None]
        if len(members) > 1:
            if method != "auto":
                raise HearaboutsError(f"only the method auto has zones, not {method}")
            if key not in own or {each.node for each in topology.floors.get(key, ())} - {store.identity.id}:
                raise HearaboutsError(
                    f"zones are cut from all the scans of {floor_label(key)}; run this on the node that "
                    "holds it, after assigning it to that node alone if several do"
                )
            scans = database.query("SELECT id, body FROM scans WHERE (building, floor) = (?, ?)", key)
            zones = list(split_floor(decode(scans), len(members)))
        shares = list(zip(members, zones, strict=True))
        assignment = Assignment(key=key, zones={member.id: zone for member, zone in shares})
        records.put(ASSIGNMENTS, floor_id(key), assignment.encode())
        return [(member.name, zone) for member, zone in shares]


def keep_copies(folder: Path, nodes: list[str]) -> None:
    """Have the folder's node keep copies of just these nodes' floors."""
    with as_member(folder) as (store, records):
        ids = {named(records, node).id for node in nodes}
        if store.identity.id in ids:
            raise HearaboutsError("a node cannot stand in for itself; run this on the node that is to")
        records.put(COPYING, store.identity.id, Copying(nodes=tuple(sorted(ids))).encode())


def keep_waiting(folder: Path) -> int:
    """On a node that has left its site, store the scans that were still waiting for others."""
    with Database(folder) as database, database.writing() as writer:
        rows = [row_of(*row) for row in writer.execute("SELECT source, body FROM outbox ORDER BY seq")]
        writer.execute("DELETE FROM outbox")
        return Site(database, Settings.load(folder)).add(rows)


def _floor(name: str, floors: set[FloorKey]) -> FloorKey:
    found = [key for key in floors if name == floor_path(key)] or [
        k for k in floors if name in floor_names(k)
    ]
    if len(found) != 1:
        known = ", ".join(sorted(repr(floor_path(key)) for key in found or floors)) or "none"
        raise NotFound(
            f"{name!r:.60} names {'several floors' if found else 'no floor'}; there are {known:.400}"
        )
    return found[0]
