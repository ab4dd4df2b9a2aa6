"""A floor as cells, and walks between them."""

from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy
import shapely
from numpy.typing import ArrayLike

from hearabouts.arrays import Floats, Ints, members
from hearabouts.errors import HearaboutsError
from hearabouts.plan.cells import choose_cells, graph_of, trail
from hearabouts.plan.pieces import cut, square_keys
from hearabouts.plan.plan import Plan
from hearabouts.plan.shapes import Shapes
from hearabouts.plan.values import positive

__all__ = ["Grid", "Part", "Route"]

_CANDIDATES = 9  # the nearest cells that are tried for a clear line to a position


class Route(NamedTuple):
    cells: Ints  # from the start to the goal, both included
    xy: Floats  # (points, 2) a line through those cells that meets no wall
    length_m: float  # one cell's side for each step, as in `Grid.distances`


class Part(NamedTuple):
    """Cells that can all be reached from each other, and from no others."""

    cells: Ints
    area_m2: float
    rooms: tuple[str, ...]


class Grid:
    """The walkable cells of a plan, numbered by row and then column from its lower-left corner.

    A square that a wall divides has a cell on each side. Give ``origin`` to align the squares to another
    point, as when a plan grows and its cells must stay where they are.

    :ivar xy: (cells, 2) where to stand: the square's centre, unless a wall is in the way.
    :ivar squares: (cells, 2) column and row.
    :ivar rooms: each cell's room, or ``""``.
    :ivar graph: (cells, cells) sparse and symmetric, with ``cell_m`` for each step to a neighbouring square.
    :ivar open: false for the cells that `without` shut.
    """

    def __init__(self, plan: Plan, cell_m: float = 1.0, *, origin: ArrayLike | None = None) -> None:
        self.plan = plan
        self.cell_m = positive(cell_m, "the cell size")
        self.origin = np.array(plan.bounds[:2] if origin is None else origin, dtype=float)
        pieces = cut(plan.walkable, self.origin, self.cell_m)
        spots = self.origin + pieces.spots * self.cell_m
        rooms = plan.room_at(spots)
        kept, nearest = choose_cells(pieces, rooms)
        numbers = np.cumsum(kept) - 1

        self.xy, self.squares, self.rooms = spots[kept], pieces.squares[kept], rooms[kept]
        self.open = np.ones(len(self), dtype=bool)
        self._links = numbers[pieces.links[kept[pieces.links].all(axis=1)]]
        self.graph = graph_of(self._links, len(self), self.cell_m)
        region = pieces.region[kept]
        self._areas_m2 = (pieces.region_areas_m2 / np.bincount(region))[region]
        self._region, self._whole = region, pieces.whole[kept]
        keys = square_keys(self.squares)
        self._by_square = np.lexsort((~pieces.central[kept], keys))  # each square's central cell first
        self._keys = keys[self._by_square]
        # Only the pieces along walls keep their shapes, which is where the memory would go.
        self._shapes: Shapes = np.where(self._whole, np.array(None), pieces.shapes[kept])
        self._fringe = shapely.STRtree(pieces.shapes[~pieces.whole])
        self._fringe_cells = numbers[nearest[~pieces.whole]]

    def __len__(self) -> int:
        return len(self.xy)

    def cell_of(self, xy: ArrayLike) -> Ints:
        """For each of (..., 2) positions, the nearest cell on its side of the walls, whether open or not.

        A position off the walkable area counts as the nearest one on it.
        """
        given = np.asarray(xy, dtype=float)
        if not np.isfinite(given).all():
            raise HearaboutsError("a position that is missing or infinite has no cell")
        points = self.plan.nearest_inside(given.reshape(-1, 2))
        wanted = square_keys(np.floor((points - self.origin) / self.cell_m).astype(np.int64))
        cells = self._by_square[np.searchsorted(self._keys, wanted).clip(max=len(self) - 1)]
        at_home = square_keys(self.squares[cells]) == wanted
        edge = ~(at_home & self._whole[cells])
        if edge.any():
            cells[edge] = self._cells_in_sight(points[edge], np.where(at_home, cells, -1)[edge])
        return np.reshape(cells, given.shape[:-1])

    def distances(self, from_cells: ArrayLike) -> Floats:
        """(..., cells) metres from each given cell to every cell, which are infinite if there is no way."""
        sources = self._checked(from_cells)
        metres = np.full((*sources.shape, len(self)), np.inf)
        for row, source in zip(metres.reshape(-1, len(self)), sources.flat, strict=True):
            # All steps are equally long, so a breadth-first search does, in a third of Dijkstra's time.
            order, previous = scipy.sparse.csgraph.breadth_first_order(self.graph, source)
            found = 1 + np.bincount(previous[order[1:]], minlength=len(self))[order].cumsum()
            ends = [1]  # of each ring in ``order``: a ring ends with the last cell that the one before found
            while ends[-1] < len(order):
                ends.append(found.item(ends[-1] - 1))
            row[source] = 0
            row[order[1:]] = np.full(len(ends) - 1, self.cell_m).cumsum().repeat(np.diff(ends))
        return metres

    def route(self, a: int, b: int) -> Route:
        """A shortest walk from cell ``a`` to cell ``b``. Given the choice, it goes straight on."""
        self._checked([a, b])
        metres = self.distances(b)
        if np.isinf(metres[a]):
            raise HearaboutsError(
                "there is no way from ({:.1f}, {:.1f}) to ({:.1f}, {:.1f})".format(*self.xy[a], *self.xy[b])
            )
        cells, heading = [a], np.zeros(2)
        while (here := cells[-1]) != b:
            beside = self.graph.indices[self.graph.indptr[here] : self.graph.indptr[here + 1]]
            closer = beside[metres[beside] < metres[here] - self.cell_m / 2]
            cells.append(closer[np.argmax((self.squares[closer] - self.squares[here]) @ heading)])
            heading = self.squares[cells[-1]] - self.squares[here]
        return Route(np.array(cells, dtype=np.intp), self.line_through(cells), (len(cells) - 1) * self.cell_m)

    def line_through(self, cells: ArrayLike) -> Floats:
        """(points, 2) a line through cells that `graph` links in turn. It bends round door frames."""
        chain = self._checked(cells)
        xy: Floats = self.xy[chain]
        for step in np.flatnonzero(self.plan.blocked(xy[:-1], xy[1:]))[::-1]:
            xy = np.insert(xy, step + 1, self._turns(*chain[step : step + 2]), axis=0)
        return xy

    def without(self, cells: ArrayLike) -> Self:
        """The same cells under the same numbers, but with no way into or through these."""
        grid = copy(self)
        grid.open = self.open.copy()
        grid.open[self._checked(cells)] = False
        grid.graph = graph_of(self._links[grid.open[self._links].all(axis=1)], len(self), self.cell_m)
        return grid

    def parts(self) -> list[Part]:
        """The connected parts of the open cells, largest first."""
        count, labels = scipy.sparse.csgraph.connected_components(self.graph, directed=False)
        parts = [
            Part(cells, float(self._areas_m2[cells].sum()), tuple(sorted(set(self.rooms[cells]) - {""})))
            for cells in members(labels, count)
            if self.open[cells[0]]
        ]
        return sorted(parts, key=lambda part: -part.area_m2)

    def unreachable(self, start: int | None = None) -> list[Part]:
        """The parts that cannot be reached from cell ``start``, or by default from the largest part."""
        if start is None:
            return self.parts()[1:]
        cell = self._checked(start)
        return [part for part in self.parts() if cell not in part.cells]

    @cached_property
    def _tree(self) -> "scipy.spatial.KDTree":
        return scipy.spatial.KDTree(self.xy)

    def _checked(self, cells: ArrayLike) -> Ints:
        numbers = np.asarray(cells)
        if numbers.size and (
            numbers.dtype.kind not in "iu" or numbers.min() < 0 or numbers.max() >= len(self)
        ):
            raise HearaboutsError(f"a cell is a whole number from 0 to {len(self) - 1:,}")
        return numbers.astype(np.intp)

    def _cells_in_sight(self, points: Floats, home: Ints) -> Ints:
        """For points near walls: the cell of their own square (-1 for none), or else the nearest in sight."""
        spots = shapely.points((points - self.origin) / self.cell_m)
        # A cell seen through a crack that no one can pass is on the other side of the wall.
        within, piece = self._fringe.query(spots, "intersects")
        region = np.full(len(points), -1)
        region[within] = self._region[self._fringe_cells[piece]]
        cells, left = home, np.arange(len(points))
        for rank in range(min(_CANDIDATES, len(self)) + 1):
            if rank:
                cells[left] = self._tree.query(points[left], [rank])[1][:, 0]
            tried = cells[left]
            apart = (tried < 0) | ((region[left] >= 0) & (region[left] != self._region[tried]))
            left = left[apart | self.plan.blocked(points[left], self.xy[tried])]
            if not len(left):
                return cells
        cells[left] = self._fringe_cells[self._fringe.nearest(spots[left])]  # a nook with no cell in sight
        return cells

    def _turns(self, a: int, b: int) -> Floats:
        """Where to turn between two linked cells that cannot see each other: at corners of their pieces."""
        corners = self.origin + shapely.get_coordinates(self._shapes[[a, b]]) * self.cell_m
        points = np.vstack([self.xy[[a, b]], np.unique(corners, axis=0)])
        first, second = np.triu_indices(len(points), 1)
        seen = ~self.plan.blocked(points[first], points[second])
        first, second = first[seen], second[seen]
        lengths = np.linalg.norm(points[first] - points[second], axis=1)
        graph = scipy.sparse.csr_array((lengths, (first, second)), shape=(len(points),) * 2)
        _, previous = scipy.sparse.csgraph.dijkstra(
            graph, directed=False, indices=1, return_predecessors=True
        )
        turns: Floats = points[trail(previous, 0)[1:-1]]
        return turns
