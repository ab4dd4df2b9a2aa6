"""The reach of a node that is in a site."""

import json
import time
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from hearabouts.locator import Fix
from hearabouts.node.devices import Device
from hearabouts.node.errors import Unavailable
from hearabouts.node.mesh.member import Mesh
from hearabouts.node.mesh.worker import Worker
from hearabouts.node.reach import Finding, Reach
from hearabouts.node.sharing import enrolments
from hearabouts.node.sharing.copies import Copies
from hearabouts.node.sharing.entries import LAYOUTS, NODES, NodeInfo
from hearabouts.node.sharing.handover import Handover
from hearabouts.node.sharing.health import Health, floor_problems, site_floors
from hearabouts.node.sharing.holdings import Holdings
from hearabouts.node.sharing.locating import Locating, Outcome
from hearabouts.node.sharing.outbox import Outbox
from hearabouts.node.sharing.relay import Relay
from hearabouts.node.sharing.roaming import Roaming
from hearabouts.node.sharing.topology import Topology, TopologyCache
from hearabouts.node.sharing.unlabelled import UnlabelledScans
from hearabouts.node.storage.site import Row, Selection, stored_plan
from hearabouts.scans import FloorKey, Scan, Scans, floor_label

if TYPE_CHECKING:
    from hearabouts.node.service import Node
    from hearabouts.plan import Plan

__all__ = ["Joined"]

_LINKING_S = 3.0  # after a start, for hearing of a node that already speaks to the broker
_REPEAT_S = 30.0


