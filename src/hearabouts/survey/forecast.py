"""The error that a survey gives now, and would give with more scans, from its held-out errors.

error(x) = m(x) × (base + slope × gap(x)). A held-out scan lies further from the others than a visitor will,
so its error is taken back along the slope. m is a smooth map of where the floor is easier or harder.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hearabouts.arrays import Floats
from hearabouts.gp import RBF, SparseGP
from hearabouts.locator import Locator

__all__ = ["USUAL_SLOPE", "Forecast"]

USUAL_SLOPE, _SLOPE_DEVIATION = 0.45, 0.08  # metres of error for each metre of gap
_BEYOND = 0.6  # added to the slope past the gaps that were measured
_LEAST_BASE = 0.45  # of the mean held-out error
_INDUCING = 48
_MAP_NOISE = 8.0  # one scan's error says little about its neighbourhood


@dataclass(frozen=True, eq=False)
class Forecast:
    base_m: float
    slope: float
    gap_m: float  # the mean gap of the held-out scans
    standard_error_m: float  # of base_m
    spots: int  # how many it was measured at
    hardness: SparseGP  # m − 1

    @classmethod
    def measure(cls, locator: Locator) -> Self | None:
        """From a locator of one floor, if it had enough places to hold some out."""
        held_out = next((locator.held_out(floor) for floor in locator.floors), None)
        if held_out is None:
            return None
        xy, spot, repeats = np.unique(held_out.xy, axis=0, return_inverse=True, return_counts=True)
        errors, gaps = (np.bincount(spot, each) / repeats for each in (held_out.errors_m, held_out.gaps_m))
        centred, pull = gaps - gaps.mean(), errors.var() / _SLOPE_DEVIATION**2 + 1e-9
        slope = max((centred @ errors + pull * USUAL_SLOPE) / (centred @ centred + pull), USUAL_SLOPE / 4)
        base_m = max(errors.mean() - slope * gaps.mean(), _LEAST_BASE * errors.mean(), 0.01)
        excess = np.minimum(errors / (base_m + slope * gaps), 3)
        sigma_m = np.hypot(errors.std() / len(xy) ** 0.5, _SLOPE_DEVIATION * gaps.mean())
        kernel = RBF(max(float(np.ptp(xy, axis=0).max()) / 6, 1.0))
        inducing = xy[np.random.default_rng(0).permutation(len(xy))[:_INDUCING]]
        hardness = SparseGP.fit(
            kernel, xy, (excess - excess.mean())[:, None], inducing=inducing, noise=_MAP_NOISE
        )
        return cls(float(base_m), float(slope), float(gaps.mean()), float(sigma_m), len(xy), hardness)

    def hardness_at(self, xy: Floats) -> Floats:
        """m at these points, scaled so that it moves error about and adds none."""
        m: Floats = np.maximum(1 + self.hardness.mean(xy)[:, 0], 0.3)
        return m / float(m.mean())

    def error_m(self, gap_m: float) -> float:
        return self.base_m + self.slope * gap_m

    def error_map_m(self, gaps_m: Floats) -> Floats:
        """Beyond the gaps that were measured lies unsurveyed floor, where error grows faster."""
        errors: Floats = self.base_m + self.slope * gaps_m + _BEYOND * np.maximum(gaps_m - self.gap_m, 0)
        return errors

    def gap_for(self, error_m: float) -> float:
        return (error_m - self.base_m) / self.slope
