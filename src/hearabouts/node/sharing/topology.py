"""The site as its records describe it: who holds which floor, and who can answer for it."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import BaseModel

from hearabouts.locator.shards import Part, Router, Summary, Zone
from hearabouts.node.mesh.records import Records
from hearabouts.node.sharing.entries import (
    ASSIGNMENTS,
    HOLDINGS,
    NODES,
    SUMMARIES,
    Assignment,
    Holding,
    NodeInfo,
)
from hearabouts.node.storage.site import Row
from hearabouts.scans import FloorKey

__all__ = ["Topology", "TopologyCache"]

_Entry = TypeVar("_Entry", bound=BaseModel)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Topology:
    """One moment of the records, less those of removed nodes. It does not know who is alive."""

    names: Mapping[str, str]  # of the members, by id
    floors: Mapping[FloorKey, list[Holding]]  # the owner's first
    assignments: Mapping[FloorKey, Mapping[str, Zone | None]]
    nodes: Mapping[str, NodeInfo]
    parts: Mapping[Part, Holding]  # those in the router
    unusable: list[Holding]  # those whose summaries are of another method, or unreadable
    router: Router

    @property
    def holdings(self) -> list[Holding]:
        return [holding for each in self.floors.values() for holding in each]

    def answerers(self, holding: Holding) -> list[str]:
        """Its node, then those that have a copy."""
        return [holding.node, *(node for node in sorted(self.nodes) if holding.id in self.nodes[node].copies)]

    def homes(self, row: Row) -> list[str]:
        """The nodes that should store a labelled scan. There is none if nobody holds its floor."""
        key = row.building, row.floor
        if key == ("", "") and row.x is None:  # as on one node, a room belongs to the only plan that has it
            room = row.room.lower()
            drawn = [name for name, held in self.floors.items() if any(room in each.rooms for each in held)]
            key = drawn[0] if len(drawn) == 1 else key
        return self.assignees(key, row) or [holding.node for holding in self.floors.get(key, [])[:1]]

    def assignees(self, key: FloorKey, row: Row) -> list[str]:
        zones = self.assignments.get(key, {})
        return [node for node, zone in zones.items() if not zone or zone.holds((row.x, row.y))]


class TopologyCache:
    """Any thread may ask for the `current` topology. Only what has changed is read again."""

    def __init__(self, records: Records, method: str) -> None:
        self._records, self._method, self._lock = records, method, threading.Lock()
        self._read: dict[str, dict[str, tuple[bytes, Any]]] = defaultdict(dict)
        self._routed: list[tuple[Part, Summary]] = []
        self._router = Router([])
        self._latest = records.digest, self._build()

    @property
    def current(self) -> Topology:
        if self._latest[0] != self._records.digest:
            with self._lock:
                if self._latest[0] != (digest := self._records.digest):
                    self._latest = digest, self._build()
        return self._latest[1]

    def _build(self) -> Topology:
        names = {node: entry.name for node, entry in self._records.roster.members.items()}
        assignments = {
            each.key: zones
            for each in self._readable(ASSIGNMENTS, Assignment).values()
            if (zones := {node: zone for node, zone in each.zones.items() if node in names})
        }
        floors: dict[FloorKey, list[Holding]] = {}
        for holding in sorted(
            (each for each in self._readable(HOLDINGS, Holding).values() if each.node in names),
            key=lambda h: (h.key, h.node not in assignments.get(h.key, ()), -h.scans, not h.has_plan, h.node),
        ):
            floors.setdefault(holding.key, []).append(holding)
        summaries = self._space(SUMMARIES, Summary.from_bytes)
        parts, unusable, routed = {}, [], []
        for key, holdings in floors.items():
            usable = []
            for holding in holdings:
                summary = summaries.get(holding.id)
                if summary and (summary.method, summary.floor) == (self._method, key):
                    usable.append((holding, summary))
                elif holding.id in summaries:
                    unusable.append(holding)
            # Two nodes that each hold a floor compete as its zones do, which only auto has.
            for holding, summary in (usable := usable if self._method == "auto" else usable[:1]):
                zoned = summary.zone or len(usable) > 1
                part = Part(*key, f"{names[holding.node]} ({holding.node[:8]})" if zoned else "")
                parts[part] = holding
                routed.append((part, summary))
        nodes = {node: info for node, info in self._readable(NODES, NodeInfo).items() if node in names}
        return Topology(names, floors, assignments, nodes, parts, unusable, self._route(routed))

    def _route(self, routed: list[tuple[Part, Summary]]) -> Router:
        if [(part, id(each)) for part, each in routed] != [(part, id(each)) for part, each in self._routed]:
            self._router = Router(_named(summary, part.zone) for part, summary in routed)
            self._routed = routed
        return self._router

    def _readable(self, space: str, kind: type[_Entry]) -> dict[str, _Entry]:
        return {key: entry for key, entry in self._space(space, kind.model_validate_json).items() if entry}

    def _space(self, space: str, read: Callable[[bytes], _Entry]) -> dict[str, _Entry | None]:
        """None stands for a record that cannot be read."""
        before, now = self._read[space], {}
        for key, value in self._records.items(space).items():
            try:
                now[key] = before[key] if key in before and before[key][0] == value else (value, read(value))
            except ValueError as error:
                _log.error("the record %s/%s cannot be read: %.200s", space, key, error)
                now[key] = value, None
        self._read[space] = now
        return {key: entry for key, (_, entry) in now.items()}


def _named(summary: Summary, zone: str) -> Summary:
    if not zone:
        return summary
    return summary.model_copy(update={"zone": replace(summary.zone or Zone(zone), name=zone)})
