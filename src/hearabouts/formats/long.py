"""The long layout: one reading in each row."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hearabouts.arrays import Floats, Ints, factorize
from hearabouts.errors import HearaboutsError
from hearabouts.formats.labels import Labels, read_labels
from hearabouts.formats.layout import LONG_ONLY, Layout
from hearabouts.formats.levels import Kind, classify, fillers, merged, percent_hint, why_not
from hearabouts.formats.numerals import MISSING, parse_number
from hearabouts.scans import Scans, transmitter_name
from hearabouts.scans.scan import Info

__all__ = ["read_long"]


def read_long(layout: Layout) -> Scans:
    """The scans, in order of first appearance. A row with no reading still makes a scan."""
    notes = layout.table.notes
    dbm = _levels(layout)
    column = layout.column("transmitter")
    spellings = ["" if text.lower() in MISSING else transmitter_name(text) for text in column.texts]
    numbers, (_, *names) = factorize(["", *spellings])
    transmitter = (numbers[1:] - 1).astype(np.int32).take(column.codes)  # -1 where a row names none
    heard = ~np.isnan(dbm)
    if (nameless := heard & (transmitter < 0)).any():
        raise column.fault_in(nameless, "names no transmitter, but the row has a reading")

    # A scan's rows mostly follow each other and repeat its labels, which are read once for each such run.
    runs, run = layout.table.runs([index for role, index in layout.roles.items() if role not in LONG_ONLY])
    labels = read_labels(replace(layout, table=runs))
    scan = _scan_numbers(layout, labels, run, transmitter)
    latest = np.maximum.accumulate(scan)  # scans are numbered as they first appear
    firsts = run[np.searchsorted(latest, np.arange(latest[-1] + 1, dtype=latest.dtype))]
    readings = merged(len(firsts), names, scan[heard], transmitter[heard], dbm[heard])
    if repeats := int(heard.sum()) - len(readings.dbm):
        notes.append(f"readings repeated within a scan, of which the strongest counts: {repeats:,}")
    if len(names) > 1 and len(readings) > 2 and readings.counts.mean() < 1.5:
        notes.append("most scans have one reading; rows make one scan only if they share an id or a time")
    columns = {name: values[firsts] for name, values in labels.items()}
    return Scans.build(readings, info=_info(layout, names, transmitter), **columns)


def _levels(layout: Layout) -> Floats:
    """Each row's dBm, NaN for not heard."""
    column, options = layout.column("rssi"), layout.options
    if layout.header("rssi").unit == "%" and options.signal == "dbm":
        raise HearaboutsError(f"column {column.header} is not in dBm; {percent_hint()}")
    kinds, dbm = classify(column.texts, options)
    for index in np.flatnonzero(kinds >= Kind.NUMBER)[:1].tolist():
        raise column.fault(column.texts[index], why_not(kinds[index], options))
    counts = np.bincount(column.codes)
    found = fillers(dbm, counts, int(counts[kinds == Kind.UNHEARD].sum()), options, layout.table.notes)
    return np.where(np.isin(dbm, found), np.nan, dbm)[column.codes]


def _scan_numbers(layout: Layout, labels: Labels, run: Ints, transmitter: Ints) -> Ints:
    """Each row's scan, given its run. Labels that only some rows of an id have are filled in on all."""
    notes, rows = layout.table.notes, int(run[-1]) + 1
    ids = labels.get("id", np.full(rows, "", dtype=object))
    by_id = _groups([ids], rows)
    if rows > 1 and by_id.max() == len(run) - 1 and "id" in layout.roles and layout.header("id").key == "id":
        without = _groups((values for name, values in labels.items() if name != "id"), rows)
        if without.max() < rows - 1 and _groups([without, transmitter], rows).max() == rows - 1:
            notes.append("column id numbers the rows, not the scans, and was not used")
            del labels["id"]
            return without

    identified = ids != ""
    for name, values in labels.items():
        if identified.any() and name not in ("id", "partial"):
            labels[name] = _filled(values, by_id, identified)
    # The readings of one scan can each have their own time, so time separates only rows with no id.
    keys = [
        np.where(identified, np.nan, values) if name == "time" else values for name, values in labels.items()
    ]
    scan = _groups(keys, rows)
    if len(pd.unique(scan[identified])) > len(pd.unique(by_id[identified])):
        notes.append("some ids recur at another place or device; each of those is a scan of its own")
    unmarked = ~identified & np.isnan(labels.get("time", np.nan))
    if unmarked.any():
        notes.append("with no id or time, a new scan starts where a transmitter recurs at the same place")
        return _groups([scan[run], _rounds(scan[run], np.where(unmarked[run], transmitter, -1))], len(run))
    return scan.astype(np.int32).take(run)


def _groups(keys: Iterable[NDArray[Any]], rows: int) -> Ints:
    """A number for each distinct combination of keys, in order of first appearance."""
    groups: Ints = np.zeros(rows, dtype=np.intp)
    for key in keys:
        for values in key.reshape(rows, -1).T:
            codes, distinct = pd.factorize(values, use_na_sentinel=False)
            groups, combinations = pd.factorize(groups * len(distinct) + codes)
            if len(combinations) == rows:
                return groups
    return groups


def _filled(values: NDArray[Any], by_id: Ints, identified: NDArray[np.bool_]) -> NDArray[Any]:
    """Blanks take the value above them in the same id, or else the one below."""
    blank = values == "" if values.dtype == object else np.isnan(values.reshape(len(values), -1)[:, 0])
    if not (blank & identified).any():
        return values
    own = np.arange(len(values))
    given = pd.Series(np.where(blank, np.nan, own)).groupby(by_id)
    donors = given.ffill().fillna(given.bfill()).to_numpy()
    return values[np.where(identified & ~np.isnan(donors), donors, own).astype(np.intp)]


def _rounds(groups: Ints, transmitter: Ints) -> Ints:
    """For each row, how often its group has started over by naming a transmitter again."""
    current = [0] * (int(groups.max()) + 1)
    last_seen: dict[tuple[int, int], int] = {}
    rounds = []
    for pair in zip(groups.tolist(), transmitter.tolist(), strict=True):
        group, number = pair
        current[group] += number >= 0 and last_seen.get(pair) == current[group]
        last_seen[pair] = current[group]
        rounds.append(current[group])
    return np.array(rounds)


def _info(layout: Layout, names: list[str], transmitter: Ints) -> Info:
    """Each transmitter's last SSID and frequency."""
    info: dict[str, dict[str, str | float]] = {}
    for role in ("ssid", "mhz"):
        if role in layout.roles:
            column = layout.column(role)
            facts = [
                unicodedata.normalize("NFC", text) if role == "ssid" else _mhz(text) for text in column.texts
            ]
            given = np.array([bool(fact) for fact in facts])[column.codes] & (transmitter >= 0)
            last = dict(zip(transmitter[given].tolist(), column.codes[given].tolist(), strict=True))
            for number, code in last.items():
                info.setdefault(names[number], {})[role] = facts[code]
    return info


def _mhz(text: str) -> float:
    """A frequency written in GHz, MHz, kHz or Hz, which its size tells apart. 0 for anything else."""
    number = parse_number(text)
    scaled = (round(number.value * factor, 3) for factor in (1e3, 1, 1e-3, 1e-6)) if number else ()
    return next((mhz for mhz in scaled if 700 <= mhz <= 7200), 0.0)
