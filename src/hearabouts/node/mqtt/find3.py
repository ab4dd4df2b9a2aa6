"""FIND3's topics: scans in on ``track`` and ``learn``, and guesses out on ``location``."""

import json
import logging
import re
from collections import deque
from collections.abc import Callable
from typing import Any

from hearabouts.errors import HearaboutsError
from hearabouts.formats.find3 import Fingerprint, folded
from hearabouts.node.access import Caller
from hearabouts.node.errors import Forbidden, TooFast, Unavailable
from hearabouts.node.find3.messages import push_message
from hearabouts.node.mqtt.link import Handler, Link
from hearabouts.node.service import Node

__all__ = ["Find3"]

_RECORD = re.compile("([0-9a-fA-F]{12})([0-9]{2})")  # a MAC address, then minus its dBm
_MAX_WAITING, _AT_A_TURN = 500, 20

_log = logging.getLogger(__name__)


class Find3:
    def __init__(self, node: Node, link: Link, wake: Callable[[], None]) -> None:
        self._node, self._link, self._wake = node, link, wake
        self._family = family = node.settings.mqtt_find3_family.lower()
        self._devices: dict[str, str] = {}  # by topic level
        self._waiting: deque[tuple[str, Fingerprint]] = deque()
        self._refused: set[str] = set()
        self.handlers: dict[str, Handler] = {
            f"{family}/track/+": self._scan,
            f"{family}/learn/+/+": self._scan,
        }
        self.review(set())

    def review(self, published: set[str]) -> None:
        names = self._node.tokens.granted("locate") if self._node.reach.speaks() else ()
        self._devices = {_level(name): name for name in sorted(names)}

    def turn(self, changed: list[dict[str, Any]]) -> None:
        for state in changed:
            rssi = known.readings if (known := self._node.devices.get(state["device"])) else {}
            message = push_message(self._node.site, state | {"rssi": rssi}, self._family)
            topic = f"{self._family}/location/{_level(state['device'])}"
            self._link.publish(topic, json.dumps(message), qos=1)
        for _ in range(min(len(self._waiting), _AT_A_TURN)):
            device, sent = self._waiting.popleft()
            try:
                self._take(device, sent)
            except Unavailable:
                raise
            except HearaboutsError as error:
                level = logging.DEBUG if device in self._refused else logging.WARNING
                _log.log(level, "a scan from %r over MQTT was refused: %s", device, error)
                self._refused.add(device)
            self._wake()

    def _scan(self, levels: list[str], payload: bytes, retained: bool) -> None:
        if retained or not (device := self._devices.get(folded("the device", levels[2]))):
            return
        text = payload.strip().decode("latin-1")
        if not text or _RECORD.sub("", text):
            raise HearaboutsError("a FIND3 scan is records of 12 hex digits and 2 decimal ones")
        if len(self._waiting) >= _MAX_WAITING:
            raise TooFast(f"{_MAX_WAITING} FIND3 scans are waiting already")
        rssi = {address: -int(level) for address, level in _RECORD.findall(text)}
        room = levels[3] if levels[1] == "learn" else ""
        self._waiting.append((device, Fingerprint.parse({"l": room, "s": {"wifi": rssi}})))
        self._wake()

    def _take(self, device: str, sent: Fingerprint) -> None:
        if sent.location and device not in self._node.tokens.granted("label-mqtt"):
            raise Forbidden("labelling over MQTT needs a token with the grant label-mqtt")
        caller = Caller("find3-mqtt", device, ("locate", "label"), None, 0)
        self._node.intake.take(caller, [sent.to_record()])


def _level(device: str) -> str:
    """A device's name as one level of a topic."""
    return re.sub("[/+#%]", lambda found: f"%{ord(found[0]):02x}", folded("the device", device))