class Joined(Reach):
    """Wires the parts of `sharing` to one open mesh. Their threads run inside `working`."""

    def __init__(self, node: "Node", mesh: Mesh) -> None:
        super().__init__(node.site, node.learner)
        self._node, self._mesh, self._opened = node, mesh, time.monotonic()
        site, learner = node.site, node.learner
        self._topologies = topologies = TopologyCache(mesh.records, node.settings.method)
        self._holdings = Holdings(mesh, topologies, site, learner)
        self._copies = Copies(mesh, topologies, learner, node.database, node.scratch)
        self._locating = Locating(mesh, learner, self._copies)
        self._unlabelled = UnlabelledScans(mesh, learner)
        self._outbox = Outbox(mesh, topologies, site, learner)
        self._handover = Handover(mesh, topologies, site, self._outbox)
        self._roaming = Roaming(mesh, node.devices, node.tokens, node.settings.away_after_s)
        self._health = Health(mesh, self._own_health)
        enrolling = Worker("share enrolments", self._enrol, 0.5)
        for space in (enrolments.TOKENS, enrolments.REVOKED):
            mesh.records.watch(space, enrolling.wake)
        self._relay = Relay(mesh, lambda request: node.on_relay(request))
        self._workers = (
            enrolling,
            self._outbox.worker,
            self._roaming.worker,
            Worker("publish this node's floors", self._publish, 0.5),
            Worker("hand over floors", self._handover.move, 1),
            Worker("copy other nodes' floors", self._copies.refresh, 1),
            Worker("pass on unlabelled scans", self._unlabelled.send, 1),
        )

    @contextmanager
    def working(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(setattr, self._site, "anchors_elsewhere", {})
            for worker in self._workers:
                stack.enter_context(worker)
            yield

    @property
    def topology(self) -> Topology:
        return self._topologies.current

    @property
    def asks_others(self) -> bool:
        return any(holding.node != self._mesh.id for holding in self.topology.parts.values())

    def locate(self, scans: Sequence[Scan], *, force: bool) -> Sequence[Fix]:
        if not self.asks_others:
            return super().locate(scans, force=force)
        return [each.verdict.fix if force else each.verdict.fix.unforced() for each in self._ask(scans)]

    def weigh(self, scans: Sequence[Scan]) -> list[Finding]:
        if not self.asks_others:
            return super().weigh(scans)
        advance, teach = self._locating.advance, self._unlabelled.teach
        return [
            Finding(each.verdict.fix, partial(advance, each), partial(teach, each))
            for each in self._ask(scans)
        ]

    def store(self, rows: Sequence[Row], *, resent: bool) -> int:
        return self._outbox.store(rows, resent=resent)

    def settle(self) -> None:
        self._outbox.wait()
        super().settle()

    def delete(self, which: Selection) -> int:
        deleted, reached = self._outbox.delete(which.narrow())
        topology = self.topology
        missed = {
            topology.names[holding.node]
            for (building, floor), holdings in topology.floors.items()
            if which.building in (None, building) and which.floor in (None, floor)
            for holding in holdings
            if holding.node not in reached and not (which.id and deleted and len(holdings) == 1)
        }
        if missed:
            raise Unavailable(
                f"{deleted:,} scans were deleted, but {', '.join(sorted(missed))} did not answer and may "
                "hold more; send this again later"
            )
        return deleted

    def add_floor(self, key: FloorKey) -> None:
        if not self.holders(key):
            super().add_floor(key)

    def floors(self) -> list[dict[str, Any]]:
        return site_floors(self.topology, self._mesh.id, self._mesh.reachable(), super().floors())

    def plans(self) -> dict[FloorKey, "Plan"]:
        drawn = {key: layout["plan"] for key in self.topology.floors if (layout := self.layout(key))}
        plans = {key: plan for key, each in drawn.items() if (plan := stored_plan(json.dumps(each)))}
        return plans | super().plans()

    def layout(self, key: FloorKey) -> dict[str, Any] | None:
        """That of another node's floor, as last published, if it has a plan."""
        others = (each for each in self.topology.floors.get(key, ()) if each.node != self._mesh.id)
        found = next(filter(None, (self._mesh.records.get(LAYOUTS, each.id) for each in others)), None)
        return dict(json.loads(found)) if found else None

    def holders(self, key: FloorKey) -> list[str]:
        """The other nodes that hold a floor, the owner first."""
        return [each.node for each in self.topology.floors.get(key, ()) if each.node != self._mesh.id]

    def relay(self, key: FloorKey, request: bytes, *, writing: bool) -> bytes:
        """The answer of `Node.on_relay` at the first node that holds the floor and is up."""
        up = [node for node in self.holders(key) if node in self._mesh.alive()]
        if up and (answer := self._relay.send(up[0], request, writing=writing)):
            return answer
        raise Unavailable(f"the node for {floor_label(key)} is not answering")

    def nodes(self) -> list[dict[str, Any]]:
        return self._health.nodes(self.topology)

    def recall(self, devices: Collection[str]) -> None:
        self._roaming.recall(devices)

    def share(self, device: Device) -> None:
        self._roaming.share(device)

    def readings(self, device: Device) -> Mapping[str, float]:
        return self._roaming.readings(device)

    def speaks(self) -> bool:
        rivals = self._rivals()
        if rivals and time.monotonic() - self._opened < _LINKING_S:
            return False
        return all(self._mesh.id < node for node in rivals & self._mesh.alive())

    def era(self) -> Hashable:
        """A node that seems down may only be cut off from this one, and publishing what it last knew."""
        rivals, alive = self._rivals(), self._mesh.alive()
        return frozenset(rivals & alive), bool(rivals - alive) and time.monotonic() // _REPEAT_S

    def problems(self) -> list[str]:
        return [*floor_problems(self.topology, self._mesh.reachable()), *self._own_problems()]

    def _ask(self, scans: Sequence[Scan]) -> Iterator[Outcome]:
        given = scans[0] if len(scans) == 1 else Scans.from_records(scans)
        return self._locating.ask(self.topology, *self._learner.locator.readings(given))

    def _rivals(self) -> set[str]:
        """The other nodes that publish under this one's MQTT prefix."""
        nodes, prefix = self.topology.nodes, self._node.settings.mqtt_prefix
        return {node for node, info in nodes.items() if info.mqtt_prefix == prefix} - {self._mesh.id}

    def _enrol(self) -> None:
        if enrolments.compare(self._site.database, self._mesh.records):
            self._node.devices.keep_only(set(self._node.tokens.devices()))

    def _publish(self) -> None:
        node, me = self._node, self._mesh.id
        prefix = node.settings.mqtt_prefix if node.at_broker else None
        self._mesh.records.put(
            NODES, me, NodeInfo(copies=tuple(sorted(self._copies.models)), mqtt_prefix=prefix).encode()
        )
        self._holdings.publish()
        self._site.anchors_elsewhere = {
            holding.key: holding.anchor
            for holding in reversed(self.topology.holdings)  # so that the owner's counts
            if holding.anchor and holding.node != me
        }

    def _own_problems(self) -> Iterator[str]:
        names, alive = self.topology.names, self._mesh.alive()
        yield from filter(None, (worker.trouble for worker in self._workers))
        yield from (f"{floor_label(key)}: {text}" for key, text in self._holdings.problems.copy().items())
        yield from self._copies.problems.copy().values()
        for key in self._handover.stuck:
            yield f"{floor_label(key)} stays here until each node that it is assigned to takes it"
        for node, count, refusal in self._outbox.waiting():
            if refusal or node not in alive:
                why = f"refused them: {refusal}" if refusal else "is down"
                yield f"labelled scans wait for the node {names.get(node, node[:8])} ({count:,}), which {why}"

    def _own_health(self) -> dict[str, Any]:
        status = self._node.own_status()
        status["problems"] += self._own_problems()
        waiting = sum(count for _, count, _ in self._outbox.waiting())
        return status | {"waiting": waiting, "answered": self._locating.answered}
