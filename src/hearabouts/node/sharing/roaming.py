"""One state for each device, on every node, whichever node its scans go to.

A state has a version, and every node keeps the highest. A node that holds a clearly fresher state under a
lower version, as after a partition, gives it a higher one. Freshness travels as an age, so no two clocks are
compared. The last scan's readings and the track's cells stay with the node that took it, until asked for.
"""

import json
import threading
import time
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from hearabouts.locator import Fix
from hearabouts.locator.tracking import Track
from hearabouts.node.access import Tokens
from hearabouts.node.devices import Device, Devices, shifted
from hearabouts.node.mesh.member import Mesh
from hearabouts.node.mesh.record import Message
from hearabouts.node.mesh.worker import Worker

__all__ = ["Roaming"]

_TELL, _RECALL, _READINGS = "devices/tell", "devices/recall", "devices/readings"
_PATIENCE_S, _REST_S = 1.0, 0.1
_CLEARLY_S = 1.0


class _Version(NamedTuple):
    number: int
    author: str
    taker: str  # the node that took the last scan


_NONE = _Version(0, "", "")


class _State(Message):
    version: _Version
    fix: Fix
    age_s: float
    heard: int
    throttled: bool
    track: dict[str, Any] | None  # its times count from the fix's
    ids: dict[str, bool]


class _States(Message):
    states: dict[str, _State]


class Roaming:
    def __init__(self, mesh: Mesh, devices: Devices, tokens: Tokens, away_after_s: float) -> None:
        self._mesh, self._devices, self._tokens, self._away_after_s = mesh, devices, tokens, away_after_s
        self._versions = {name: _Version(1, mesh.id, mesh.id) for name in devices.names()}
        self._moments: dict[str, float] = {}  # of each state, by the monotonic clock
        self._untold: dict[str, set[str]] = {}  # for each peer, the devices
        self._lock = threading.Lock()
        self.worker = Worker("share devices' states", self._tell, every_s=1, rest_s=_REST_S)
        mesh.serve(_TELL, self._hear)
        mesh.serve(_RECALL, lambda names: self._pack(json.loads(names), whole=True))
        mesh.serve(_READINGS, self._give_readings)
        mesh.watch(lambda node, alive: self._owe([node], self._devices.names()))

    def share(self, device: Device) -> None:
        """The caller holds the device."""
        version = self._versions.get(device.name, _NONE)
        self._note_age(device)
        self._renumber(
            device.name, version.number, version.taker if device.heard_elsewhere else self._mesh.id
        )

    def recall(self, names: Collection[str]) -> None:
        """The caller holds the devices."""
        takers: dict[str, list[str]] = {}
        for name in names:
            if (taker := self._versions.get(name, _NONE).taker) in self._mesh.alive():
                takers.setdefault(taker, []).append(name)
        questions = {node: json.dumps(each).encode() for node, each in takers.items()}
        for answer in self._mesh.ask_each(questions, _RECALL, _PATIENCE_S).values():
            for name, state in _States.model_validate_json(answer).states.items():
                if name in names and state.version >= self._versions[name]:
                    self._adopt(name, state)

    def readings(self, device: Device) -> Mapping[str, float]:
        if (taker := self._versions.get(device.name, _NONE).taker) not in self._mesh.alive():
            return device.readings
        answers = self._mesh.ask([taker], _READINGS, device.name.encode(), _PATIENCE_S)
        return dict(json.loads(answers.get(taker, b"{}")))

    def _give_readings(self, name: bytes) -> bytes:
        device = self._devices.get(name.decode())
        return json.dumps(dict(device.readings) if device else {}).encode()

    def _note_age(self, device: Device) -> None:
        self._moments[device.name] = time.monotonic() - max(time.time() - (device.time or 0), 0)

    def _age_s(self, device: Device) -> float:
        """By whichever clock says more: one may have been put back, and the other stops during sleep."""
        steady_s = time.monotonic() - self._moments.get(device.name, time.monotonic())
        return max(time.time() - (device.time or 0), steady_s, 0)

    def _renumber(self, name: str, above: int, taker: str) -> None:
        self._versions[name] = _Version(above + 1, self._mesh.id, taker)
        self._owe(self._mesh.alive(), [name])

    def _owe(self, nodes: Collection[str], names: Collection[str]) -> None:
        """Have these devices' states sent to these nodes."""
        with self._lock:
            for node in nodes:
                self._untold.setdefault(node, set()).update(names)
        self.worker.wake()

    def _tell(self) -> None:
        with self._lock:
            untold, self._untold = self._untold, {}
        owed = {
            node: frozenset(names) for node, names in untold.items() if names and node in self._mesh.alive()
        }
        packed = {names: self._pack(names, whole=False) for names in set(owed.values())}
        answers = self._mesh.ask_each(
            {node: packed[names] for node, names in owed.items()}, _TELL, _PATIENCE_S
        )
        for node, names in owed.items():
            if again := json.loads(answers[node]) if node in answers else names:
                self._owe([node], [name for name in again if self._tokens.enrolled(name)])

    def _pack(self, names: Collection[str], *, whole: bool) -> bytes:
        states = {}
        for name in names:
            version = self._versions.get(name, _NONE)  # first, so that it is never newer than the state
            if (device := self._devices.get(name)) and device.fix and device.time:
                track = device.track and shifted(device.track, -device.time, cells=whole)
                states[name] = _State(
                    version=version,
                    fix=device.fix,
                    age_s=self._age_s(device),
                    heard=device.heard,
                    throttled=device.throttled,
                    track=track.to_dict() if track else None,
                    ids=device.ids if whole else {},
                )
        return _States(states=states).encode()

    def _hear(self, payload: bytes) -> bytes:
        """The answer names the devices to tell of again: those that are busy, or not yet enrolled here."""
        again = []
        for name, state in _States.model_validate_json(payload).states.items():
            lock = self._devices.lock(name)
            if self._tokens.enrolled(name) and lock.acquire(blocking=False):
                try:
                    self._reconcile(name, state)
                finally:
                    lock.release()
            else:
                again.append(name)
        return json.dumps(again).encode()

    def _reconcile(self, name: str, state: _State) -> None:
        own, version = self._devices.get(name), self._versions.get(name, _NONE)
        if not (own and own.time):
            self._adopt(name, state)
            return
        older_s = state.age_s - self._age_s(own)
        if state.version > version and older_s > _CLEARLY_S:
            self._renumber(name, state.version.number, version.taker)
        elif state.version > version:
            self._adopt(name, state)
        elif state.version < version and older_s < -_CLEARLY_S:  # it may only have been slow to arrive
            self._owe(self._mesh.alive(), [name])

    def _adopt(self, name: str, state: _State) -> None:
        now, before = time.time(), self._devices.get(name) or Device(name)
        moment, news = now - state.age_s, state.version != self._versions.get(name)
        track = shifted(Track.from_dict(state.track), moment) if state.track else None
        device = Device(
            name,
            fix=state.fix,
            time=moment,
            track=track,
            throttled=state.throttled,
            ids=state.ids or before.ids,
            lists=before.lists,
            heard_elsewhere=state.heard,
        )
        self._devices.put(device)
        self._note_age(device)
        self._versions[name] = state.version
        if news:
            self._devices.publish(device.describe(now, self._away_after_s))
