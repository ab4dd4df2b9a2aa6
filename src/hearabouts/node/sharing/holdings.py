"""Telling the site which floors this node holds, with their summaries and plans."""

import logging
import math
import time
from dataclasses import astuple
from typing import NamedTuple

from hearabouts.errors import HearaboutsError
from hearabouts.locator.method import Floor
from hearabouts.locator.shards import Shard, Zone
from hearabouts.node.errors import NotFound
from hearabouts.node.learning.learner import Learner
from hearabouts.node.mesh.member import Mesh
from hearabouts.node.mesh.record import MAX_VALUE_BYTES
from hearabouts.node.sharing.entries import HOLDINGS, LAYOUTS, SUMMARIES, Holding, holding_id
from hearabouts.node.sharing.topology import TopologyCache
from hearabouts.node.storage.layouts import read_layout
from hearabouts.node.storage.records import digest
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.node.storage.site import Site
from hearabouts.scans import FloorKey, floor_label, transmitter_name

__all__ = ["Holdings"]

# Every node writes each summary to its disk, and SD cards wear. An old summary still finds its floor.
_SOON_S, _LATER_S = 1.0, 300.0
_GROWTH = 1.05  # in scans, that calls for a new summary soon

_log = logging.getLogger(__name__)


class _Told(NamedTuple):
    outline: object  # a change in this is told soon
    revision: int
    model: Floor | None
    time: float


class Holdings:
    def __init__(self, mesh: Mesh, topologies: TopologyCache, site: Site, learner: Learner) -> None:
        self._mesh, self._topologies, self._site, self._learner = mesh, topologies, site, learner
        self._told: dict[FloorKey, _Told] = {}
        self.problems: dict[FloorKey, str] = {}

    def publish(self) -> None:
        behind, models, topology = (
            self._learner.behind(),
            self._learner.locator.models,
            self._topologies.current,
        )
        rows = self._site.database.query("SELECT building, floor, revision, epoch, layout FROM floors")
        for building, floor, revision, *shape in rows:
            key, told = (building, floor), self._told.get((building, floor))
            model, zone = models.get(key), topology.assignments.get(key, {}).get(self._mesh.id)
            size = model and (int(math.log(len(model.scans), _GROWTH)), model.summary["transmitters"])
            now = _Told((*shape, zone, size, key in behind and not told), revision, model, time.monotonic())
            if not told or (_due(told, now) and (key not in behind or now.time - told.time > _LATER_S)):
                with self._learner.right_of_way.giving_way():
                    entries = self._describe(key, now, zone)
                for space, value in entries.items():
                    self._mesh.records.put(space, holding_id(self._mesh.id, key), value)
                self._told[key] = now
        held = {(building, floor) for building, floor, *_ in rows}
        for key, holdings in topology.floors.items():
            if key not in held and any(holding.node == self._mesh.id for holding in holdings):
                for space in (SUMMARIES, LAYOUTS, HOLDINGS):
                    self._mesh.records.put(space, holding_id(self._mesh.id, key), None)
        for key in self._told.keys() - held:
            del self._told[key]
            self.problems.pop(key, None)

    def _describe(self, key: FloorKey, now: _Told, zone: Zone | None) -> dict[str, bytes | None]:
        try:
            plan, layout = self._site.plan(key), read_layout(self._site, key).model_dump_json().encode()
        except NotFound:  # deleted just now
            return {}
        self.problems.pop(key, None)
        if len(layout) > MAX_VALUE_BYTES:
            self.problems[key] = f"its plan is past {MAX_VALUE_BYTES:,} bytes, so other nodes keep no copy"
        summary = now.model and self._summary(key, now.model, zone)
        count = f"SELECT count(*) FROM scans {ON_FLOOR}"
        holding = Holding(
            node=self._mesh.id,
            key=key,
            scans=self._site.database.query(count, key)[0][0],
            has_plan=plan is not None,
            rooms=tuple(sorted(name.lower() for name in plan.rooms)) if plan else (),
            anchor=astuple(plan.anchor) if plan and plan.anchor else None,
            model=dict(now.model.summary) if now.model else None,
            stamp=digest(f"{now.revision} {summary!r}"),
        )
        kept = layout if plan and len(layout) <= MAX_VALUE_BYTES else None
        return {SUMMARIES: summary or None, LAYOUTS: kept, HOLDINGS: holding.encode()}

    def _summary(self, key: FloorKey, model: Floor, zone: Zone | None) -> bytes | None:
        radios = tuple(map(transmitter_name, self._site.settings.mesh_radios.replace(",", " ").split()))
        try:
            return Shard(model, zone).summary.model_copy(update={"radios": radios}).to_bytes()
        except HearaboutsError as error:
            _log.error("cannot share %r: %s", floor_label(key), error)
            self.problems[key] = str(error)
            return None


def _due(told: _Told, now: _Told) -> bool:
    if now.outline != told.outline:
        return now.time - told.time >= _SOON_S or told.model is None
    return now.time - told.time >= _LATER_S and (now.revision != told.revision or now.model is not told.model)
