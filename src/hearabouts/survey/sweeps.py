"""Strategies that take no notice of what the scans hear: the paper's Gather-All, a lattice, and chance.

Each ends when its round is done. With stopping off it goes on to the cells that have the fewest scans.
"""

from itertools import pairwise

import numpy as np

from hearabouts.arrays import Floats, Ints
from hearabouts.plan import Grid
from hearabouts.survey.strategy import Advice, Options, Situation
from hearabouts.survey.tiles import middle_cells, tiling
from hearabouts.survey.tour import between, legs, tour

__all__ = ["GatherAll", "Lattice", "Random"]

_MOST_TOURED = 1000  # at a time, since a tour's work and memory grow with the square


class GatherAll:
    """Every cell once, on a short tour."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self._grid: Grid | None = None
        self._path: Ints = np.empty(0, dtype=np.intp)  # where the plan starts, then its stops
        self._legs_m: Floats = np.empty(0)

    def advise(self, situation: Situation) -> Advice:
        wanted = self._round(situation)
        if not len(wanted) and not situation.goal.stopping:
            wanted = np.flatnonzero(situation.least_scanned)
        if not len(wanted):
            return situation.follow([], [])
        if not self._plan_holds(situation, wanted):
            self._grid, (self._path, self._legs_m) = situation.grid, self._plan(situation, wanted)
        return situation.follow(self._path[-len(wanted) :], self._legs_m[-len(wanted) :])

    def _plan_holds(self, situation: Situation, wanted: Ints) -> bool:
        return (
            situation.grid is self._grid
            and len(wanted) < len(self._path)
            and situation.here in self._path[-len(wanted) - 1 :][:2]  # at the last stop, or at the next
            and np.array_equal(np.sort(self._path[-len(wanted) :]), wanted)
        )

    def _round(self, situation: Situation) -> Ints:
        """The cells still to scan, ascending."""
        return np.flatnonzero(situation.scannable & (situation.counts == 0))

    def _plan(self, situation: Situation, wanted: Ints) -> tuple[Ints, Floats]:
        """Here and then the wanted cells in order, and the walk to each of those."""
        path, legs_m = np.array([situation.here]), np.empty(0)
        while len(wanted):
            wanted = wanted[np.argsort(situation.grid.distances(path[-1])[wanted], kind="stable")]
            cells, wanted = np.append(path[-1], wanted[:_MOST_TOURED]), wanted[_MOST_TOURED:]
            metres = between(situation.grid, cells)
            order = tour(metres)
            path, legs_m = np.append(path, cells[order[1:]]), np.append(legs_m, legs(metres, order))
        return path, legs_m


class Lattice(GatherAll):
    """The most central cell of each square of side ``spacing_m`` that has no scan yet, on a short tour."""

    def _round(self, situation: Situation) -> Ints:
        grid = situation.grid
        side_m = max(self.options.spacing_m, grid.cell_m)
        tiles, off_centre = tiling((grid.squares + 0.5) * grid.cell_m / side_m)
        cells = np.flatnonzero(situation.scannable & ~np.isin(tiles, tiles[situation.cells]))
        return middle_cells(cells, tiles, off_centre.round(6))  # so that ties break alike in every tile


class Random(GatherAll):
    """Every cell once, in an order that the seed draws."""

    def _plan(self, situation: Situation, wanted: Ints) -> tuple[Ints, Floats]:
        rank = np.random.default_rng(self.options.seed).random(len(situation.grid))
        path = np.append(situation.here, wanted[np.argsort(rank[wanted])])
        return path, np.array([situation.grid.distances(a)[b] for a, b in pairwise(path)])
