"""Moving a floor's plan and scans to the nodes that it is assigned to."""

import base64
import json

from hearabouts.node.mesh.member import Mesh
from hearabouts.node.mesh.record import Message
from hearabouts.node.sharing.entries import Assignment
from hearabouts.node.sharing.inbox import row_of
from hearabouts.node.sharing.outbox import Outbox
from hearabouts.node.sharing.topology import Topology, TopologyCache
from hearabouts.node.storage.layouts import LayoutChange, change_layout, picture_of, read_layout
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.node.storage.site import Site
from hearabouts.scans import FloorKey

__all__ = ["Handover"]

_OFFER, _PATIENCE_S = "floors/offer", 30.0


class _Offer(Message):
    assignment: Assignment
    layout: LayoutChange


class Handover:
    """A scan leaves ``scans`` in the transaction that puts it in the outbox, so it is always on some disk.

    The table ``handed`` says up to which scan a floor has been sorted, and under which assignment.
    """

    def __init__(self, mesh: Mesh, topologies: TopologyCache, site: Site, outbox: Outbox) -> None:
        self._mesh, self._topologies, self._site, self._outbox = mesh, topologies, site, outbox
        self.stuck: set[FloorKey] = set()  # the floors that wait for a node to take them
        mesh.serve(_OFFER, self._accept)

    def move(self) -> None:
        topology, stuck = self._topologies.current, set()
        sql = f"SELECT terms, last FROM floors LEFT JOIN handed USING (building, floor) {ON_FLOOR}"
        for key, zones in topology.assignments.items():
            if set(zones) == {self._mesh.id} or not (found := self._site.database.query(sql, key)):
                continue
            assignment = Assignment(key=key, zones=dict(zones))
            terms, (before, last) = assignment.model_dump_json(), found[0]
            if before == terms and self._mesh.id in zones:
                self._sort(topology, key, terms, after=last)
            elif self._offer(assignment):
                self._sort(topology, key, terms, after=None)
            else:
                stuck.add(key)
        self.stuck = stuck

    def _offer(self, assignment: Assignment) -> bool:
        """Nothing moves until every node is up, knows of the assignment, and has a plan if this one does."""
        key, nodes = assignment.key, assignment.zones.keys() - {self._mesh.id}
        if not nodes <= self._mesh.alive():
            return False
        layout = read_layout(self._site, key)
        picture = base64.b64encode(picture_of(self._site, key)).decode() if layout.picture_bounds else None
        offer = _Offer(
            assignment=assignment,
            layout=LayoutChange.model_validate(dict(layout, version="", picture=picture)),
        )
        answers = self._mesh.ask(nodes, _OFFER, offer.encode(), _PATIENCE_S)
        return len(answers) == len(nodes) and all(map(json.loads, answers.values()))

    def _accept(self, payload: bytes) -> bytes:
        offer = _Offer.model_validate_json(payload)
        key = offer.assignment.key
        if self._topologies.current.assignments.get(key) != offer.assignment.zones:
            return b"false"
        self._site.add_floor(key)
        own, given = read_layout(self._site, key), offer.layout
        if not own.plan and (given.plan or (given.picture and not own.picture_bounds)):
            change_layout(self._site, key, given)
        return b"true"

    def _sort(self, topology: Topology, key: FloorKey, terms: str, after: int | None) -> None:
        """Send on the floor's scans that others should hold: all, or those past the number ``after``."""
        me, database, values = self._mesh.id, self._site.database, (*key, after or 0)
        unsorted = f"FROM scans {ON_FLOOR} AND seq > ? ORDER BY seq"
        found = database.query(f"SELECT seq, source, body {unsorted}", values)
        if not found and after is not None:
            return
        rows = {seq: row_of(source, body) for seq, source, body in found}
        with database.writing() as writer:  # the floor, or some of its scans, may have been deleted meanwhile
            if not self._site.holds(key):
                return
            left = [rows[seq] for (seq,) in writer.execute(f"SELECT seq {unsorted}", values) if seq in rows]
            homes = [(row, topology.assignees(key, row) or [me]) for row in left]
            self._outbox.move(writer, ((to, row) for row, nodes in homes for to in nodes if to != me))
            self._site.delete_ids([row.id for row, nodes in homes if me not in nodes])
            writer.execute("REPLACE INTO handed VALUES (?, ?, ?, ?)", (*key, terms, max(rows, default=0)))
            empty = not writer.execute(f"SELECT 1 FROM scans {ON_FLOOR} LIMIT 1", key).fetchall()
            if empty and me not in topology.assignments[key]:
                self._site.delete_floor(key)
        self._outbox.worker.wake()
