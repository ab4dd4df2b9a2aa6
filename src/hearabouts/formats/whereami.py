"""The scans of whereami: a file ``ROOM.txt`` for each room, with ``{"SSID BSSID": quality}`` on each line."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

import numpy as np

from hearabouts.errors import HearaboutsError, naming
from hearabouts.formats.bundles import Bundle
from hearabouts.formats.json_text import Placed, json_records
from hearabouts.formats.levels import to_dbm
from hearabouts.formats.limits import Limit
from hearabouts.formats.options import ReadOptions, option
from hearabouts.formats.sources import opened, text_pieces
from hearabouts.scans import transmitter_name
from hearabouts.scans.names import is_mac
from hearabouts.scans.readings import NOT_HEARD_MARK

__all__ = ["in_bundle", "in_file", "is_whereami", "rooms_of"]

_NETWORKMANAGER = frozenset(100 - 100 * step // 60 for step in range(61))  # a value for each whole dBm
_IWLIST_BEST = 70
_BEST = 200  # 0 dBm on macOS, where the quality does not stop at 100


def is_whereami(record: object) -> bool:
    return isinstance(record, dict) and any(
        " " in key and is_mac(_split(key)[1]) and type(value) in (int, float) and 0 < value != NOT_HEARD_MARK
        for key, value in record.items()
    )


def rooms_of(bundle: Bundle) -> Bundle:
    return {path: opener for path, opener in bundle.items() if path.suffix.lower() == ".txt"}


def in_bundle(bundle: Bundle, options: ReadOptions, notes: list[str]) -> Iterator[Placed]:
    """Scan records from all the rooms' files."""
    lines: list[tuple[str, str, Any]] = []
    size = 0
    for path, opener in rooms_of(bundle).items():
        with naming(path.name):
            with opener() as stream, opened(stream) as content:
                pieces = []
                for piece in text_pieces(content, options.encoding or "utf-8", notes):
                    Limit.JSON_LENGTH.check(size := size + len(piece))
                    pieces.append(piece)
            lines += [
                (f"{path.name}, {place}", path.stem, each) for place, each in json_records(iter(pieces))
            ]
    if not lines:
        raise HearaboutsError(
            "name the files in it; a folder is read whole only if it holds whereami's, such as kitchen.txt"
        )
    return _converted(lines, options, notes)


def in_file(name: str, records: Iterable[Placed], options: ReadOptions, notes: list[str]) -> Iterator[Placed]:
    """Scan records from one room's file."""
    if (path := PurePath(name)).suffix.lower() != ".txt":
        raise HearaboutsError(
            "it holds scans of whereami, whose room is the name of a .txt file; "
            "give the whole folder, or a zip file of it"
        )
    return _converted([(place, path.stem, record) for place, record in records], options, notes)


def _converted(lines: list[tuple[str, str, Any]], options: ReadOptions, notes: list[str]) -> Iterator[Placed]:
    qualities: set[float] = set()
    for place, _, record in lines:
        if not isinstance(record, dict) or not all(
            type(value) in (int, float) and 0 <= value <= _BEST for value in record.values()
        ):
            raise HearaboutsError(f'{place}: a scan of whereami is like {{"home 02:00:00:00:00:01": 62}}')
        qualities.update(record.values())
    if (scale := options.signal) == "dbm":
        scale = _scale(qualities)
        notes.append(f"qualities read on the {scale} scale; {option('signal', scale)} names the scale")
    dbm = {each: float(to_dbm(np.array(each, dtype=float), scale)) for each in qualities}
    hidden = 0
    for place, room, record in lines:
        heard = [(*_split(key), dbm[quality]) for key, quality in record.items() if quality]
        known = [each for each in heard if is_mac(each[1])]
        hidden += len(heard) - len(known)
        rssi = {address: level for _, address, level in known}
        yield place, {"room": room, "rssi": rssi, "info": {each[1]: {"ssid": each[0]} for each in known}}
    if hidden:
        notes.append(f"readings left out, because they have no BSSID: {hidden:,}")


def _split(key: str) -> tuple[str, str]:
    ssid, _, address = key.rpartition(" ")
    return ssid, transmitter_name(address)


def _scale(qualities: set[float]) -> str:
    """The files do not name their scale, but each scale reaches only some values."""
    if all(each % 2 == 0 for each in qualities):
        return "windows"
    if qualities <= _NETWORKMANAGER:
        return "networkmanager"
    return "iwlist" if max(qualities) <= _IWLIST_BEST else "windows"
