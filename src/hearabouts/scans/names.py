"""One spelling for each transmitter, building and floor."""

import re
import unicodedata
from functools import lru_cache

__all__ = [
    "FloorKey",
    "floor_label",
    "floor_names",
    "floor_path",
    "is_mac",
    "label_text",
    "opted_out",
    "transmitter_name",
]

FloorKey = tuple[str, str]
"""Building and floor. Either is empty where the survey does not name it."""

_OCTETS = re.compile(r"[0-9a-f]{1,2}(?:[:\-_. ][0-9a-f]{1,2}){5}")
_PACKED = re.compile(r"[0-9a-f]{12}|[0-9a-f]{4}(?:[.\-][0-9a-f]{4}){2}|[0-9a-f]{6}-[0-9a-f]{6}")
_SEPARATOR = re.compile(r"[:\-_. ]")


@lru_cache(maxsize=1 << 15)
def transmitter_name(spelling: str) -> str:
    """Lower case, and for a MAC address in any spelling, ``02:00:00:00:00:01``."""
    name = spelling.strip().lower()
    if _OCTETS.fullmatch(name):
        return ":".join(octet.zfill(2) for octet in _SEPARATOR.split(name))
    if _PACKED.fullmatch(name):
        return bytes.fromhex(_SEPARATOR.sub("", name)).hex(":")
    return name


def is_mac(name: str) -> bool:
    """Whether a name from `transmitter_name` is a MAC address."""
    return _OCTETS.fullmatch(name) is not None


def opted_out(network: object) -> bool:
    """Whether a network's name asks that it not be used for positioning."""
    return str(network).rstrip().lower().endswith("_nomap")


def label_text(value: object) -> str:
    """A label as text: floor ``2``, ``2.0`` and ``" 2"`` are all ``"2"``, and nothing is ``""``."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return unicodedata.normalize("NFC", str(value).strip())


def floor_label(key: FloorKey) -> str:
    """A floor's name for people."""
    parts = [f"{word} {name}" for word, name in zip(("building", "floor"), key, strict=True) if name]
    return ", ".join(parts) or "the floor"


def floor_path(key: FloorKey) -> str:
    """How settings and options name a floor: ``building/floor``, or ``floor`` where there is no building."""
    return "/".join(key) if key[0] else key[1]


def floor_names(key: FloorKey) -> tuple[str, str]:
    """The two ways in which a user may name a floor."""
    return key[1], floor_path(key)
