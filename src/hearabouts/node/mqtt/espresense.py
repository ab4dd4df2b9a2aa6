"""ESPresense's receivers: what they hear, and whether they are online."""

from collections.abc import Callable
from typing import Any

from hearabouts.errors import HearaboutsError
from hearabouts.node.mqtt.link import Handler
from hearabouts.node.pooling import Pool
from hearabouts.node.service import Node
from hearabouts.node.storage.records import parsed

__all__ = ["Espresense"]

_WINDOW_S = 1.0
_MAX_RECEIVERS, _NAMED = 1000, 5


class Espresense:
    def __init__(self, node: Node, clock: Callable[[], float]) -> None:
        self._pool = Pool(node, window_s=_WINDOW_S, hold_s=node.settings.espresense_hold_s, clock=clock)
        self._node, self._speaks = node, node.reach.speaks()
        self._online: dict[str, bool] = {}
        self._readings = self._kept = 0
        self.handlers: dict[str, Handler] = {
            "espresense/devices/+/+": self._reading,
            "espresense/rooms/+/status": self._status,
        }

    def review(self, published: set[str]) -> None:
        """The pool follows enrolment by itself."""
        self._speaks = self._node.reach.speaks()

    def turn(self, changed: list[dict[str, Any]]) -> None:
        self._pool.flush()

    def summary(self) -> str:
        online = self._online.copy()
        offline = sorted(name for name, up in online.items() if not up)
        if not (online or self._readings):
            return "No ESPresense receiver has been heard."
        return (
            f"ESPresense receivers online: {len(online) - len(offline)}."
            + (
                f" Offline: {', '.join(offline[:_NAMED])}{', …' * (len(offline) > _NAMED)}."
                if offline
                else ""
            )
            + f" Readings: {self._readings:,}, of enrolled devices: {self._kept:,}."
        )

    def _reading(self, levels: list[str], payload: bytes, retained: bool) -> None:
        if retained or not payload:  # nobody knows how old a retained reading is
            return
        if not isinstance(reading := parsed(payload, strangers=True), dict):
            raise HearaboutsError("an ESPresense reading must be a JSON object")
        # The receiver has subtracted rxAdj, which the companion keeps tuning. The survey must outlast that.
        rssi, adjustment = reading.get("rssi"), reading.get("rxAdj", 0)
        if rssi is None:  # the receiver's filter has no value yet
            return
        if not all(type(each) in (int, float) and abs(each) < 1000 for each in (rssi, adjustment)):
            raise HearaboutsError("an ESPresense reading's rssi and rxAdj must be numbers of dB")
        self._readings += 1
        for name in (levels[2], reading.get("mac")) if self._speaks else ():
            if isinstance(name, str) and (device := self._pool.device(name)):
                self._pool.hear(levels[3], device, round(rssi + adjustment, 2))
                self._kept += 1
                return

    def _status(self, levels: list[str], payload: bytes, retained: bool) -> None:
        name = "".join(filter(str.isprintable, levels[2][:60]))
        self._pool.set_online(levels[2], payload != b"offline")
        if payload not in (b"online", b"offline"):  # an empty one clears a receiver that is gone for good
            self._online.pop(name, None)
        elif name in self._online or len(self._online) < _MAX_RECEIVERS:
            self._online[name] = payload == b"online"
