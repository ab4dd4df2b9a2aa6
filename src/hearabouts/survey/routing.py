"""A route of stops that closes the survey's gaps in the least time."""

from dataclasses import dataclass

import numpy as np
import scipy

from hearabouts.arrays import Floats, Ints
from hearabouts.locator.gaps import GAP_WEIGHTS
from hearabouts.plan import Grid
from hearabouts.survey.costs import SCAN_S, cost_s
from hearabouts.survey.tour import improved, legs

__all__ = ["Demand", "plan_route"]

_DETOUR_WEIGHT = 0.2  # later stops share a detour; charging the first for all of it strings them along lines
_MOST_STOPS = 400  # in one plan; a longer survey is planned again when these are done
_WEIGHT_STEPS = GAP_WEIGHTS - np.append(GAP_WEIGHTS[1:], 0)


@dataclass(frozen=True, eq=False)
class Demand:
    """Points that stand for the floor."""

    xy: Floats
    weights: Floats  # sum to 1
    nearest_m: Floats  # (points, 3) to the nearest scans


def plan_route(
    grid: Grid, here: int, candidates: Ints, demand: Demand, *, gap_m: float, budget_s: float
) -> tuple[Ints, Floats]:
    """Stops that bring the mean gap down to ``gap_m`` or use up the budget, and the walk to each.

    The stop that closes most gap for each second, scan and detour together, joins the route again and again.
    """
    reach = scipy.spatial.distance.cdist(demand.xy, grid.xy[candidates]).astype(np.float32)
    nearest, weights = demand.nearest_m.astype(np.float32), demand.weights.astype(np.float32)
    gains, route = _gains(reach, nearest, weights), _GrowingRoute(grid, here, candidates)
    spent_s, shortened_at = 0.0, 1
    while not route.full and (len(route) == 1 or weights @ nearest @ GAP_WEIGHTS > gap_m):
        detour_m = route.detours_m()
        seconds = cost_s(1, detour_m)
        allowed = route.unused & (spent_s + seconds <= budget_s)
        if not allowed.any():
            break
        best = int(np.where(allowed, gains / cost_s(1, _DETOUR_WEIGHT * detour_m), -np.inf).argmax())
        route.add(best)
        closer = np.flatnonzero(reach[:, best] < nearest[:, -1])
        gains -= _gains(reach[closer], nearest[closer], weights[closer])
        nearest[closer] = np.sort(np.column_stack([nearest[closer], reach[closer, best]]), axis=1)[:, :-1]
        gains += _gains(reach[closer], nearest[closer], weights[closer])
        spent_s += float(seconds[best])
        if len(route) >= 1.5 * shortened_at or budget_s - spent_s < 2 * SCAN_S:
            spent_s, shortened_at = float(cost_s(1, route.shorten()[1]).sum()), len(route)
    return route.shorten()


def _gains(reach: Floats, nearest: Floats, weights: Floats) -> Floats:
    """How much a scan at each candidate would lower the weighted gap. ``reach`` is (points, candidates)."""
    # With falling weights, the gap is a sum of the totals of the k nearest, and a new scan lowers the k-th
    # total by however much it is nearer than the k-th nearest.
    falls = weights @ np.maximum(nearest.T[:, :, None] - reach, 0)  # (k, candidates)
    gains: Floats = (_WEIGHT_STEPS[:, None] * falls).sum(axis=0)
    return gains


class _GrowingRoute:
    """Cheapest insertion. Point 0 is the start, and the others are numbered in the order that they joined."""

    def __init__(self, grid: Grid, here: int, candidates: Ints) -> None:
        self.unused = np.ones(len(candidates), dtype=bool)
        self._grid, self._cells = grid, np.append(candidates, here)
        self._columns: list[int] = []  # each point's index in the cells
        self._order: list[int] = []
        # (points, cells): the walk from a point to a cell, and the extra walk to go there next.
        shape = min(len(candidates), _MOST_STOPS) + 1, len(self._cells)
        self._walks, self._detours = np.empty((2, *shape), dtype=np.float32)
        self._insert(0, len(candidates))

    def __len__(self) -> int:
        return len(self._order)

    @property
    def full(self) -> bool:
        return len(self) == len(self._walks)

    def detours_m(self) -> Floats:
        """(candidates,) the least extra walk to take in each."""
        least: Floats = self._detours[: len(self), :-1].min(axis=0)
        return least

    def add(self, candidate: int) -> None:
        self.unused[candidate] = False
        after = int(self._detours[self._order, candidate].argmin())
        self._insert(after + 1, candidate)
        self._measure(after)

    def shorten(self) -> tuple[Ints, Floats]:
        """Improve the order. Gives the stops' cells, and the walk to each."""
        metres = self._walks[: len(self), self._columns].astype(float)
        order = improved(metres, np.array(self._order))
        self._order = order.tolist()
        for position in range(len(self)):
            self._measure(position)
        return self._cells[self._columns][order[1:]], legs(metres, order)

    def _insert(self, position: int, column: int) -> None:
        self._walks[len(self)] = self._grid.distances(self._cells[column])[self._cells]
        self._columns.append(column)
        self._order.insert(position, len(self))
        self._measure(position)

    def _measure(self, position: int) -> None:
        """Renew the detours that leave the route at this position."""
        point = self._order[position]
        self._detours[point] = self._walks[point]
        if position + 1 < len(self):
            following = self._order[position + 1]
            self._detours[point] += self._walks[following] - self._walks[point, self._columns[following]]
