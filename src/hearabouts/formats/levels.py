"""Signal strengths: which cells are readings, which mean "not heard", and how many dBm they are."""

import math
import re
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from hearabouts.arrays import Floats, Ints
from hearabouts.formats.numerals import parse_number, tidy
from hearabouts.formats.options import ReadOptions, option
from hearabouts.scans import Readings
from hearabouts.scans.readings import NOT_HEARD_MARK, UNHEARD_DBM

__all__ = ["LOUDEST_USUAL_DBM", "Kind", "classify", "fillers", "merged", "percent_hint", "to_dbm", "why_not"]

LOUDEST_USUAL_DBM = -10  # a column with nothing weaker holds something else
_STRONG_DBM = -20
_FILLERS_FROM_DBM = -100
_MISTYPED = re.compile(r"[-=_~]+ ?\w?\d.{0,8}|-[lIoO]\w")


class Kind(IntEnum):
    """What a cell holds. From `NUMBER` on, it is a fault in a transmitter's column."""

    UNHEARD = 0
    READING = 1
    LOUD = 2  # possible in dBm, but more usual for another quantity
    ZERO = 3
    NUMBER = 4
    MISTYPED = 5
    TEXT = 6


def classify(texts: Sequence[str], options: ReadOptions) -> tuple[Ints, Floats]:
    """Each text's `Kind`, and its value in dBm, which is NaN unless it may be a reading."""
    percent = options.signal != "dbm"
    units = ("", "%") if percent else ("", "dbm", "db")
    values = np.array([_value(text, units) for text in texts], dtype=float)
    unheard = np.isnan(values) | (values == options.unheard)
    if percent:
        cases = {Kind.UNHEARD: unheard | (values == 0), Kind.READING: (values > 0) & (values <= 100)}
    else:
        cases = {
            Kind.UNHEARD: unheard | (values <= UNHEARD_DBM) | (values == NOT_HEARD_MARK),
            Kind.READING: values <= LOUDEST_USUAL_DBM,
            Kind.LOUD: values < 0,
            Kind.ZERO: values == 0,
        }
    kinds = np.select(list(cases.values()), list(cases), Kind.NUMBER).astype(np.int8)
    for index in np.flatnonzero(values == math.inf).tolist():
        text = tidy(texts[index])
        kinds[index] = (
            Kind.MISTYPED if _MISTYPED.fullmatch(text) else Kind.NUMBER if text[-1:] == "%" else Kind.TEXT
        )
    values[(kinds == Kind.UNHEARD) | (kinds >= Kind.NUMBER)] = np.nan
    return kinds, to_dbm(values, options.signal).astype(np.float32)


def _value(text: str, units: tuple[str, ...]) -> float:
    """A cell's number: NaN for none, and infinity for what is not a number in one of these units."""
    if "_" not in text:
        try:
            return float(text or "nan")
        except ValueError:
            pass
    number = parse_number(text)
    return math.inf if number is None or number.unit not in units else number.value


def to_dbm(values: Floats, signal: str) -> Floats:
    """Undo the system's mapping to percent: Windows spreads -100 to -50 dBm, NetworkManager -100 to -40.

    iwlist's quality counts dB from -110 dBm.
    """
    if signal == "iwlist":
        return values - 110
    if signal == "windows":
        return values / 2 - 100
    return np.floor(3 * values / 5) - 100 if signal == "networkmanager" else values


def percent_hint() -> str:
    return f"for percentages, give {option('signal', 'windows', 'networkmanager')}"


def why_not(kind: int, options: ReadOptions) -> str:
    """Why a cell of this kind is no reading."""
    if options.signal != "dbm":
        return "is not a percentage from 0 to 100"
    if kind == Kind.NUMBER:
        return f"is not in dBm, which are negative; {percent_hint()}; a filler needs the option unheard"
    return "is not a reading in dBm, such as -61"


def fillers(dbm: Floats, counts: Ints, unheard: int, options: ReadOptions, notes: list[str]) -> list[float]:
    """Which values stand for "not heard" too, given how many cells hold each, and how many plainly say so."""
    if options.unheard is not None or options.signal != "dbm":
        return []
    found = []
    zeros, strong = counts[dbm == 0].sum(), counts[(dbm > _STRONG_DBM) & (dbm < 0)].sum()
    # True zeros are the tip of a tail of strong readings, in a table that has another way to say "not heard".
    if zeros and (zeros >= unheard or zeros > max(1, strong)):
        found.append(0.0)
    elif zeros:
        notes.append(f"readings of 0 dBm kept: {zeros:,}; if 0 means not heard, give {option('unheard', 0)}")
    weak = dbm <= _FILLERS_FROM_DBM
    if weak.any() and not unheard:
        levels, which = np.unique(dbm[weak], return_inverse=True)
        totals = np.bincount(which, counts[weak])
        level, count = float(levels[totals.argmax()]), totals.max()
        # True readings thin out towards a receiver's limit, while a filler stands out from its neighbours.
        if count >= counts.sum() / 100 and 2 * count > counts[np.abs(dbm - level) <= 3].sum():
            found.append(level)
    notes += [
        f"{level:g} read as not heard; if it is a reading, give {option('unheard', 100)}" for level in found
    ]
    return found


def merged(scans: int, names: Sequence[str], rows: Ints, columns: Ints, dbm: Floats) -> Readings:
    """Readings from entries in any order. Of a scan's repeated readings the strongest stays, as in `Scan`."""
    order = np.argsort(rows.astype(np.int64) * len(names) + columns, kind="stable")
    rows, columns, dbm = rows.take(order), columns.take(order), dbm.take(order)
    first = np.ones(len(rows), dtype=bool)
    first[1:] = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
    if not first.all():
        rows, columns, dbm = rows[first], columns[first], np.maximum.reduceat(dbm, np.flatnonzero(first))
    return Readings.from_entries(scans, names, rows, columns, dbm)
