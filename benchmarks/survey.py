"""What each survey strategy costs to reach a given error. docs/survey.md defines the measures.

python benchmarks/survey.py [SECTION...] [--seeds N] [--sites NAME...] [--jobs N]
"""

import argparse
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from _common import print_table
from _replays import FEWER_ROOMS, GROWTH, OFFICE, SLACK, TRIAL_SEEDS, Replays, place
from joblib import Parallel, delayed
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from hearabouts.survey import STRATEGIES, Goal, Options, Situation, Survey
from hearabouts.survey.costs import METRE_S, SCAN_S
from hearabouts.survey.locating import errors_m
from hearabouts.survey.strategy import READINGS

SITES = ("tuji1", "tetam", "flat", "office")  # the office is simulated
GUIDED = ("nnc", "bayes")
BETAS, PENALTIES, SPACINGS = (1, 2, 4), (0.1, 1), (1.5, 2, 3, 4)
MARKS_M, MARK_S = (0.5, 0.1), 0.5  # the deviation of a mark's position, on each axis, and of its time


def show(title, results, reference):
    """``results`` maps a strategy to its (setting, cost) at each site. Ratios are of geometric means."""
    rows = [
        [strategy, name, ", ".join(f"{k} {v}" for k, v in setting.items()), *(f"{c:,.0f}" for c in costs)]
        for strategy, by_site in results.items()
        for name, (setting, costs) in by_site.items()
    ]
    print(f"\n## {title}")
    print_table(["Strategy", "Site", "Setting", "Scans", "Metres", "Seconds", "Runs that got there"], rows)
    means = {
        strategy: gmean([costs[:3] for name, (_, costs) in by_site.items() if name != FEWER_ROOMS])
        for strategy, by_site in results.items()
    }
    ratios = [f"{reference} / this: {each}" for each in ("scans", "m", "s")]
    rows = [
        [k, *(f"{c:,.0f}" for c in v), *(f"{r:.2f}" for r in means[reference] / v)] for k, v in means.items()
    ]
    print_table(["Geometric mean", "Scans", "Metres", "Seconds", *ratios], rows)


def whole_row(bench, sites):
    return {
        "gather-all, whole": {name: ({}, (*bench.whole(name, "paper")[:3], bench.seeds)) for name in sites}
    }


def readings(bench):
    """The readings of NNC's rule, on the paper's classifier and the first few seeds."""
    bench = replace(bench, seeds=min(bench.seeds, TRIAL_SEEDS))
    results = {
        reading: {
            n: bench.best(n, "nnc", bench.level(n, "paper"), {"beta": BETAS}, reading=reading)
            for n in bench.sites
        }
        for reading in READINGS
    }
    show("NNC's readings, to 1.15 × the classifier's full-survey error", results, Options().reading)


def paper(bench):
    """The paper's three strategies, all on its classifier at the default penalty."""
    sites = [*bench.sites, FEWER_ROOMS]
    print_table(
        ["Site", "Classifier's error, every cell scanned"],
        [[n, f"{bench.whole(n, 'paper')[3]:.2f} m"] for n in sites],
    )
    grids = {"nnc": {"beta": BETAS}, "bayes": {"beta": BETAS}, "gather-all": {}}
    for loosened in (1.0, 1.5):
        results = {
            s: {n: bench.best(n, s, bench.level(n, "paper"), g, loosened=loosened) for n in sites}
            for s, g in grids.items()
        }
        show(
            f"The paper's claims, at {SLACK * loosened:.3g} × that error",
            results | whole_row(bench, sites),
            "nnc",
        )
    stops(bench, GUIDED, "paper", [1.0], beta=Options().beta)


def tuned(bench, name, strategy):
    betas = sorted(BETAS, key=lambda beta: beta != Options().beta)  # the default wins if none gets there
    setting, _ = bench.best(
        name, strategy, bench.level(name), {"beta": betas, "penalty": PENALTIES}, trial=True
    )
    return setting, bench.cost(name, strategy, bench.level(name), **setting)


def costs(bench):
    """Each strategy on its own locator, to E."""
    print_table(["Site", "E"], [[name, f"{bench.level(name):.2f} m"] for name in bench.sites])
    results = {
        s: {
            n: tuned(bench, n, s) if s in GUIDED else bench.best(n, s, bench.level(n), {})
            for n in bench.sites
        }
        for s in ("auto", *GUIDED, "gather-all")
    }
    show(
        "Cost to E, the paper's strategies on its classifier",
        results | whole_row(bench, bench.sites),
        "auto",
    )


def shared(bench):
    """Every strategy on our locator, to E. The guided ones keep their best β, and run on few seeds."""

    def result(name, strategy):
        grid = {"spacing_m": SPACINGS} if strategy == "lattice" else {}
        grid |= {"beta": [tuned(bench, name, strategy)[0]["beta"]]} if strategy in GUIDED else {}
        locator = {} if STRATEGIES[strategy][1] == "auto" else {"locator": "auto"}  # so that runs are reused
        return bench.best(name, strategy, bench.level(name), grid, trial=strategy in GUIDED, **locator)

    results = {strategy: {name: result(name, strategy) for name in bench.sites} for strategy in STRATEGIES}
    show("Cost to E, all on our locator", results, "auto")


