"""How far apart surveyed spots are, and how far a point is from them. Error grows about as that gap does."""

import numpy as np
import scipy

from hearabouts.arrays import Floats, Ints

__all__ = ["GAP_WEIGHTS", "gaps_m", "nearest_m", "spacing_m", "spot_numbers"]

GAP_WEIGHTS = np.array([0.5, 0.3, 0.2])
"""Of the distances to the three nearest surveyed spots."""


def spot_numbers(xy: Floats) -> Ints:
    """The same number for equal points, counting from 0."""
    return np.unique(xy @ (1, 1j), return_inverse=True)[1]


def spacing_m(xy: Floats) -> float:
    """The usual distance from a surveyed spot to the next, or 0 if there is only one."""
    spots = np.unique(xy.round(1) @ (1, 1j)).view(float).reshape(-1, 2)
    if len(spots) < 2:
        return 0.0
    return float(np.median(scipy.spatial.KDTree(spots).query(spots[:: 1 + len(spots) // 500], k=2)[0][:, 1]))


def nearest_m(xy: Floats, surveyed: Floats, far_m: float) -> Floats:
    """(points, 3) distances to the nearest surveyed spots. A spot that is lacking is ``far_m`` away."""
    distances: Floats = scipy.spatial.KDTree(surveyed.reshape(-1, 2)).query(xy, k=len(GAP_WEIGHTS))[0]
    return np.where(np.isinf(distances), far_m, distances)


def gaps_m(xy: Floats, surveyed: Floats, far_m: float) -> Floats:
    gaps: Floats = nearest_m(xy, surveyed, far_m) @ GAP_WEIGHTS
    return gaps
