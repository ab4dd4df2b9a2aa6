"""Replaying a survey strategy on a densely scanned site.

`walk` runs the strategy and has no test scans to show it. `replay` scores the walk afterwards.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hearabouts.arrays import Floats, Ints, members
from hearabouts.errors import HearaboutsError
from hearabouts.locator import Progress
from hearabouts.plan import Grid, Plan
from hearabouts.plan.values import positive
from hearabouts.scans import Scans, floor_label, floor_path
from hearabouts.survey import Advice, Goal, Options, Situation, Strategy
from hearabouts.survey.costs import cost_s
from hearabouts.survey.floors import floors_named, on_floor, only_floor
from hearabouts.survey.locating import errors_m

__all__ = ["Point", "Replay", "Site", "Walk", "replay", "thinned", "walk"]


class Site:
    """One floor's training scans by cell. With no plan, the floor is their bounding rectangle.

    Only the connected part with the most scanned cells is surveyed.
    """

    def __init__(
        self, train: Scans, plan: Plan | None = None, *, cell_m: float = 1.0, floor: str | None = None
    ) -> None:
        train = train[train.positioned]
        if not len(train):
            raise HearaboutsError("no training scan has x and y, so there is no survey to replay")
        keys = floors_named(train, floor)
        if not keys:
            names = ", ".join(floor_path(key) or "one with no name" for key in train.floors())
            raise HearaboutsError(f"the training scans have no floor {floor!r}; their floors are {names}")
        if plan is not None and plan.level:
            keys = [key for key in keys if key[1] == plan.level and plan.building in ("", key[0])] or keys
        self.key = only_floor(keys)
        self.scans = on_floor(train, self.key)
        if plan is None:
            (x, y), cell_m = self.scans.xy.min(axis=0), positive(cell_m, "the cell size")
            plan = Plan.rectangle(*np.maximum(np.ptp(self.scans.xy, axis=0), cell_m), origin=(x, y))
        elif not plan.contains(self.scans.xy).any():
            raise HearaboutsError("no training scan lies on the plan; check that the two share one frame")
        self.grid = Grid(plan, cell_m)
        self.cells = self.grid.cell_of(self.scans.xy)
        held = np.bincount(self.cells, minlength=len(self.grid))
        part = max(self.grid.parts(), key=lambda part: np.count_nonzero(held[part.cells])).cells
        self.stock: Ints = np.where(np.isin(np.arange(len(held)), part), held, 0)  # scans to draw, by cell
        self.cut_off = int(np.count_nonzero(held - self.stock))  # cells with scans that cannot be reached

    def tests(self, test: Scans) -> Scans:
        """Those of ``test`` that can be scored on this floor."""
        scored = on_floor(test, self.key)
        if not len(scored):
            raise HearaboutsError(f"no test scan has x and y on {floor_label(self.key)}")
        return scored

    def draw(self, seed: int) -> tuple[int, list[Ints]]:
        """The start, and each cell's rows in the order that visits draw them. Only the seed decides."""
        rng = np.random.default_rng(seed)
        start, shuffled = int(rng.choice(np.flatnonzero(self.stock))), rng.permutation(len(self.scans))
        return start, [shuffled[rows] for rows in members(self.cells[shuffled], len(self.grid))]

    def situation(self, rows: Ints, here: int) -> Situation:
        """What a surveyor knows after drawing these rows."""
        cells = self.cells[rows]
        scannable = np.bincount(cells, minlength=len(self.grid)) < self.stock
        scans = self.scans[rows]
        # The table's own list of transmitters, and its facts about them, come from undrawn scans too.
        readings = scans.readings.restrict(scans.readings.heard_transmitters())
        return Situation(self.grid, scannable, here, replace(scans, readings=readings, info={}), cells)


class Point(NamedTuple):
    scans: int
    walked_m: float
    seconds: float
    error_m: float


@dataclass(frozen=True, eq=False)
class Walk:
    """What a strategy did, and its last advice."""

    site: Site
    options: Options
    start: int
    rows: Ints  # of the site's scans, as drawn
    walked_m: Floats  # (scans + 1,) in all, by the number of scans made
    advice: Advice

    def point(self, scans: int, tests: Scans) -> Point:
        """The cost of the first ``scans`` scans, and the mean error on ``tests`` that they give."""
        error_m = errors_m(self.site.situation(self.rows[:scans], self.start), self.options, tests).mean()
        walked_m = float(self.walked_m[scans])
        return Point(scans, walked_m, cost_s(scans, walked_m), float(error_m))


@dataclass(frozen=True, eq=False)
class Replay:
    walk: Walk
    curve: list[Point]

    def to_dict(self) -> dict[str, Any]:
        advice = self.walk.advice
        return {
            **self.curve[-1]._asdict(),
            "predicted_error_m": advice.predicted_error_m,
            "locator": self.walk.options.locator,
            "verdict": advice.verdict,
            "message": advice.message,
            "curve": [point._asdict() for point in self.curve],
        }


def walk(site: Site, strategy: Strategy, goal: Goal, seed: int = 0, progress: Progress | None = None) -> Walk:
    """Follow the strategy until it stops.

    With stopping off and no budget, the limit is as many scans as there are cells to scan: a full survey.
    """
    start, pools = site.draw(seed)
    cells = int(np.count_nonzero(site.stock))
    most = math.inf if goal.stopping or goal.budget_s else cells
    here, walked_m = start, [0.0]
    rows: list[int] = []
    while True:
        known = site.situation(np.array(rows, dtype=np.intp), here)
        situation = replace(known, goal=goal, spent_s=cost_s(len(rows), walked_m[-1]))
        advice = strategy.advise(situation)
        if advice.verdict == "going" and len(rows) >= most:
            message = (
                f"Stopped at {cells:,} scans, as many as a full survey has. A budget sets another limit."
            )
            advice = replace(advice, verdict="budget-spent", message=message, stops=advice.stops[:0])
        if advice.verdict != "going":
            return Walk(site, strategy.options, start, np.array(rows, np.intp), np.array(walked_m), advice)
        here = int(advice.stops[0])
        if not situation.scannable[here]:
            raise RuntimeError(f"the strategy chose cell {here}, which cannot be scanned")
        rows.append(pools[here][situation.counts[here]])
        walked_m.append(walked_m[-1] + float(situation.metres[here]))
        if progress:
            progress(len(rows), max(cells, len(rows)))


def thinned(scans: int, growth: float) -> list[int]:
    """Numbers of scans to score, each about ``growth`` more than the one before. The last is ``scans``."""
    counts = [min(1, scans)]
    while counts[-1] < scans:
        counts.append(min(scans, counts[-1] + max(1, int(counts[-1] * growth))))
    return counts


def replay(
    site: Site,
    test: Scans,
    strategy: Strategy,
    goal: Goal,
    *,
    seed: int = 0,
    growth: float | None = 0.03,
    progress: Progress | None = None,
) -> Replay:
    """Walk, then score. ``growth`` thins the curve and changes nothing else.

    0 scores every scan, and ``None`` only the last. Each point of the curve costs a fit.
    """
    tests = site.tests(test)
    walked = walk(site, strategy, goal, seed, progress)
    curve, counts = [], [len(walked.rows)] if growth is None else thinned(len(walked.rows), growth)
    for count in counts:
        curve.append(walked.point(count, tests))
        if progress:
            progress(len(curve), len(counts))
    return Replay(walked, curve)
