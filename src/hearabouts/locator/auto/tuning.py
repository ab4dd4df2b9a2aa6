"""What an area chooses for itself, and the form in which that is stored."""

import json
from dataclasses import asdict, astuple, dataclass, field
from typing import Self

import numpy as np

from hearabouts.arrays import Floats
from hearabouts.locator.auto.evidence import USUAL_WEIGHTS
from hearabouts.locator.auto.ground import Scales
from hearabouts.locator.fix import RADIUS_COVERAGE

__all__ = ["Radius", "Tuning"]

_SPREADS = 1.5  # holds 9 in 10 of a round posterior, and both of two equal peaks
_UNMEASURED_RADIUS_M = 10.0


@dataclass(frozen=True)
class Radius:
    """radius = factor × (the posterior's spread + base) × √max(1, misfit / usual misfit).

    The last term widens it for a scan that is less like the survey than most held-out scans were. It is
    never less than the posterior itself asks for.
    """

    factor: float = 1.0
    base_m: float = _UNMEASURED_RADIUS_M
    usual_misfit: float = 0.2

    @classmethod
    def calibrate(cls, errors_m: Floats, spread_m: Floats, misfit: Floats, groups: int) -> "Radius":
        """The factor holds 9 in 10 held-out errors, plus a standard error for the number of groups."""
        shape = cls(1.0, max(2 * float(errors_m.mean()), 0.1), max(float(np.median(misfit)), 0.05))
        level = min(RADIUS_COVERAGE + (RADIUS_COVERAGE * (1 - RADIUS_COVERAGE) / groups) ** 0.5, 1)
        factor = max(float(np.quantile(errors_m / shape._scale(spread_m, misfit), level)), 0.3)
        return cls(factor, shape.base_m, shape.usual_misfit)

    def __call__(self, spread_m: Floats, misfit: Floats) -> Floats:
        radius: Floats = np.maximum(self.factor * self._scale(spread_m, misfit), _SPREADS * spread_m)
        return radius

    def _scale(self, spread_m: Floats, misfit: Floats) -> Floats:
        scale: Floats = (spread_m + self.base_m) * np.sqrt(np.maximum(misfit / self.usual_misfit, 1))
        return scale


@dataclass(frozen=True)
class Tuning:
    """All that an area chooses for itself. Given this, its model follows from its scans alone."""

    scans: int  # how many it was chosen on; those that came later are all exemplars
    origin: tuple[float, float]
    bin_m: float
    ignored: frozenset[str]  # hotspots and carried devices
    passing: frozenset[str]  # heard too seldom to model
    scales: Scales | None = None
    length: float = 1.0  # of the regression's kernel, as a Sørensen distance
    weights: tuple[float, ...] = tuple(USUAL_WEIGHTS.values())
    worst_misfit: float = 0.64  # a scan less like every exemplar than this fits nowhere
    revisit: float = 0.0  # below this doubt, a scan was made on a surveyed spot
    radius: Radius = field(default_factory=Radius)

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=sorted)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        kinds = {"origin": tuple, "weights": tuple, "ignored": frozenset, "passing": frozenset}
        fields |= {name: kind(fields[name]) for name, kind in kinds.items()}
        fields["scales"] = fields["scales"] and Scales(**fields["scales"])
        fields["radius"] = Radius(**fields["radius"])
        tuning = cls(**fields)
        numbers = tuning.length, tuning.worst_misfit, tuning.revisit, *tuning.weights, *astuple(tuning.radius)
        if len(tuning.weights) != len(USUAL_WEIGHTS) or not all(0 <= number < 1e9 for number in numbers):
            raise ValueError("a floor's tuning is out of range")
        return tuning
