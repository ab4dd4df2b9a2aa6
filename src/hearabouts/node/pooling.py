"""Fixed receivers each say what they heard. This turns that into scans by the devices that were heard.

A receiver takes the place of a transmitter in such a scan. Nothing is kept of a device that is not enrolled.
"""

import json
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from hearabouts.node.access import MAX_NAME, Caller, heard_key
from hearabouts.node.service import Node
from hearabouts.scans import Scan
from hearabouts.scans.names import transmitter_name
from hearabouts.scans.readings import STRONGEST_DBM, UNHEARD_DBM

__all__ = ["Pool"]

_POOL = Caller("pool", "", ("label", "receiver"), None, 0)
_MAX_OFFLINE = 1000
_PAUSE = 0.04  # of the window
_SURVEY_HOLD = 0.7  # of the usual hold, so that a receiver left behind does not keep the surveyor waiting
_SAME_MOMENT_S = 2.0  # equal readings this close together would be taken for a throttled scanner's


@dataclass
class _Heard:
    """One device's readings."""

    latest: dict[str, tuple[float, float]] = field(default_factory=dict)  # for each receiver: dBm, and when
    new: set[str] = field(default_factory=set)  # the receivers whose readings are in no scan yet
    first: float = 0  # when the first of those came
    last: float = 0
    sent: Mapping[str, float] = field(default_factory=dict)  # the last scan's readings
    sent_at: float = -math.inf

    def due(self, now: float, window_s: float) -> bool:
        """A window ends early if most receivers have spoken and then paused. A backlog has no such pause."""
        complete = 2 * len(self.new) > len(self.sent) > 0 and now - self.last >= _PAUSE * window_s
        return bool(self.new) and (complete or not 0 <= now - self.first < window_s)


class Pool:
    """Any thread may use it. A scan is due within ``window_s`` of its first reading, and `flush` sends it.

    Receivers report out of step, and seldom while a device is still. So a scan has each receiver's latest
    reading of the last ``hold_s``, which should be about twice the time between reports.
    """

    def __init__(
        self, node: Node, *, window_s: float, hold_s: float, clock: Callable[[], float] = time.time
    ) -> None:
        self._node, self._window_s, self._hold_s, self._clock = node, window_s, hold_s, clock
        self._heard: dict[str, _Heard] = {}
        self._lessons: dict[str, tuple[str, float]] = {}  # for each device: a room, and until when
        self._offline: set[str] = set()
        self._enrolled: dict[str, str] = {}
        self._started, self._enrolled_at = clock(), -math.inf
        self._lock = threading.Lock()

    def device(self, name: str) -> str | None:
        """The enrolled device that receivers know by this MAC address or id."""
        if not 0 <= (now := time.monotonic()) - self._enrolled_at < self._window_s:
            self._enrolled, self._enrolled_at = self._node.tokens.heard(), now
        return self._enrolled.get(heard_key(name)) if len(name) <= MAX_NAME else None

    def hear(self, receiver: str, device: str, dbm: float) -> None:
        """``device`` comes from `device`. A level that no radio gives is dropped, as is an endless name."""
        if not (UNHEARD_DBM < dbm <= STRONGEST_DBM and 0 < len(receiver.strip()) <= MAX_NAME):
            return
        with self._lock:
            receiver, now = transmitter_name(receiver), self._clock()
            self._offline.discard(receiver)
            heard = self._heard.setdefault(device, _Heard())
            if receiver in heard.latest or len(heard.latest) < self._node.settings.max_readings:
                heard.latest[receiver] = dbm, now
                heard.first, heard.last = heard.first if heard.new else now, now
                heard.new.add(receiver)

    def set_online(self, receiver: str, online: bool) -> None:
        with self._lock:
            if online:
                self._offline.discard(transmitter_name(receiver[:MAX_NAME]))
            elif len(self._offline) < _MAX_OFFLINE:
                self._offline.add(transmitter_name(receiver[:MAX_NAME]))

    def teach(self, device: str, room: str, seconds: float) -> None:
        """Label the device's scans with ``room`` for so long. An empty room stops that."""
        with self._lock:
            self._lessons[device] = room, self._clock() + seconds

    def flush(self) -> int:
        """Hand the scans that are due to the node, which may take a while. Returns how many there were."""
        with self._lock:
            now, scans = self._clock(), []
            self._lessons = {name: each for name, each in self._lessons.items() if now < each[1]}
            for device, heard in list(self._heard.items()):
                if heard.due(now, self._window_s):
                    if scan := self._scan(device, heard, now):
                        scans.append(scan)
                elif now - heard.last > self._hold_s + self._window_s:
                    del self._heard[device]
        most = self._node.settings.max_batch
        for start in range(0, len(scans), most):
            self._node.intake.take(_POOL, scans[start : start + most])
        return len(scans)

    def _scan(self, device: str, heard: _Heard, now: float) -> Scan | None:
        """``None`` if there is nothing new to say.

        A surveyor's scan is dated by its oldest reading, so that a stop claims none from the way there.
        """
        surveying = any(
            each["device"] == device and not each["ended"] for each in self._node.surveys.listed()
        )
        hold_s = self._hold_s * (_SURVEY_HOLD if surveying else 1)
        heard.new.clear()
        heard.latest = latest = {
            receiver: (dbm, when)
            for receiver, (dbm, when) in heard.latest.items()
            if 0 <= heard.last - when <= hold_s and receiver not in self._offline
        }
        rssi = {receiver: dbm for receiver, (dbm, _) in latest.items()}
        at = min((when for _, when in latest.values()), default=now) if surveying else heard.last
        if not rssi or (rssi == heard.sent and at - heard.sent_at < _SAME_MOMENT_S):
            return None
        heard.sent, heard.sent_at = rssi, at
        return Scan(
            rssi,
            device=device,
            time=at,
            room=self._lessons.get(device, ("",))[0],
            partial=now - self._started < self._hold_s / 2 or self._missed(),
            info={name: {"age_ms": max(round(1000 * (at - when)), 0)} for name, (_, when) in latest.items()},
        )

    def _missed(self) -> bool:
        """Whether a surveyed receiver is offline. A broker also remembers those retired before the survey."""
        sql = "SELECT 1 FROM transmitters WHERE name IN (SELECT value FROM json_each(?)) LIMIT 1"
        return bool(self._offline and self._node.database.query(sql, [json.dumps([*self._offline])]))
