"""Learning over time, from other phones, and where there is nothing to learn, for docs/drift.md."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
from _common import best_seconds, print_table, site
from _peers import Peers

import hearabouts as ha
from hearabouts.evaluation import score
from hearabouts.evaluation.drift import drift, stripped
from hearabouts.simulation import Building


def error_m(locator, test):
    return score(locator.locate(test, force=True), test, locator.scans).figures()["error_3d_m"]


def before_and_after(survey, traffic, test):
    locator = ha.Locator().fit(survey)
    return error_m(locator, test), error_m(locator.observe(stripped(traffic)), test)


def library():
    runs = [drift(*site("library"), learn).to_dict() for learn in ("none", "unlabelled", "labelled")]
    frozen = np.array([period["mean_error_m"] for period in runs[0]["periods"]])
    rows = [
        [
            f"`{run['learn']}`",
            f"{run['mean_error_m']:.3f}",
            f"{run['mean_error_m'] / runs[0]['mean_error_m']:.3f}",
            f"{max([period['mean_error_m'] for period in run['periods']] / frozen):.3f}",
            f"{run['floor_hit_rate']:.1%}",
            f"{run['unknown_rate']:.1%}",
        ]
        for run in runs
    ]
    print_table(["Learning", "Mean error, m", "Of `none`", "Worst month", "Floor right", "Unknown"], rows)


def phones():
    train, test = site("tuji1")
    pairs = []
    for surveyor, user in permutations(sorted(set(train.device)), 2):
        survey, unseen = train[train.device == surveyor], test[test.device == user]
        ours = before_and_after(survey, train[train.device == user], unseen)
        pairs.append((Peers(survey, unseen).best_knn_m(), *ours))
    knn, plain, calibrated = np.transpose(pairs)
    means = [f"{each.mean():.2f} m" for each in (knn, plain, calibrated)]
    print_table(
        ["Best kNN", "Uncalibrated", "Calibrated", "Of kNN's", "Worst pair, of uncalibrated"],
        [[*means, f"{calibrated.mean() / knn.mean():.3f}", f"{max(calibrated / plain):.3f}"]],
    )


def offsets():
    train = site("tuji1")[0]
    one, building = train[train.device == "phone2"], Building(seed=5)
    rows = []
    for offset_db in (-8, 8):
        shifted = replace(
            one[1::2], readings=replace(one[1::2].readings, dbm=one[1::2].readings.dbm + offset_db)
        )
        found = [
            next(iter(ha.Locator().fit(survey).observe(stripped(scans)).calibrations.values())).offset_db
            for survey, scans in (
                (building.survey(), building.visits(100, offset_db=offset_db)),
                (one[::2], shifted),
            )
        ]
        rows.append([f"{offset_db:+} dB", *(f"{each:+.1f} dB" for each in found)])
    print_table(["Offset added", "Found, simulated building", "Found, tuji1's phone2"], rows)


def unchanged():
    """Sites and splits with no known change, where learning should do no harm."""
    (tuji, tuji_test), (flat, flat_test), (tetam, walks) = map(site, ("tuji1", "flat", "tetam"))
    (tampere, crowd), (uji, uji_test) = site("tampere"), site("uji")
    first = uji[uji.building == "0"]
    surveyors = np.isin(uji.device, sorted(set(uji.device))[::2])
    building = Building(seed=5)
    cases = {
        "tuji1, a tenth surveyed": (tuji[::10], tuji[np.arange(len(tuji)) % 10 > 0], tuji_test),
        "flat, half surveyed": (flat[: len(flat) // 2], flat[len(flat) // 2 :], flat_test),
        "tetam, an eighth surveyed": (tetam[::8], tetam[1::2], walks),
        "tampere, half of its test scans as traffic": (tampere, crowd[::2], crowd[1::2]),
        "uji's first building, its second phone as traffic": (
            first[first.device == "phone13"],
            first[first.device != "phone13"],
            uji_test[uji_test.building == "0"],
        ),
        "uji, surveyed by every other phone": (uji[surveyors], uji[~surveyors], uji_test),
        "Simulated": (building.survey(), building.visits(1000, seed=1), building.visits(500)),
    }
    errors = {name: before_and_after(*case) for name, case in cases.items()}
    rows = [[name, f"{a:.2f}", f"{b:.2f}", f"{b / a:.3f}"] for name, (a, b) in errors.items()]
    print_table(["Site", "3D error before, m", "After", "Ratio"], rows)


def half_surveyed():
    """One side of a floor is surveyed, and devices roam the other side, or all of it."""
    sites = {name: [site(name)] for name in ("flat", "tetam", "tuji1")}
    for count in (6, 10, 15):
        buildings = [Building(1, access_points=count, seed=seed) for seed in range(5)]
        sites[f"Simulated, {count} transmitters"] = [
            (b.visits(1500), b.visits(400, seed=3)) for b in buildings
        ]
    rows = []
    for name, floors in sites.items():
        ratios, blamed = [], 0
        for (scans, test), axis, lower, every in product(floors, (0, 1), (True, False), (1, 2)):
            middle = np.median(scans.xy[:, axis])
            side, inside = ((each.xy[:, axis] < middle) == lower for each in (scans, test))
            surveyed = side & (np.arange(len(scans)) % every == 0)
            locator = ha.Locator().fit(scans[surveyed])
            before = np.array([error_m(locator, part) for part in (test, test[inside])])
            locator.observe(stripped(scans[~surveyed]))
            ratios.append([error_m(locator, part) for part in (test, test[inside])] / before)
            blamed += any(change.state in ("ignored", "learned") for change in locator.changes)
        figures = [f"{each.mean():.3f} ({each.max():.3f})" for each in np.transpose(ratios)]
        rows.append([name, f"{blamed} of {len(ratios)}", *figures])
    print_table(["Half surveyed", "Trials that blame a transmitter", "Whole floor", "Surveyed half"], rows)


def speed():
    building, rows = Building(floors=1, access_points=30), []
    survey = building.survey()
    for count in (400, 4000, 40_000):
        traffic, locator = stripped(building.visits(count)), ha.Locator().fit(survey)
        seconds = [
            best_seconds(lambda job=job, scans=traffic: job(scans), 1)
            for job in (locator.locate, locator.observe)
        ]
        rows.append([f"{count:,}", *(f"{each:.2f} s" for each in seconds)])
    print_table(["Simulated scans", "Locating them", "Learning from them"], rows)


if __name__ == "__main__":
    for part in (library, phones, offsets, unchanged, half_surveyed, speed):
        part()
