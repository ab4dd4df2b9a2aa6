"""What a strategy is told, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike

from hearabouts.arrays import Bools, Floats, Ints
from hearabouts.errors import HearaboutsError
from hearabouts.plan import Grid
from hearabouts.plan.values import number, positive
from hearabouts.scans import Scans
from hearabouts.survey.costs import cost_s
from hearabouts.survey.steps import point

__all__ = ["LOCATORS", "READINGS", "Advice", "Goal", "Options", "Situation", "Strategy", "Verdict"]

LOCATORS = ("auto", "paper")
READINGS = ("literal", "margin", "peaks")

Verdict = Literal["going", "reached", "out-of-reach", "budget-spent", "nothing-left"]


@dataclass(frozen=True)
class Goal:
    """A mean error to reach, a time to keep within, or both. The budget holds even with stopping off."""

    target_m: float | None = None
    budget_s: float | None = None
    stopping: bool = True

    def __post_init__(self) -> None:
        for name, what in (("target_m", "the target error"), ("budget_s", "the time budget")):
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = positive(value, what)


@dataclass(frozen=True)
class Options:
    """The strategies' settings, checked, in a form that JSON holds. Each strategy reads those it needs."""

    locator: str = "auto"
    seed: int = 0
    spacing_m: float = 2.0
    """lattice and top-up: between stops."""
    beta: float = 2.0
    """nnc and bayes: β, the weight of the error map's standard deviation in a cell's score."""
    penalty: float = 0.3
    """The paper's classifier: λ, how hard nearby cells' weights are pulled together."""
    reading: str = "margin"
    """nnc: what it means that a route passes only cells that score lower."""
    region: Sequence[Sequence[float]] = ()
    """top-up: positions near which to scan. With none, the whole floor."""

    def __post_init__(self) -> None:
        for name, known in (("locator", LOCATORS), ("reading", READINGS)):
            if (value := getattr(self, name)) not in known:
                raise HearaboutsError(f"there is no {name} {value!r}; choose from {', '.join(known)}")
        for name in ("seed", "beta", "penalty"):
            if (value := number(getattr(self, name), name)) < 0:
                raise HearaboutsError(f"{name} must be zero or more, not {value:g}")
            vars(self)[name] = int(value) if name == "seed" else value
        vars(self)["spacing_m"] = positive(self.spacing_m, "the spacing")
        vars(self)["region"] = [list(point(xy)) for xy in self.region]


def _no_cells() -> Ints:
    return np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Advice:
    """``stops`` is empty unless the verdict is ``going``. What a strategy does not estimate is ``None``."""

    verdict: Verdict
    message: str
    stops: Ints = field(default_factory=_no_cells)  # cells, the next first
    time_left_s: float | None = 0.0
    predicted_error_m: float | None = None
    error_map_m: Floats | None = None  # (cells,)
    poor_cells: Ints = field(default_factory=_no_cells)  # with out-of-reach: where coverage is poor


@dataclass(frozen=True, eq=False)
class Situation:
    """All that a strategy may know."""

    grid: Grid
    scannable: Bools  # (cells,) where a scan may be made now; all can be reached from here
    here: int
    scans: Scans  # oldest first, all with a position, those from before the survey included
    cells: Ints  # (scans,) each scan's cell
    goal: Goal = field(default_factory=Goal)
    spent_s: float = 0.0
    earlier: int = 0  # how many of the scans are from before the survey

    @cached_property
    def metres(self) -> Floats:
        """(cells,) the walk from here."""
        return self.grid.distances(self.here)

    @cached_property
    def counts(self) -> Ints:
        """(cells,) scans so far."""
        return np.bincount(self.cells, minlength=len(self.grid))

    @cached_property
    def sections(self) -> Ints:
        """The cells that the survey is about: those that may be scanned, or have been."""
        return np.flatnonzero(self.scannable | (self.counts > 0))

    @cached_property
    def least_scanned(self) -> Bools:
        """(cells,) those that may be scanned and have the fewest scans."""
        fewest: Bools = self.counts == self.counts.min(where=self.scannable, initial=len(self.cells))
        return self.scannable & fewest

    @property
    def budget_left_s(self) -> float:
        return np.inf if self.goal.budget_s is None else self.goal.budget_s - self.spent_s

    def follow(self, stops: ArrayLike, legs_m: ArrayLike) -> Advice:
        """Advice to scan once at each stop, as far as the budget goes. ``legs_m`` is the walk to each."""
        cells, walks_m = np.asarray(stops), np.array(legs_m, dtype=float)
        if not len(cells):
            return Advice("nothing-left", "There is nowhere left to scan.")
        walks_m[0] *= cells[0] != self.here  # the surveyor may have arrived since the route was planned
        done_s = np.cumsum(cost_s(1, walks_m))
        count = int(np.searchsorted(done_s, self.budget_left_s + 1e-9, side="right"))
        if not count:
            return Advice(
                "budget-spent", f"The budget of {self.goal.budget_s:,.0f} s allows no further stop."
            )
        message = f"{count:,} stop{'s' * (count > 1)} to go."
        return Advice("going", message, cells[:count], float(done_s[count - 1]))


class Strategy(Protocol):
    """It may keep a cache, but its advice must be sound for any situation, as after an undo or a restart."""

    options: Options

    def advise(self, situation: Situation) -> Advice: ...
