"""Scanning while walking: the surveyor marks each turn, and scans are placed between the marks by time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hearabouts.arrays import Floats
from hearabouts.errors import HearaboutsError, naming
from hearabouts.scans import Scan, Scans

__all__ = ["Mark", "Placed", "checked_marks", "place_between"]

_FASTEST_M_PER_S = 4.0  # a run; beyond it a mark is misplaced

Mark = Sequence[Any] | Floats
"""x, y and time. The time is by the scans' clock, in any form that a scan's may have."""


class Placed(NamedTuple):
    scans: Scans
    left_out: dict[int, str]  # the reason, by row of the scans given


def checked_marks(marks: Sequence[Mark] | Floats) -> Floats:
    """(marks, 3) x, y and Unix seconds."""
    table = np.empty((len(marks), 3))
    if len(marks) < 2:
        raise HearaboutsError("a walk needs at least two marks: where it starts and where it ends")
    for row, mark in enumerate(marks):
        with naming(f"mark {row + 1}"):
            if not isinstance(mark, list | tuple | np.ndarray) or len(mark) != 3:
                raise HearaboutsError("it must be x, y and time")
            scan = Scan({}, x=mark[0], y=mark[1], time=mark[2])
            if scan.x is None or scan.time is None:
                raise HearaboutsError("it needs both a position and a time")
            table[row] = scan.x, scan.y, scan.time
            if row and table[row, 2] <= table[row - 1, 2]:
                raise HearaboutsError("it is not later than the mark before")
    return table


def place_between(scans: Scans, marks: Sequence[Mark] | Floats, name: str = "walk") -> Placed:
    """Give each scan the position of one who went straight and steadily from mark to mark.

    Each leg is a track, ``name-1`` and so on, because its scans share the error of its two marks.
    """
    x, y, time = checked_marks(marks).T
    leg = np.searchsorted(time, scans.time, side="right").clip(1, len(time) - 1)
    hurried = np.hypot(np.diff(x), np.diff(y)) > _FASTEST_M_PER_S * np.diff(time)
    faults = {
        "it has no time": np.isnan(scans.time),
        "it was made before the first mark": scans.time < time[0],
        "it was made after the last mark": scans.time > time[-1],
        "its marks are too far apart for the time between them": hurried[leg - 1],
    }
    reasons = np.select(list(faults.values()), list(faults), "")
    kept = reasons == ""
    if len(scans) and not kept.any():
        raise HearaboutsError(
            f"no scan can be placed on the walk. Scan 1: {reasons[0]}. Marks and scans must share one clock"
        )
    scans = scans[kept]
    placed = replace(
        scans,
        xy=np.column_stack([np.interp(scans.time, time, x), np.interp(scans.time, time, y)]),
        track=np.array([f"{name}-{each}" for each in leg[kept]], dtype=object),
    )
    return Placed(placed, {int(row): str(reasons[row]) for row in np.flatnonzero(~kept)})