def stops(bench, strategies, locator, multiples, **options):
    rows = []
    for strategy, multiple, name in product(strategies, multiples, bench.sites):
        target_m = multiple * bench.level(name, locator)
        ended = bench.runs(name, strategy, Goal(target_m), **options)
        needed = bench.to_error(name, strategy, bench.level(name, locator), max(multiple, 1.0), **options)
        claims = [
            (end, got)
            for (advice, end, _), got in zip(ended, needed, strict=True)
            if advice.verdict == "reached"
        ]
        counts = [
            len(claims),
            sum(bool(got) and end.seconds <= 1.5 * got.seconds for end, got in claims)
            if multiple >= 1
            else "-",
            sum(end.error_m <= 1.15 * target_m for end, _ in claims),
            sum(advice.verdict == "out-of-reach" for advice, _, _ in ended),
        ]
        medians = np.median(
            [(e.seconds, e.error_m, a.predicted_error_m or np.nan) for a, e, _ in ended], axis=0
        )
        rows.append(
            [strategy, name, f"{target_m:.2f}", *counts, *map(format, medians, (",.0f", ".2f", ".2f"))]
        )
    print(f"\n## Stopping, at {', '.join(map(str, multiples))} × the level, in runs of {bench.seeds}")
    counted = ["Claims success", "within 1.5 × the time needed", "at most 15% over", "Says it cannot"]
    print_table(["Strategy", "Site", "Target", *counted, "Seconds", "True error", "Predicted"], rows)


def stopping(bench):
    """Whether our strategy stops at the right time, and knows when it cannot."""
    stops(bench, ["auto"], "auto", [1.0, 1.3, 0.5])


def stroll(survey, rng, mark_m, stops_ahead=8):
    """Walk through the next stops without standing still, scanning all the way, and mark each turn badly."""
    guidance = survey.guidance()
    cells = [guidance.grid.cell_of(survey.here), *guidance.advice.stops[:stops_ahead]]
    line = np.vstack([guidance.grid.route(a, b).xy for a, b in pairwise(cells)])
    line = line[np.append(True, np.diff(line, axis=0).any(axis=1))]
    steps = np.diff(line, axis=0)
    turns = np.concatenate([[0], 1 + np.flatnonzero(np.diff(steps, axis=0).any(axis=1)), [len(line) - 1]])
    # A mark takes a second, and the last waits for the scan that is under way.
    times = np.append(0, np.cumsum(METRE_S * np.hypot(*steps.T)))[turns] + np.arange(len(turns))
    times[-1] = SCAN_S * np.ceil(times[-1] / SCAN_S)
    heard = np.arange(SCAN_S / 2, times[-1], SCAN_S)
    true_xy = np.column_stack([np.interp(heard, times, axis) for axis in line[turns].T])
    times[1:-1] += rng.normal(0, MARK_S, len(turns) - 2).clip(-0.95, 0.95)
    marks = np.column_stack([line[turns] + rng.normal(0, mark_m, (len(turns), 2)), times])
    survey.walk(replace(OFFICE.scan(true_xy, 0, rng), time=heard), marks)


def seconds_walking(level_m, limit_s, mark_m, seed):
    (where, tests), rng = place("office"), np.random.default_rng(seed)
    start = where.grid.xy[where.draw(seed)[0]]
    goal = {"target_m": level_m, "stopping": False}
    survey = Survey(where.grid.plan, start=start, building="main", floor="0", seed=seed, **goal)
    history = []
    while survey.spent_s < limit_s:
        stroll(survey, rng, mark_m)
        if not history or survey.spent_s >= (1 + GROWTH) * history[-1][0] or survey.spent_s >= limit_s:
            history.append((survey.spent_s, survey.scans))
    reached_s = limit_s
    for spent_s, scans in reversed(history):
        known = Situation(where.grid, where.stock > 0, 0, scans, where.grid.cell_of(scans.xy))
        if errors_m(known, Options(), tests).mean() > level_m:
            break
        reached_s = spent_s
    return reached_s


def walking(bench):
    """Scanning while walking, against standing for each scan, in the simulated office."""
    level_m, limit_s = bench.level("office"), bench.whole("office")[2]
    rows = [["standing", f"{bench.cost('office', 'auto', level_m)[2]:,.0f}", ""]]
    for mark_m in MARKS_M:
        walks = (delayed(seconds_walking)(level_m, limit_s, mark_m, n) for n in range(TRIAL_SEEDS))
        seconds = np.array(bench.pool(walks))
        rows.append(
            [f"walking, marks off by {mark_m} m", f"{np.median(seconds):,.0f}", sum(seconds < limit_s)]
        )
    print_table(["auto (simulated)", "Seconds to E", "Runs that got there"], rows)


SECTIONS = {each.__name__: each for each in (paper, readings, costs, shared, stopping, walking)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"{', '.join(SECTIONS)}; by default all")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--sites", nargs="+", choices=SITES, default=SITES)
    parser.add_argument("--jobs", type=int, default=2, help="processes, each with one thread")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    with threadpool_limits(1), Parallel(arguments.jobs, backend="multiprocessing") as pool:
        bench = Replays(arguments.sites, arguments.seeds, pool)
        for section in arguments.sections or SECTIONS:
            SECTIONS[section](bench)
