"""Thinning a grid to one cell in each of some larger squares, the tiles."""

import numpy as np

from hearabouts.arrays import Floats, Ints
from hearabouts.plan import Grid

__all__ = ["middle_cells", "spread_out", "tiling"]


def tiling(at: Floats) -> tuple[Ints, Floats]:
    """For (cells, 2) positions, in tile sides: each one's tile, and its distance from the centre."""
    return np.floor(at).astype(np.int64) @ (1 << 32, 1), np.hypot(*(at % 1 - 0.5).T)


def middle_cells(cells: Ints, tiles: Ints, off_centre: Floats) -> Ints:
    """The most central of ``cells`` in each tile, ascending. The other two hold an entry for every cell."""
    cells = cells[np.argsort(off_centre[cells], kind="stable")]
    return np.sort(cells[np.unique(tiles[cells], return_index=True)[1]])


def spread_out(grid: Grid, cells: Ints, most: int) -> Ints:
    """Some of ``cells``, at most ``most``: the middle one of each tile of the least size that does it."""
    side, kept = 1.0, cells
    while len(kept) > most:
        side *= max((len(kept) / most) ** 0.5, 1.05)
        kept = middle_cells(cells, *tiling((grid.squares + 0.5) / side))
    return kept
