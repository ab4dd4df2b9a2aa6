"""Which scans must be held out together, so that an error measured on them is honest.

Scans from one spot or one walk are far more alike than a later scan will be to any of them.
"""

import numpy as np

from hearabouts.arrays import Ints, factorize, members
from hearabouts.locator.gaps import spacing_m, spot_numbers
from hearabouts.scans import Scans

__all__ = ["FOLDS", "folds", "groups"]

FOLDS = 5
_STRIDE_S = 10  # scans this close in time, at new positions, are a walk
_STRETCH_S = 30  # of a walk, held out together
_SMALLEST_BLOCK_M = 1.0  # on a slow walk the spacing is centimetres, but signals stay alike for longer


def groups(scans: Scans, spacings: float = 2) -> Ints:
    """A number for each of one floor's scans: its track's, else its block's, else its run's in a room.

    A block is ``spacings`` times as wide as the survey's spacing. Tracks count only where there are enough
    of them to hold some out and keep the rest. A survey made while walking, with times but no tracks, is cut
    into stretches instead.
    """
    keys = np.zeros((len(scans), 3), dtype=np.int64)  # the kind of group, and two numbers within the kind
    if (positioned := scans.positioned).any():
        xy = scans.xy[positioned]
        block_m = max(spacings * spacing_m(xy), _SMALLEST_BLOCK_M)
        keys[positioned, 1:] = (xy - xy.min(axis=0)) / block_m + 0.25  # keeps a lattice off the edges
    loose = np.flatnonzero(~positioned)
    rooms, names = factorize(scans.room[loose].tolist())
    for room, rows in enumerate(members(rooms, len(names))):
        keys[loose[rows]] = (1, room, 0)
        keys[loose[rows], 2] = np.arange(len(rows)) * FOLDS // len(rows)
    named = np.flatnonzero((scans.track != "") & positioned)
    for kind, (rows, labels) in enumerate([_stretches(scans), (named, scans.track[named].tolist())], 2):
        tracks, names = factorize(labels)
        if len(names) >= FOLDS:
            keys[rows] = (kind, 0, 0)
            keys[rows, 1] = tracks
    return np.unique(np.ravel_multi_index(tuple(keys.T), keys.max(axis=0) + 1), return_inverse=True)[1]


def _stretches(scans: Scans) -> tuple[Ints, list[object]]:
    """The rows with times, and a label for each one's stretch of walk. None if the surveyor stood still."""
    rows = np.flatnonzero(scans.positioned & ~np.isnan(scans.time))
    rows = rows[np.argsort(scans.time[rows], kind="stable")]
    moved = np.diff(scans.xy[rows], axis=0).any(axis=1) & (np.diff(scans.time[rows]) <= _STRIDE_S)
    # Two devices that each stand still would seem to jump about, but only among a few positions.
    if moved.sum() <= len(rows) / 2 or spot_numbers(scans.xy[rows]).max() + 1 <= len(rows) / 2:
        return rows[:0], []
    return rows, (scans.time[rows] // _STRETCH_S).tolist()


def folds(scans: Scans, seed: int) -> Ints:
    """Each scan's fold, below `FOLDS`. Every floor's groups are dealt out among the folds at random."""
    rng = np.random.default_rng(seed)
    fold = np.zeros(len(scans), dtype=np.intp)
    dealt = 0
    for rows in scans.floors().values():
        group = groups(scans[rows])
        count = int(group.max()) + 1
        fold[rows] = (dealt + rng.permutation(count)[group]) % FOLDS
        dealt += count
    return fold
