"""What an admin says about floors: which nodes hold one, and which keep copies. The node need not run."""

from pathlib import Path
from typing import NamedTuple

from hearabouts.errors import HearaboutsError
from hearabouts.locator.shards import Zone, split_floor
from hearabouts.node.errors import NotFound
from hearabouts.node.mesh.admin import as_member, members, named
from hearabouts.node.mesh.folder import is_running
from hearabouts.node.settings import Settings
from hearabouts.node.sharing.entries import ASSIGNMENTS, COPYING, Assignment, Copying, floor_id
from hearabouts.node.sharing.outbox import store_here
from hearabouts.node.sharing.topology import Topology, TopologyCache
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.records import decode
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.node.storage.site import Site
from hearabouts.scans import FloorKey, floor_label, floor_names, floor_path

__all__ = ["assign", "count_waiting", "keep_copies", "keep_waiting", "topology_of"]


def topology_of(folder: Path) -> Topology:
    with as_member(folder) as (_, records):
        return TopologyCache(records, Settings.load(folder).method).current


class Move(NamedTuple):
    shares: list[tuple[str, Zone | None]]  # each receiving node's name and zone
    absent: list[str]  # the names of those that give or receive, and that this node sees to be down


def assign(folder: Path, floor: str, nodes: list[str]) -> Move:
    """Have one node hold a floor, or several a zone each."""
    settings = Settings.load(folder)
    method = settings.method
    with as_member(folder) as (store, records), Database(folder) as database:
        chosen, topology = [named(records, node) for node in nodes], TopologyCache(records, method).current
        if len({member.id for member in chosen}) < len(chosen):
            raise HearaboutsError("a node holds one zone of a floor; name each node once")
        own = set(Site(database, settings).floor_keys())
        key = _floor(floor, own | topology.floors.keys())
        others = {each.node for each in topology.floors.get(key, ())} - {store.identity.id}
        zones: list[Zone | None] = [None]
        if len(chosen) > 1:
            if method != "auto":
                raise HearaboutsError(f"only the method auto has zones, not {method}")
            if key not in own or others:
                raise HearaboutsError(
                    f"zones are cut from all the scans of {floor_label(key)}, and there are some on "
                    f"{' and '.join(sorted(topology.names[node] for node in others)) or 'no node'}; run this "
                    "on the node that holds it, after assigning it to that node alone if several do"
                )
            scans = database.query(f"SELECT id, body FROM scans {ON_FLOOR}", key)
            zones = list(split_floor(decode(scans), len(chosen)))
        shares = list(zip(chosen, zones, strict=True))
        assignment = Assignment(key=key, zones={member.id: zone for member, zone in shares})
        with database.writing() as writer:  # an earlier split may have had the very same zones
            writer.execute(f"DELETE FROM handed {ON_FLOOR}", key)
        records.put(ASSIGNMENTS, floor_id(key), assignment.encode())
    down = {each.id: each.name for each in members(folder) if not each.alive} if is_running(folder) else {}
    absent = [name for node, name in down.items() if node in others or node in assignment.zones]
    return Move([(member.name, zone) for member, zone in shares], absent)


def keep_copies(folder: Path, nodes: list[str]) -> None:
    """Have the folder's node keep copies of just these nodes' floors."""
    with as_member(folder) as (store, records):
        ids = {named(records, node).id for node in nodes}
        if store.identity.id in ids:
            raise HearaboutsError("a node cannot stand in for itself; run this on the node that is to")
        records.put(COPYING, store.identity.id, Copying(nodes=tuple(sorted(ids))).encode())


def count_waiting(folder: Path) -> int:
    """The labelled scans in the folder's outbox."""
    with Database(folder) as database:
        return int(database.query("SELECT count(*) FROM outbox")[0][0])


def keep_waiting(folder: Path) -> tuple[int, list[str]]:
    """Store the scans that still wait for others. Returns how many, and the reason for each one refused."""
    with Database(folder) as database:
        site = Site(database, Settings.load(folder))
        before, refusals = site.count(), store_here(site)
        return site.count() - before, list(refusals.values())


def _floor(name: str, floors: set[FloorKey]) -> FloorKey:
    exact = [key for key in floors if name == floor_path(key)]
    found = exact or [key for key in floors if name in floor_names(key)]
    if len(found) != 1:
        known = ", ".join(sorted(repr(floor_path(key)) for key in found or floors)) or "none"
        raise NotFound(
            f"{name!r:.60} names {'several floors' if found else 'no floor'}; there are {known:.400}"
        )
    return found[0]
