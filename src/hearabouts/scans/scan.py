"""One scan, and the checks that every scan from outside passes."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from numbers import Real
from typing import Any, Self

from hearabouts.errors import HearaboutsError
from hearabouts.scans.names import label_text, transmitter_name
from hearabouts.scans.readings import NOT_HEARD_MARK, STRONGEST_DBM, UNHEARD_DBM

__all__ = ["LATEST_S", "MAX_COORDINATE_M", "MAX_READINGS_PER_SCAN", "TEXT_FIELDS", "Info", "Scan"]

TEXT_FIELDS = ("id", "building", "floor", "room", "device", "track", "period")
MAX_READINGS_PER_SCAN = 10_000
MAX_COORDINATE_M = 1e8  # beyond every map projection of the Earth
LATEST_S = 253_402_300_800  # the end of the year 9999; a larger Unix time is in a finer unit than seconds

Info = Mapping[str, Mapping[str, str | float]]
"""Per transmitter: any of ``kind``, ``mhz``, ``age_ms`` and ``ssid``."""


@dataclass(frozen=True)
class Scan:
    """What one device heard at one moment. With a position or a room it is a labelled scan.

    Values are checked and brought to one spelling on the way in. ``time`` may be given as ISO 8601 text or
    a datetime, and is kept as Unix seconds. ``partial`` says that a missing transmitter is no evidence.
    """

    rssi: Mapping[str, float]
    id: str = ""
    building: str = ""
    floor: str = ""
    x: float | None = None
    y: float | None = None
    room: str = ""
    device: str = ""
    time: float | None = None
    track: str = ""
    period: str = ""
    partial: bool = False
    info: Info = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check(_CHECKS)

    def amended(self, **changes: Any) -> Self:
        """As `dataclasses.replace`, but only the changed fields are checked, so the readings cost nothing."""
        scan = object.__new__(type(self))
        vars(scan).update(vars(self), **changes)
        scan._check(changes)
        return scan

    @classmethod
    def of_checked(cls, rssi: Mapping[str, float], info: Info, labels: Mapping[str, Any]) -> Self:
        """From readings and info that have passed the checks before. Only the given labels are checked."""
        scan = object.__new__(cls)
        vars(scan).update(_BLANK, rssi=rssi, info=info, **labels)
        scan._check(labels)
        return scan

    def _check(self, names: Iterable[str]) -> None:
        values = vars(self)
        for name in names:
            values[name] = _CHECKS[name](name, values[name])
        if (self.x is None) != (self.y is None):
            raise HearaboutsError("a position needs both x and y")

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """From a scan's JSON object, or from a bare ``{transmitter: dBm}``. Unknown fields are ignored."""
        if not isinstance(data, dict | Mapping):
            raise HearaboutsError(f"a scan must be an object with an rssi field, not {data!r:.40}")
        if "rssi" not in data:
            data = {"rssi": data}
        labels = {name: value for name, value in data.items() if name in _LABELS and value is not None}
        return cls.of_checked(_heard("rssi", data["rssi"]), _info("info", data.get("info")), labels)

    def to_dict(self) -> dict[str, Any]:
        """The scan's JSON object, without the fields that it does not have."""
        data = {name: value for name, value in vars(self).items() if value or isinstance(value, float)}
        if self.time is not None:
            data["time"] = datetime.fromtimestamp(self.time, UTC).isoformat().replace("+00:00", "Z")
        return data | {"rssi": self.rssi}


_BLANK = {each.name: each.default for each in fields(Scan)}
_LABELS = _BLANK.keys() - {"rssi", "info"}


def _number(what: str, value: object) -> float:
    if type(value) is float:
        return value
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise HearaboutsError(f"{what} must be a number, not {value!r:.40}")
    try:
        return float(value)
    except OverflowError:
        raise HearaboutsError(f"{what} is too large") from None


def _text(name: str, value: object) -> str:
    if type(value) is str and value.isascii():
        return value.strip()
    if value is not None and not isinstance(value, str | Real):
        raise HearaboutsError(f"{name} must be text, not {value!r:.40}")
    return label_text(value)


def _heard(_: str, rssi: object) -> dict[str, float]:
    if not isinstance(rssi, dict | Mapping):  # a dict is told at once, and a Mapping slowly
        raise HearaboutsError(f"rssi must map each transmitter to its dBm, not be {rssi!r:.40}")
    if len(rssi) > MAX_READINGS_PER_SCAN:
        raise HearaboutsError(f"a scan has {len(rssi):,} readings; the limit is {MAX_READINGS_PER_SCAN:,}")
    heard: dict[str, float] = {}
    for spelling, value in rssi.items():
        name = transmitter_name(str(spelling))
        if type(value) in (int, float) and UNHEARD_DBM < value <= STRONGEST_DBM and name not in heard:
            heard[name] = float(value)  # the usual case, at a third of the cost
            continue
        dbm = math.nan if value is None else _number(f"the reading of {name:.40}", value)
        if dbm > UNHEARD_DBM and dbm != NOT_HEARD_MARK:
            if dbm > STRONGEST_DBM:
                raise HearaboutsError(
                    f"the reading of {name:.40} is {dbm:g}, but dBm are negative; convert percentages first"
                )
            heard[name] = max(dbm, heard.get(name, dbm))
    return heard


def _coordinate(name: str, value: object) -> float | None:
    if value is None or math.isnan(metres := _number(name, value)):
        return None
    if abs(metres) > MAX_COORDINATE_M:
        raise HearaboutsError(f"{name} is {metres:g}; positions are metres, up to {MAX_COORDINATE_M:g}")
    return metres


def _seconds(_: str, time: object) -> float | None:
    if time is None or time == "":
        return None
    try:
        moment = datetime.fromisoformat(time.strip().upper()) if isinstance(time, str) else time
        if isinstance(moment, datetime):
            utc = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
            return min(utc.timestamp(), LATEST_S - 0.001)  # the last microseconds would round up
        if math.isnan(count := _number("time", time)):
            return None
        return datetime.fromtimestamp(count / 1000 if count >= LATEST_S else count, UTC).timestamp()
    except (ValueError, OverflowError, OSError):
        raise HearaboutsError(f"time must be ISO 8601 or Unix seconds, not {time!r:.40}") from None


def _info(_: str, info: object) -> Info:
    if info is None or info == {}:
        return {}
    if not isinstance(info, Mapping) or not all(isinstance(facts, Mapping) for facts in info.values()):
        raise HearaboutsError('info must map each transmitter to an object such as {"mhz": 2437}')
    return {
        transmitter_name(str(name)): {
            key: check(key, facts[key]) for key, check in _FACTS.items() if facts.get(key) is not None
        }
        for name, facts in info.items()
    }


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise HearaboutsError(f"{name} must be true or false, not {value!r:.40}")
    return value


_FACTS: dict[str, Callable[[str, object], str | float]] = {
    "kind": _text,
    "ssid": _text,
    "mhz": _number,
    "age_ms": _number,
}
_CHECKS: dict[str, Callable[[str, object], object]] = {
    **dict.fromkeys(TEXT_FIELDS, _text),
    "rssi": _heard,
    "x": _coordinate,
    "y": _coordinate,
    "time": _seconds,
    "info": _info,
    "partial": _flag,
}
