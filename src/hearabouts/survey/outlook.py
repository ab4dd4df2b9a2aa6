"""A forecast applied to one floor: where error is measured, and the least that a survey could leave."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hearabouts.arrays import Floats, Ints
from hearabouts.locator.gaps import gaps_m, nearest_m
from hearabouts.plan import Grid
from hearabouts.survey.forecast import Forecast

__all__ = ["Layout", "Outlook"]

_GOLDEN_ANGLE = 2.4  # radians; successive multiples spread evenly round a circle
_OFF_CENTRE = 0.38  # the mean distance from a square's centre to a point in it, in sides


class Layout:
    """What follows from the cells that can be scanned, whatever the scans hear.

    :ivar far_m: further than any two cells are apart.
    :ivar visitors: (cells, 2) a typical place to stand in each cell, which is not the very spot of its scan.
    :ivar cells: those over which error is averaged, which lie among the sections.
    :ivar least_gap_m: their mean gap with a scan in every section.
    """

    def __init__(self, grid: Grid, sections: Ints) -> None:
        self.grid, self.sections = grid, sections
        self.far_m = float(np.hypot(*np.ptp(grid.xy, axis=0))) + grid.cell_m
        turns = _GOLDEN_ANGLE * np.arange(len(grid))
        directions = np.column_stack([np.cos(turns), np.sin(turns)])
        self.visitors: Floats = grid.xy + _OFF_CENTRE * grid.cell_m * directions
        nearest = nearest_m(grid.xy, grid.xy[sections], self.far_m)
        self.cells = np.flatnonzero(nearest[:, 0] <= 0.75 * np.median(nearest[sections, 1]))
        self.least_gap_m = float(gaps_m(self.visitors[self.cells], grid.xy[sections], self.far_m).mean())

    def nearest_m(self, xy: Floats) -> Floats:
        """(cells, 3) from each visitor to the nearest of these spots."""
        return nearest_m(self.visitors, xy, self.far_m)


@dataclass(frozen=True, eq=False)
class Outlook:
    layout: Layout
    forecast: Forecast | None
    measured_on: Floats  # the positions of the scans that the forecast came from

    @cached_property
    def hardness(self) -> Floats:
        """(cells,)"""
        xy = self.layout.grid.xy
        return self.forecast.hardness_at(xy) if self.forecast else np.ones(len(xy))

    @property
    def best_m(self) -> float:
        """The error with every section scanned, which is taken as zero until there is a forecast."""
        return self.forecast.error_m(self.layout.least_gap_m) if self.forecast else 0.0

    def hopeless(self, target_m: float, *, sigmas: float) -> bool:
        """Whether even the best error is over the target, by this many standard errors."""
        return self.forecast is not None and self.best_m - sigmas * self.forecast.standard_error_m > target_m
