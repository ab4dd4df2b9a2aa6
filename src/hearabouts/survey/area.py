"""Where a survey may go: its plan or, with none, what lies near its scans, less what the surveyor barred."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hearabouts.arrays import Bools, Floats
from hearabouts.errors import HearaboutsError
from hearabouts.plan import Grid, Plan
from hearabouts.survey.steps import Point, Step, point

__all__ = ["Area"]

_MARGIN_M = 3.0  # how far a position may miss the plan; with no plan, how far the floor reaches beyond a scan


class Area:
    def __init__(self, plan: Plan | None, cell_m: float) -> None:
        self._plan, self._cell_m = plan, cell_m
        self._whole = None if plan is None else Grid(plan, cell_m)
        self._open: tuple[Grid, bytes, Grid] | None = None  # the last whole grid, what was shut, and the rest

    @property
    def corner(self) -> Point:
        """Somewhere to start when nothing says where."""
        return (0.0, 0.0) if self._whole is None else point(self._whole.xy[self._whole.parts()[0].cells[0]])

    def standing(self, at: ArrayLike, scanned: Floats) -> Point:
        """A position that the surveyor gave. A finger may miss the floor a little, but not by much."""
        xy = point(at)
        if self._plan is None:
            self._around(xy, scanned)  # refuses a position so far off that no floor could be grown to it
            return xy
        inside = point(self._plan.nearest_inside(xy))
        if (off_m := float(np.hypot(*np.subtract(inside, xy)))) > _MARGIN_M:
            raise HearaboutsError(f"({xy[0]:g}, {xy[1]:g}) is {off_m:,.1f} m from the plan's walkable area")
        return inside

    def seen_from(self, xy: Point, scanned: Floats, steps: Sequence[Step]) -> tuple[Grid, Bools, int]:
        """The grid with its shut cells closed, the cells that may be scanned, and the cell of ``xy``."""
        whole = self._whole or Grid(self._around(xy, scanned), self._cell_m, origin=(0, 0))
        here = int(whole.cell_of(xy))
        skipped, shut = _barred(whole, steps)
        skipped[here] |= shut[here]  # the way out of where one stands stays open
        shut[here] = False
        # The same object while nothing more is shut, so that a strategy can tell that its route holds.
        if self._open is None or self._open[:2] != (whole, shut.tobytes()):
            self._open = whole, shut.tobytes(), whole.without(np.flatnonzero(shut))
        grid = self._open[2]
        return grid, np.isfinite(grid.distances(here)) & ~skipped, here

    def _around(self, xy: Point, scanned: Floats) -> Plan:
        return Plan.around(np.vstack([scanned, xy]), max(_MARGIN_M, 2 * self._cell_m))


def _barred(grid: Grid, steps: Sequence[Step]) -> tuple[Bools, Bools]:
    """Which cells are skipped, and which are shut. Standing in a shut cell later shows that it is open."""
    skipped, shut = np.zeros((2, len(grid)), dtype=bool)
    xy = np.reshape([step.xy for step in steps], (-1, 2))
    cells = grid.cell_of(xy)
    # A floor with no plan shrinks on undo, and a stop that is now off it must not bar the nearest cell.
    on_floor = grid.plan.contains(xy)
    for step, cell, counts in zip(steps, cells, on_floor, strict=True):
        if step.moves:
            shut[cell] = False
        elif step.kind == "skip":
            skipped[cell] |= counts
        else:
            shut[cell] |= counts
            shut |= np.hypot(*(grid.xy - step.xy).T) < step.radius_m
    return skipped, shut
