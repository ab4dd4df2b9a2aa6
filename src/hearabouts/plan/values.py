"""Keys, numbers and names as people write them in a plan."""

import math
import re
import unicodedata
from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any

from hearabouts.errors import HearaboutsError

__all__ = ["entries", "fields", "number", "positive", "text"]

_SURROGATE = re.compile("[\ud800-\udfff]")


def entries(value: object, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise HearaboutsError(f"{what} must be a list, not {brief(value)}")
    return value


def fields(value: object, what: str) -> dict[str, Any]:
    """An object's members that are not null, by lower-case key."""
    if not isinstance(value, Mapping):
        raise HearaboutsError(f"{what} must be an object with named fields, not {brief(value)}")
    return {str(key).strip().lower(): member for key, member in value.items() if member is not None}


def number(value: Any, what: str) -> float:
    """A finite number, which may be written as text."""
    try:
        if not isinstance(value, bool) and math.isfinite(result := float(value)):
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise HearaboutsError(f"{what} must be a number such as 2.5, not {brief(value)}")


def positive(value: object, what: str) -> float:
    if (result := number(value, what)) <= 0:
        raise HearaboutsError(f"{what} must be above zero, not {result:g}")
    return result


def text(value: object, what: str) -> str:
    """A name, which may be written as a number: ``2``, ``2.0`` and ``" 2"`` are all ``"2"``."""
    if not isinstance(value, str | int | float):
        raise HearaboutsError(f"{what} must be text, not {brief(value)}")
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if _SURROGATE.search(name := str(value).strip()):
        raise HearaboutsError(f"{what} has half of a Unicode character: {name!a:.40}")
    return unicodedata.normalize("NFC", name)  # as a scan's names are
