"""Locating across the site: this node's questions, and its answers to those of others."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hearabouts.arrays import Bools, chunks
from hearabouts.errors import HearaboutsError
from hearabouts.locator import Fix
from hearabouts.locator.auto.site import Evidence
from hearabouts.locator.shards import MAX_SCANS, Inquiry, Part, Reply, Request, Shard, Verdict
from hearabouts.locator.shards.wire import CompressedMessage
from hearabouts.locator.tracking import Track, advance
from hearabouts.node.errors import NotFound
from hearabouts.node.learning.learner import Learner
from hearabouts.node.mesh.member import Mesh
from hearabouts.node.sharing.copies import Copies
from hearabouts.node.sharing.entries import holding_id
from hearabouts.node.sharing.topology import Topology
from hearabouts.scans import FloorKey, Readings

__all__ = ["Locating", "Outcome"]

_LOCATE, _STEP = "scans/locate", "scans/step"
_PATIENCE_S, _MORE_FOR_EACH_S = 2.0, 0.02

_Holding = tuple[str, FloorKey]  # whose floor, and which

_log = logging.getLogger(__name__)


class _Question(CompressedMessage):
    MAX_BYTES: ClassVar[int] = Request.MAX_BYTES

    requests: list[tuple[_Holding, Request]]


class _Answer(CompressedMessage):
    MAX_BYTES: ClassVar[int] = Request.MAX_BYTES

    replies: list[Reply | None]


class _Step(CompressedMessage):
    """A track names no device."""

    MAX_BYTES: ClassVar[int] = Request.MAX_BYTES

    holding: _Holding
    request: Request
    fix: Fix
    floors: list[tuple[FloorKey, float]]
    track: dict[str, Any] | None
    time: float


@dataclass(frozen=True, eq=False)
class Outcome:
    verdict: Verdict
    node: str | None  # that answered for the winning part
    topology: Topology
    readings: Readings  # of this scan and others, less their devices' offsets
    partial: Bools
    row: int


class Locating:
    def __init__(self, mesh: Mesh, learner: Learner, copies: Copies) -> None:
        self._mesh, self._learner, self._copies = mesh, learner, copies
        self.answered = 0
        """How many scans this node has been asked about, by itself or by others."""
        mesh.serve(_LOCATE, self._answer)
        mesh.serve(_STEP, self._step)

    def ask(self, topology: Topology, readings: Readings, partial: Bools) -> Iterator[Outcome]:
        for rows in chunks(len(readings), MAX_SCANS):
            some = readings if len(readings) <= MAX_SCANS else readings.take(np.arange(rows.start, rows.stop))
            with self._learner.right_of_way.lock:
                inquiry = topology.router.inquire(some, partial[rows])
            replies, nodes = self._gather(topology, inquiry)
            for row, verdict in enumerate(topology.router.merge(inquiry, replies)):
                node = nodes.get(verdict.part) if verdict.part else None
                yield Outcome(verdict, node, topology, readings, partial, rows.start + row)

    def advance(self, outcome: Outcome, track: Track | None, time: float) -> tuple[Track | None, Fix]:
        """The step is taken where the winning floor's model is. Failing that, it rests on the fix alone."""
        verdict, topology = outcome.verdict, outcome.topology
        track = track and track.within(topology.floors)
        by_cell = self._learner.locator.settings.method == "auto" and verdict.fix.status == "ok"
        if by_cell and outcome.node and verdict.part:
            holding, row = topology.parts[verdict.part], np.array([outcome.row])
            inquiry = topology.router.inquire(outcome.readings.take(row), outcome.partial[row])
            step = _Step(
                holding=(holding.node, holding.key),
                request=inquiry.requests[verdict.part],
                fix=verdict.fix,
                floors=list(verdict.floors.items()),
                track=track.to_dict() if track else None,
                time=time,
            )
            for answer in self._mesh.ask([outcome.node], _STEP, step.to_bytes(), _PATIENCE_S).values():
                moved, fix = json.loads(answer)
                return moved and Track.from_dict(moved), Fix(**fix)
        return advance(track, Evidence(verdict.fix, []), time, verdict.floors)

    def _gather(self, topology: Topology, inquiry: Inquiry) -> tuple[list[Reply], dict[Part, str]]:
        """Each part's reply from the first node that gives one, and which node that was."""
        reachable = self._mesh.reachable()
        untried = {
            part: [node for node in topology.answerers(topology.parts[part]) if node in reachable]
            for part in inquiry.requests
        }
        replies, nodes = [], dict[Part, str]()
        while untried := {part: rest for part, rest in untried.items() if rest and part not in nodes}:
            asked: dict[str, list[Part]] = {}
            for part, rest in untried.items():
                asked.setdefault(rest.pop(0), []).append(part)
            questions = {
                node: _Question.model_construct(
                    requests=[((topology.parts[p].node, p.key), inquiry.requests[p]) for p in parts]
                ).to_bytes()
                for node, parts in asked.items()
            }
            patience_s = _PATIENCE_S + _MORE_FOR_EACH_S * len(inquiry.unplaced)
            for node, answer in self._mesh.ask_each(questions, _LOCATE, patience_s).items():
                for part, reply in zip(asked[node], _replies(answer), strict=False):
                    if reply:
                        replies.append(
                            reply if reply.part == part else reply.model_copy(update={"part": part})
                        )
                        nodes[part] = node
        return replies, nodes

    def _answer(self, payload: bytes) -> bytes:
        replies = []
        with self._learner.right_of_way.lock:
            for holding, request in _Question.from_bytes(payload).requests:
                shard = self._shard(*holding)
                replies.append(shard.answer(request) if shard else None)
                self.answered += len(request)
            return _Answer.model_construct(replies=replies).to_bytes()

    def _step(self, payload: bytes) -> bytes:
        step = _Step.from_bytes(payload)
        if not (shard := self._shard(*step.holding)):
            raise NotFound("that floor has just left this node")
        floors, before = dict(step.floors), Track.from_dict(step.track) if step.track else None
        with self._learner.right_of_way.lock:
            beliefs = shard.beliefs(step.request, [floors[shard.part.key]])[0]
            track, fix = advance(before, Evidence(step.fix, beliefs), step.time, floors)
        return json.dumps([track and track.to_dict(), fix.to_dict()]).encode()

    def _shard(self, node: str, key: FloorKey) -> Shard | None:
        own = node == self._mesh.id
        model = (
            self._learner.locator.models.get(key) if own else self._copies.models.get(holding_id(node, key))
        )
        return Shard(model) if model else None


def _replies(answer: bytes) -> Sequence[Reply | None]:
    try:
        return _Answer.from_bytes(answer).replies
    except HearaboutsError as error:
        _log.error("%s", error)
        return []
