"""Keeps Home Assistant's entities in step with the node's devices, and says nothing twice."""

import math
import threading
import time
from collections.abc import Mapping
from typing import Any

from hearabouts.node.access import Caller
from hearabouts.node.mqtt.entities import Entities
from hearabouts.node.mqtt.ledger import Ledger
from hearabouts.node.mqtt.link import Handler, Link
from hearabouts.node.service import Node
from hearabouts.scans import FloorKey

__all__ = ["HomeAssistant"]

_READER = Caller("home-assistant", "", ("read-all",), None, 0)
_GRACE_S = 30.0  # so long after connecting, silence may be our own fault and does not mean away
_PLACE = ("status", "building", "floor", "room")


class HomeAssistant:
    def __init__(self, node: Node, link: Link, ledger: Ledger) -> None:
        self._node, self._link, self._ledger, settings = node, link, ledger, node.settings
        self._grace_ends = time.monotonic() + min(_GRACE_S, settings.away_after_s)
        self._in_grace = True
        self._entities: dict[str, Entities] = {}
        self._anchors: dict[FloorKey, object] = {}
        self._era = node.reach.era()
        self._said: dict[str, str] = {}  # by topic
        self._shown: dict[str, Mapping[str, Any]] = {}  # each device's fix, as published
        self._withdrawn: set[Entities] = set()
        self._restarted = threading.Event()  # Home Assistant has, and wants everything again
        self.handlers: dict[str, Handler] = {f"{settings.mqtt_discovery_prefix}/status": self._status}

    def review(self, published: set[str]) -> None:
        settings, plans = self._node.settings, self._node.learner.locator.plans
        enrolled = {
            name: self._entities.get(name)
            or Entities(name, settings.mqtt_prefix, settings.mqtt_discovery_prefix)
            for name in (self._node.tokens.devices() if settings.mqtt_home_assistant else ())
        }
        entities = {name: each for name, each in enrolled.items() if name in published}
        if restarted := self._restarted.is_set():
            self._restarted.clear()
            self._said.clear()
        self._withdraw(self._ledger.update({*entities.values()}, {*enrolled.values()}), restarted=restarted)
        anchors: dict[FloorKey, object] = {**self._node.site.anchors_elsewhere}
        anchors |= {key: plan.anchor for key, plan in plans.items() if plan.anchor}
        in_grace = time.monotonic() < self._grace_ends
        everything = (
            self._overwritten() or restarted or anchors != self._anchors or in_grace != self._in_grace
        )
        new = entities.keys() if everything else entities.keys() - self._entities.keys()
        for name in self._entities.keys() - entities.keys():  # another node may publish it meanwhile
            self._shown.pop(name, None)
            for topic in self._topics(self._entities[name]):
                self._said.pop(topic, None)
        self._entities, self._anchors, self._in_grace = entities, anchors, in_grace
        for state in self._node.positions(_READER) if new else ():
            if (name := state["device"]) in new:
                self._show(name, state["fix"])
                configs = entities[name].configs(self._link.status_topic, tracker=bool(anchors))
                self._say(configs, qos=1)

    def turn(self, changed: list[dict[str, Any]]) -> None:
        for state in changed:
            if state["device"] in self._entities:
                self._show(state["device"], state["fix"])

    def _overwritten(self) -> bool:
        """Whether to say things again. Not that a device is away, which another node may know better."""
        before, self._era = self._era, self._node.reach.era()
        if before != self._era:
            away = (self._entities[name] for name, fix in self._shown.items() if fix["status"] == "away")
            kept = {topic for each in away for topic in each.state_topics}
            self._said = {topic: payload for topic, payload in self._said.items() if topic in kept}
        return before != self._era

    def _status(self, levels: list[str], payload: bytes, retained: bool) -> None:
        if payload == b"online" and not retained:
            self._restarted.set()

    def _show(self, device: str, fix: Mapping[str, Any]) -> None:
        if fix["status"] == "away" and self._in_grace:
            fix = {**fix, "status": "unknown"}
        fix = self._shown[device] = _steadied(fix, self._shown.get(device), self._node.settings.mqtt_step_m)
        self._say(self._entities[device].states(fix, self._node.site.degrees(fix) if self._anchors else None))

    def _say(self, messages: Mapping[str, str], qos: int = 0) -> None:
        for topic, payload in messages.items():
            if self._said.get(topic) != payload:
                self._link.publish(topic, payload, qos=qos, retain=True)
                self._said[topic] = payload

    def _withdraw(self, retired: set[Entities], *, restarted: bool) -> None:
        for each in retired if restarted else retired - self._withdrawn:
            if (
                restarted
            ):  # a fresh Home Assistant ignores the removal of what it has not yet discovered again
                for topic, config in each.configs(self._link.status_topic, tracker=True).items():
                    self._link.publish(topic, config, qos=1)
            for topic in self._topics(each):
                self._link.publish(topic, "", qos=1, retain=True)
        self._withdrawn = retired
        if restarted:
            self._ledger.forget(retired)

    def _topics(self, entities: Entities) -> list[str]:
        return [*entities.configs(self._link.status_topic, tracker=True), *entities.state_topics]


def _steadied(fix: Mapping[str, Any], shown: Mapping[str, Any] | None, step_m: float) -> Mapping[str, Any]:
    """The fix with the numbers already shown, where they are near enough. Each change is a recorded row."""
    if not shown or any(fix[name] != shown[name] for name in _PLACE):
        return fix
    if None in (fix["x"], shown["x"], fix["radius_m"], shown["radius_m"]):
        return fix
    moved = math.dist((fix["x"], fix["y"]), (shown["x"], shown["y"])) >= step_m
    resized = abs(fix["radius_m"] - shown["radius_m"]) >= step_m
    kept = (() if moved else ("x", "y")) + (() if resized else ("radius_m",))
    return {**fix, **{name: shown[name] for name in kept}}
