"""What is known of each enrolled device just now. All of it is in memory, and none of it is a trail."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar
from weakref import WeakValueDictionary

from hearabouts.locator.fix import AWAY, Fix
from hearabouts.locator.tracking import Track
from hearabouts.scans import Scan

if TYPE_CHECKING:
    from hearabouts.node.reach import Finding

__all__ = ["THROTTLED", "Device", "Devices", "Listener", "measured_at", "shifted"]

THROTTLED = (
    "The scanner is repeating an old list, so its scans are not counted. Android allows an app 4 scans in "
    "2 minutes: turn off Wi-Fi scan throttling in Developer options, or wait longer at each stop."
)
_IDS_KEPT, _LISTS_KEPT = 300, 8  # ids enough for a few resent batches
_SAME_MOMENT_S = 1.0
_TELLING_READINGS = 3  # fewer readings than this can come out the same by chance

Listener = Callable[[dict[str, Any]], object]
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def measured_at(scan: Scan) -> float | None:
    """When the radio last heard anything in the scan, which for a cached list is before its ``time``."""
    ages_ms = [float(facts["age_ms"]) for facts in scan.info.values() if "age_ms" in facts]
    return None if scan.time is None else scan.time - max(min(ages_ms, default=0), 0) / 1000


def shifted(track: Track, seconds: float, *, cells: bool = True) -> Track:
    """The same track by another clock, and without ``cells`` only its floors and room."""
    presences = tuple(
        replace(
            each, cloud=replace(each.cloud, time=each.cloud.time + seconds) if cells and each.cloud else None
        )
        for each in track.presences
    )
    return replace(track, time=track.time + seconds, presences=presences)


@dataclass
class Device:
    name: str
    fix: Fix | None = None
    time: float | None = None  # of the fix, by the node's clock
    readings: Mapping[str, float] = field(default_factory=dict)
    track: Track | None = None
    throttled: bool = False
    ids: dict[str, bool] = field(default_factory=dict)  # for each recent scan, whether it was a repeat
    lists: dict[int, float | None] = field(default_factory=dict)  # recent readings, and when measured
    heard_elsewhere: int = 0  # how many readings its last scan had, if another node took that

    @property
    def heard(self) -> int:
        return len(self.readings) or self.heard_elsewhere

    def copy(self) -> Self:
        return replace(self, ids=dict(self.ids), lists=dict(self.lists))

    def repeats(self, scan: Scan, *, presume: bool) -> bool:
        """Note a scan, and say whether it is an earlier list again.

        Equal readings are a repeat if they were measured at the same moment. With ``presume`` they are one
        unless their ages show a new measurement, since most scanners stamp a cached list with the time now.
        """
        if scan.id not in self.ids:
            key, measured = hash(frozenset(scan.rssi.items())), measured_at(scan)
            before, aged = self.lists.get(key), any("age_ms" in facts for facts in scan.info.values())
            leeway_s = _SAME_MOMENT_S if aged else 0
            same_moment = measured is not None and before is not None and abs(measured - before) <= leeway_s
            presumed = presume and not (aged and measured) and len(scan.rssi) >= _TELLING_READINGS
            self.throttled = bool(scan.rssi) and key in self.lists and (same_moment or presumed)
            _remember(self.ids, scan.id, self.throttled, _IDS_KEPT)
            _remember(self.lists, key, before if self.throttled else measured, _LISTS_KEPT)
        return self.ids[scan.id]

    def follow(self, scan: Scan, finding: "Finding") -> Fix:
        """The tracked fix of a fresh scan. One from a late queue is located alone, and moves nothing back."""
        measured = measured_at(scan)
        if not measured or measured < (self.time or 0):
            return finding.fix.unforced()
        self.track, fix = finding.advance(self.track, measured)
        self.fix, self.time, self.readings, self.heard_elsewhere = fix.unforced(), measured, scan.rssi, 0
        return self.fix

    def describe(self, now: float, away_after_s: float) -> dict[str, Any]:
        age_s = None if self.time is None else max(now - self.time, 0)
        present = self.fix is not None and age_s is not None and age_s <= away_after_s
        return {
            "device": self.name,
            "fix": (self.fix if self.fix and present else AWAY).to_dict(),
            "time": self.time,
            "age_s": age_s,
            "heard": self.heard,
            "throttled": self.throttled,
            "warning": THROTTLED if self.throttled else None,
        }


class Devices:
    def __init__(self) -> None:
        self._devices: dict[str, Device] = {}
        self._present: dict[str, bool] = {}  # as last published
        self._listeners: tuple[Listener, ...] = ()
        self._lock = threading.Lock()
        self._locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def names(self) -> list[str]:
        return list(self._devices)

    def lock(self, name: str) -> threading.Lock:
        """Held from reading a device to putting it back. Take several in the order of their names."""
        with self._lock:
            return self._locks.setdefault(name, threading.Lock())

    def get(self, name: str) -> Device | None:
        return self._devices.get(name)

    def put(self, device: Device) -> None:
        self._devices[device.name] = device

    def keep_only(self, names: set[str]) -> None:
        for name in self._devices.copy().keys() - names:
            self._devices.pop(name, None)
            self._present.pop(name, None)

    def shift(self, seconds: float, now: float) -> None:
        """Follow a clock that was put back. Each device would otherwise stay put until it had caught up."""
        for name in self.names():
            with self.lock(name):
                if (device := self.get(name)) and device.time and device.time > now:
                    track = device.track and shifted(device.track, seconds)
                    self.put(replace(device, time=device.time + seconds, track=track))

    def publish(self, event: dict[str, Any]) -> None:
        self._present[event["device"]] = event["fix"]["status"] != "away"
        for listener in self._listeners:
            listener(event)

    def announce_departures(self, now: float, away_after_s: float) -> None:
        """A device that falls silent sends nothing to say so."""
        for name in self.names():
            with self.lock(name):
                device = self.get(name)
                if device and self._present.get(name) and now - (device.time or 0) > away_after_s:
                    self.publish(device.describe(now, away_after_s))

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        """The listener is called on the thread that took the scan, and must not block."""
        with self._lock:
            self._listeners += (listener,)
        try:
            yield
        finally:
            with self._lock:
                self._listeners = tuple(each for each in self._listeners if each is not listener)


def _remember(recent: dict[_Key, _Value], key: _Key, value: _Value, most: int) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > most:
        del recent[next(iter(recent))]
