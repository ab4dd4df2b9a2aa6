"""Simulated: a fifth of a floor's access points move or are replaced, and the top-up repairs the model."""

import argparse

import numpy as np
from _common import print_table

import hearabouts as ha
from hearabouts.evaluation import score
from hearabouts.plan import Grid, Plan
from hearabouts.simulation import Building, Office
from hearabouts.survey import Survey, finish_top_up, top_up_options
from hearabouts.survey.costs import cost_s
from hearabouts.survey.tour import between, legs, tour

FLOOR = ("main", "0")
SMALL, LARGE = Office(), Office(72, 24, 12)
CASES = {  # the floor, its access points, how many change, and the first survey's scans at a stop
    "small": (SMALL, 15, 3, 3),
    "large": (LARGE, 40, 8, 3),
    "small-thin": (SMALL, 15, 3, 1),
    "large-thin": (LARGE, 40, 8, 1),
    "large-one": (LARGE, 40, 1, 3),
}
SCANS_A_SQUARE_METRE = 0.9  # unlabelled, after the change; half as many come before it


def error_m(locator, visits):
    """A scan that gets no position counts as placed in the middle of the floor."""
    return score(locator.locate(visits, force=True), visits, visits).distance_m.mean()


def survey_s(plan, scans):
    """The scans, and a short walk through their places."""
    grid = Grid(plan, 1.0)
    metres = between(grid, np.unique(grid.cell_of(scans.xy)))
    return cost_s(len(scans), legs(metres, tour(metres)).sum())


def walk(survey, building, rng):
    while stop := survey.guidance().stop:
        survey.record(building.scan(np.array([stop]), 0, rng, device="another scanner"))


def trial(office, access_points, changed, repeats, seed):
    before, rng = (
        Building(1, access_points=access_points, office=office, seed=seed),
        np.random.default_rng(seed),
    )
    plan, first = Plan.from_geojson(office.plan()), before.survey(repeats=repeats)
    chosen = rng.choice(access_points, changed, replace=False).tolist()
    moved = {n: rng.random(2) * (office.width_m, office.depth_m) for n in chosen[seed % 2 :: 2]}
    after = before.rewired(moved, set(chosen) - set(moved))
    visits, traffic = after.visits(1000, seed=9), int(SCANS_A_SQUARE_METRE * office.width_m * office.depth_m)

    locator = ha.Locator().fit(first, plan=plan)
    errors = [error_m(locator, before.visits(1000, seed=9)), error_m(locator, visits)]
    locator.observe(before.visits(traffic // 2, seed=1)).observe(after.visits(traffic, seed=2))
    errors.append(error_m(locator, visits))
    opened = {change.transmitter for change in locator.changes if change.open}
    stale, sound = {before.transmitters[n] for n in chosen}, set(before.transmitters) & opened
    seconds = 0.0
    if opened:
        survey = Survey(plan, first, **top_up_options(locator, FLOOR))
        walk(survey, after, rng)
        finish_top_up(locator.update(survey.made), FLOOR, survey.made)
        seconds = survey.spent_s
    errors += [
        error_m(locator, visits),
        error_m(ha.Locator().fit(after.survey(repeats=repeats), plan=plan), visits),
    ]
    left = sum(change.open for change in locator.changes)
    return *errors, len(opened & stale), len(sound - stale), left, seconds, survey_s(plan, first)


def row(name, seeds):
    _, access_points, changed, _ = CASES[name]
    results = np.array([trial(*CASES[name], seed) for seed in seeds])
    errors, (flagged, false, left, seconds, full_s) = results[:, :5], results[:, 5:].T
    ratios = errors[:, 3] / errors[:, 0]
    return (
        name,
        f"{flagged.sum():.0f} of {changed * len(seeds)}",
        f"{false.sum():.0f} of {(access_points - changed) * len(seeds)}",
        *(f"{mean:.2f}" for mean in errors.mean(axis=0)),
        f"{ratios.mean() - 1:+.1%} ({ratios.max() - 1:+.0%})",
        f"{np.count_nonzero(ratios <= 1.1)} of {len(seeds)}",
        f"{seconds.mean():,.0f} of {full_s.mean():,.0f}",
        f"{(seconds / full_s).mean():.0%} ({(seconds / full_s).max():.0%})",
        f"{left.sum():.0f}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    header = ["Case", "Flagged", "False flags", "Before (m)", "Changed", "Adapted", "Topped up", "Resurveyed"]
    header += ["Over before (worst)", "Within 10%", "Seconds", "Time (worst)", "Left open"]
    print_table(header, [row(name, seeds) for name in arguments.cases])
