"""A scan as the node admits it, and as the database holds it."""

import hashlib
import json
import math
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np
from pydantic_core import from_json

from hearabouts.errors import HearaboutsError
from hearabouts.node.access import check_name
from hearabouts.node.errors import TooLarge
from hearabouts.node.settings import Settings
from hearabouts.scans import TEXT_FIELDS, Readings, Scan, Scans
from hearabouts.scans.names import opted_out

__all__ = [
    "PLACE_FIELDS",
    "admitted",
    "decode",
    "digest",
    "encode",
    "is_labelled",
    "parsed",
    "place_of",
    "rewrite",
    "scan_of",
]

PLACE_FIELDS = ("building", "floor", "x", "y", "room")
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)


def parsed(text: str | bytes | bytearray, *, strangers: bool = False) -> Any:
    """Strict JSON: bounded in depth, and with no NaN or half of a surrogate pair.

    Text that names ``strangers`` is kept out of the parser's cache of strings.
    """
    try:
        return from_json(text, allow_inf_nan=False, cache_strings=not strangers)
    except ValueError as error:
        raise HearaboutsError(f"the JSON is broken: {error}") from None


def admitted(record: Scan | Mapping[str, Any], settings: Settings) -> Scan:
    """Checked against the limits, and without the networks whose owners opted out of being mapped."""
    if not isinstance(record, Scan):
        if isinstance(record, Mapping):  # counted first, so that a flood is refused before it is read
            for part in (record.get("rssi", record), record.get("info")):
                _check_count(len(part) if isinstance(part, Mapping) else 0, settings)
        record = Scan.from_dict(record)
    _check_count(len(record.rssi), settings)
    for name in TEXT_FIELDS:
        if text := getattr(record, name):
            check_name(name, text)
    check_name("a transmitter's name", max(record.rssi, key=len, default=""))
    unwanted = {name for name in record.rssi if "_" in name and opted_out(name)}
    for name, facts in record.info.items():
        ssid = str(facts.get("ssid", ""))
        check_name("a network's name or kind", max(ssid, str(facts.get("kind", "")), key=len))
        if not all(abs(value) < 1e15 for value in facts.values() if isinstance(value, float)):
            raise HearaboutsError(f"the info of {name:.40} has a number that is out of range")
        if opted_out(ssid) or name not in record.rssi:
            unwanted.add(name)
    if not unwanted:
        return record
    return replace(
        record,
        rssi={name: dbm for name, dbm in record.rssi.items() if name not in unwanted},
        info={name: facts for name, facts in record.info.items() if name not in unwanted},
    )


def is_labelled(scan: Scan) -> bool:
    return scan.x is not None or bool(scan.room)


def place_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """A monitor's place, checked as a scan's would be."""
    scan = admitted(Scan({}, **given), Settings())
    if not is_labelled(scan):
        raise HearaboutsError("a monitor's place needs x and y, or a room")
    return {name: getattr(scan, name) for name in PLACE_FIELDS}


def scan_of(body: str) -> Scan:
    return Scan.from_dict(parsed(body))


def encode(scan: Scan) -> str:
    """The same text for the same scan."""
    return _ENCODER.encode(scan.to_dict())


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()


def rewrite(writer: sqlite3.Connection, seq: int, scan: Scan) -> None:
    """Replace the stored scan with this number by the same scan at another place."""
    place, body = [getattr(scan, name) for name in PLACE_FIELDS], encode(scan)
    sql = "UPDATE scans SET (building, floor, x, y, room, body, digest) = (?, ?, ?, ?, ?, ?, ?) WHERE seq = ?"
    writer.execute(sql, (*place, body, digest(body), seq))


def decode(rows: Iterable[tuple[str, str]]) -> Scans:
    """From rows of an id to go by and a body. They were checked before they were stored."""
    records = (from_json(body) | {"id": name} for name, body in rows)
    parts = [Scans.from_records([])]
    while some := list(islice(records, 200)):  # a few at a time, since a record is far larger than its row
        parts.append(_by_column(some))
    return Scans.concat(parts)


def _by_column(records: Sequence[Mapping[str, Any]]) -> Scans:
    return Scans.build(
        Readings.from_mappings([each["rssi"] for each in records]),
        info={name: facts for each in records for name, facts in each.get("info", {}).items()},
        xy=np.array([(each.get("x"), each.get("y")) for each in records], dtype=float),
        time=[
            datetime.fromisoformat(t).timestamp() if (t := each.get("time")) else math.nan for each in records
        ],
        partial=["partial" in each for each in records],
        **{name: [each.get(name, "") for each in records] for name in TEXT_FIELDS},
    )


def _check_count(readings: int, settings: Settings) -> None:
    if readings > settings.max_readings:
        raise TooLarge(f"it has {readings:,} readings; max_readings is {settings.max_readings:,}")
