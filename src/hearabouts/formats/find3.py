"""FIND3's fingerprint object, in its own spelling and in that of FIND, which came before it.

{"f": "acme", "d": "pixel", "l": "kitchen", "t": 1767225600123, "s": {"wifi": {"02:00:00:00:00:01": -61}}}
{"group": "acme", "username": "pixel", "location": "kitchen", "timestamp": 1767225600123,
 "wifi-fingerprint": [{"mac": "02:00:00:00:00:01", "rssi": -61}]}
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from hearabouts.errors import HearaboutsError
from hearabouts.scans.names import label_text
from hearabouts.scans.readings import STRONGEST_DBM, UNHEARD_DBM
from hearabouts.scans.scan import LATEST_S

__all__ = ["RADIOS", "Fingerprint", "folded", "is_fingerprint", "scan_record"]

RADIOS = ("wifi", "bluetooth", "ble")
"""FIND3 takes any sensor, such as a thermometer. Only these give dBm."""

_OLD_READINGS = "wifi-fingerprint"
_OLD_NAMES = {"f": "group", "d": "username", "l": "location", "t": "timestamp"}
_ESP_READINGS = 5  # the ESP client cuts its list off where a buffer of 256 bytes is full
_EARLIEST_S = 1e9  # 2001; a time before it is an uptime, not a date


@dataclass(frozen=True)
class Fingerprint:
    """Names are trimmed and in lower case, as FIND3 keeps them. A name that was left out is empty."""

    family: str
    device: str
    location: str
    time: float | None
    """Unix seconds, or None if the sender has no clock."""
    sensors: Mapping[str, Mapping[str, float]]
    """For each of `RADIOS` that was sent, the dBm of each transmitter."""

    @classmethod
    def parse(cls, record: object) -> Self:
        if not isinstance(record, Mapping) or not is_fingerprint(record):
            raise HearaboutsError(
                'a fingerprint is an object such as {"d": "pixel", "s": {"wifi": {"02:00:00:00:00:01": -61}}}'
            )
        if "s" not in record:
            renamed = {new: record.get(old) for new, old in _OLD_NAMES.items()}
            record = renamed | {"s": {"wifi": _old_readings(record[_OLD_READINGS])}}
        family, device, location = (folded(key, record.get(key)) for key in "fdl")
        given: Any = record["s"]
        sensors = {kind: _readings(kind, given[kind]) for kind in RADIOS if given.get(kind) is not None}
        return cls(family, device, location, _seconds(record.get("t")), sensors)

    def to_record(self) -> dict[str, Any]:
        """A scan's JSON object. The family is left out: a node serves one."""
        rssi = {name: dbm for readings in self.sensors.values() for name, dbm in readings.items()}
        partial = self.device.startswith("esp-") and len(rssi) <= _ESP_READINGS
        return {
            "rssi": rssi,
            "device": self.device,
            "room": self.location,
            "time": self.time,
            "partial": partial,
        }


def is_fingerprint(record: object) -> bool:
    return isinstance(record, Mapping) and (
        isinstance(record["s"], Mapping) if "s" in record else _OLD_READINGS in record
    )


def scan_record(record: object) -> dict[str, Any]:
    """From a fingerprint object to a scan's, for `Scan.from_dict`."""
    return Fingerprint.parse(record).to_record()


def folded(what: str, name: object) -> str:
    """A name as FIND3 keeps it."""
    if name is not None and (isinstance(name, bool) or not isinstance(name, str | int | float)):
        raise HearaboutsError(f"{what} must be text, not {name!r:.40}")
    return label_text(name).lower()


def _old_readings(rows: object) -> dict[str, Any]:
    if rows is None:  # how Go writes an empty list
        return {}
    if not isinstance(rows, list) or not all(
        isinstance(row, Mapping) and isinstance(row.get("mac"), str) for row in rows
    ):
        raise HearaboutsError(f'{_OLD_READINGS} must list objects such as {{"mac": "02:...", "rssi": -61}}')
    return {row["mac"]: row.get("rssi") for row in rows}


def _readings(kind: str, given: object) -> dict[str, float]:
    """Without the values that stand for "no RSSI": -32768 from Android, 127 from BlueZ, and 0."""
    if not isinstance(given, Mapping):
        raise HearaboutsError(f"s.{kind} must map each transmitter to its dBm, not be {given!r:.40}")
    for name, value in given.items():
        if value is not None and type(value) not in (int, float):
            raise HearaboutsError(f"the reading of {name:.40} must be a number, not {value!r:.40}")
    return {name: dbm for name, dbm in given.items() if dbm and UNHEARD_DBM < dbm < STRONGEST_DBM and name}


def _seconds(t: object) -> float | None:
    """FIND3 asks for milliseconds, but is also sent seconds, nanoseconds, an uptime and 0."""
    if t is None:
        return None
    if isinstance(t, bool) or not isinstance(t, int | float) or not 0 <= t < LATEST_S * 1e9:
        raise HearaboutsError(f"t must be a Unix time in milliseconds, not {t!r:.40}")
    seconds = next(t / unit for unit in (1, 1e3, 1e6, 1e9) if t < LATEST_S * unit)
    return seconds if seconds >= _EARLIEST_S else None
