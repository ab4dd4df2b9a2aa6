"""The sites of `survey.py`, and what a strategy costs there to reach an error, over several seeds."""

from dataclasses import dataclass, field
from functools import cache
from itertools import product

import numpy as np
from _common import DATA, site
from joblib import Parallel, delayed

from hearabouts import Plan, read_plan
from hearabouts.evaluation.replay import Site, thinned, walk
from hearabouts.simulation import Building
from hearabouts.survey import STRATEGIES, Goal, make_strategy

FEWER_ROOMS = "office less two rooms"
TRIAL_SEEDS = 4  # on which β and the penalty are chosen, and the slowest runs are made
SLACK = 1.15  # E, as a multiple of the error that scanning every cell gives
GROWTH = 0.05  # between the points of a curve
MOST_TESTS = 720  # scoring is most of the work, so tuji1's test scans are sampled
OFFICE = Building(1, access_points=32)


@cache
def place(name):
    """A site and its test scans."""
    if name.startswith("office"):
        train, test = OFFICE.survey(spacing_m=0.5, repeats=2), OFFICE.visits(500)
        if name == FEWER_ROOMS:
            train, test = (each[~np.isin(each.room, ["north 4", "north 5"])] for each in (train, test))
        return Site(train, Plan.from_geojson(OFFICE.office.plan())), test
    train, test = site(name)
    test = test[np.random.default_rng(0).permutation(len(test))[:MOST_TESTS]]
    return (
        Site(train, read_plan(DATA / "flat/plan.geojson"), cell_m=0.5) if name == "flat" else Site(train)
    ), test


def run(name, strategy, goal, levels, options, seed):
    """The last advice and point, and for each level the first point after which the curve stays within it.

    That point is found from the end backward, so the curve before it is never scored.
    """
    where, tests = place(name)
    walked = walk(where, make_strategy(strategy, seed=seed, **dict(options)), goal, seed)
    point = cache(lambda scans: walked.point(scans, tests))
    reached = [None] * len(levels)
    for number, level in enumerate(levels):
        for scans in reversed(thinned(len(walked.rows), GROWTH)):
            if point(scans).error_m > level:
                break
            reached[number] = point(scans)
    return walked.advice, point(len(walked.rows)), reached


@dataclass(frozen=True)
class Replays:
    """Runs on ``seeds`` seeds, spread over a pool. No run is made twice."""

    sites: list
    seeds: int
    pool: Parallel
    made: dict = field(default_factory=dict)

    def runs(self, name, strategy, goal, levels=(), trial=False, **options):
        """One `run` for each seed or, in a trial, for the first few."""
        seeds = range(min(self.seeds, TRIAL_SEEDS) if trial else self.seeds)
        jobs = [(name, strategy, goal, levels, tuple(options.items()), seed) for seed in seeds]
        if new := [job for job in jobs if job not in self.made]:
            self.made.update(zip(new, self.pool(delayed(run)(*job) for job in new), strict=True))
        return [self.made[job] for job in jobs]

    def whole(self, name, locator="auto"):
        """Median scans, metres, seconds and error of scanning every cell."""
        return np.median(
            [end for _, end, _ in self.runs(name, "gather-all", Goal(), locator=locator)], axis=0
        )

    def level(self, name, locator="auto"):
        return SLACK * self.whole(name, locator)[3]

    def to_error(self, name, strategy, level_m, loosened=1.0, **options):
        """With stopping off, and for as long as gather-all takes: each seed's point, or None."""
        goal = Goal(level_m, self.whole(name, "paper")[2] + 60, stopping=False)  # its time varies by seed
        # One walk serves every level that some section asks of it. Each looser level costs more scoring.
        on_paper = options.get("locator", STRATEGIES[strategy][1]) == "paper"
        multiples = (1.0, 1.3, 1.5) if on_paper else (1.0, 1.3) if strategy == "auto" else (1.0,)
        found = self.runs(name, strategy, goal, tuple(level_m * each for each in multiples), **options)
        return [reached[multiples.index(loosened)] for _, _, reached in found]

    def cost(self, name, strategy, level_m, **options):
        """Median scans, metres and seconds, and how many runs got there. The rest pay for a gather-all."""
        points = self.to_error(name, strategy, level_m, **options)
        charged = [(self.whole(name, "paper") if point is None else point)[:3] for point in points]
        return *np.median(charged, axis=0), sum(point is not None for point in points)

    def best(self, name, strategy, level_m, grid, **options):
        """The quickest setting in the grid, and its cost."""
        settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        costs = [(each, self.cost(name, strategy, level_m, **each, **options)) for each in settings]
        return min(costs, key=lambda pair: pair[1][2])
