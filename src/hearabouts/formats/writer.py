"""Writing a table as CSV that is safe to open in a spreadsheet."""

import io
import re
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, TextIO

import numpy as np

from hearabouts.arrays import chunks, ranges
from hearabouts.scans import Readings, Scans

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["write_csv", "write_wide"]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
# A sign before one plain word, as in floor "-1" or room "-1.04b", can call no function and reach no program.
_HARMLESS = re.compile(r"[+\-](\d[\w.,]*)?")
_ROW = re.compile(r'((?:[^"\n]++|"[^"]*+")*+)\n')  # a quoted cell may hold line ends
_ROWS_AT_ONCE = 1024


def write_csv(frame: "pd.DataFrame", stream: TextIO) -> None:
    """Write ``frame`` without its index. Text that a spreadsheet would run gets an apostrophe in front."""
    safe = frame.rename(columns=_inert)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_inert).to_numpy())
    safe.to_csv(stream, index=False, lineterminator="\n")


def write_wide(scans: Scans, stream: TextIO) -> None:
    """Write what `write_csv` would of ``scans.to_frame()``, but never hold its many empty cells."""
    labels = replace(scans, readings=scans.readings.restrict([])).to_frame()
    if labels.shape[1] < 2:  # CSV has special forms for rows of one cell or none
        write_csv(scans.to_frame(), stream)
        return
    write_csv(labels[:0].reindex(columns=[*labels.columns, *scans.transmitters]), stream)
    write_csv(labels, text := io.StringIO())
    starts = _ROW.findall(text.getvalue())[1:]
    for part in chunks(len(scans), _ROWS_AT_ONCE):
        ends = _cells(scans.readings.take(np.arange(part.start, part.stop)))
        stream.writelines(f"{start}{end}\n" for start, end in zip(starts[part], ends, strict=True))


def _cells(readings: Readings) -> list[str]:
    """Each scan's cell for every transmitter, with a comma before each. The digits are set among commas."""
    width = len(readings.transmitters)
    commas_before = readings.rows * width + readings.columns + 1
    order = np.argsort(commas_before)
    levels, codes = np.unique(readings.dbm[order], return_inverse=True)
    texts = np.array(levels.astype(str).tolist(), dtype="S")[codes]
    sizes, digits = np.strings.str_len(texts), texts.view(np.uint8)
    digits_before = np.concatenate([[0], np.cumsum(sizes)])
    body = np.full(len(readings) * width + digits_before[-1], ord(","), dtype=np.uint8)
    body[ranges(commas_before[order] + digits_before[:-1], sizes)] = digits[digits != 0]
    ends = np.arange(len(readings) + 1) * width + digits_before[readings.starts]
    return [str(body.data[start:stop], "ascii") for start, stop in pairwise(ends.tolist())]


def _inert(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return f"'{cell}"
    return cell
