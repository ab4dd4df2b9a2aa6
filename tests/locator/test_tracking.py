import gc
import json
import math
import weakref
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pytest
from click.testing import CliRunner

from hearabouts import HearaboutsError, Locator, Plan, Scan, Scans, Tracker
from hearabouts.cli import main
from hearabouts.locator.auto.site import Evidence
from hearabouts.locator.tracking import Track, advance
from hearabouts.locator.tracking.latch import FIRM
from hearabouts.locator.tracking.terrain import Terrain
from hearabouts.simulation import Building

BUILDING = Building(2, seed=3)
WEST, EAST = (3.0, 3.0), (27.0, 12.0)


def fitted(*more_features, method="auto"):
    document = BUILDING.office.plan()
    plan = Plan.from_geojson(document | {"features": [*document["features"], *more_features]})
    survey = BUILDING.survey(repeats=2)
    return Locator(method).fit(survey, plan=dict.fromkeys(survey.floors(), plan))


def connector(name, ring):
    geometry = {"type": "Polygon", "coordinates": [ring]}
    return {"type": "Feature", "properties": {"kind": "connector", "name": name}, "geometry": geometry}


@pytest.fixture(scope="module")
def office():
    return fitted()


def visit(*stays, every_s=1.0, seed=0):
    """Each stay is a floor, a position and a number of scans."""
    rng = np.random.default_rng(seed)
    scans = Scans.concat([BUILDING.scan(np.tile(xy, (n, 1)), floor, rng) for floor, xy, n in stays])
    return replace(scans, time=1.8e9 + every_s * np.arange(len(scans)))


def walk():
    tour = BUILDING.office.tour()
    return replace(BUILDING.scan(tour, 0, np.random.default_rng(0)), time=1.25 * np.arange(len(tour)))


def errors_m(fixes, scans):
    return np.hypot(*(np.array([(fix.x, fix.y) for fix in fixes]) - scans.xy).T)


def tracked(locator, scans):
    track = None
    for evidence, time in zip(locator.weigh(scans), scans.time.tolist(), strict=True):
        track, _ = advance(track, evidence, time)
    return track


def test_a_walk_is_followed_more_closely_than_scan_by_scan_and_inside_its_radius(office):
    scans = walk()
    fixes = Tracker(office).follow(scans)
    assert errors_m(fixes, scans).mean() < 0.95 * errors_m(office.locate(scans), scans).mean()
    assert np.mean(errors_m(fixes, scans) <= [fix.radius_m for fix in fixes]) >= 0.9


@pytest.mark.parametrize("method", ["sgp-ri", "knn"])
def test_methods_without_a_posterior_are_smoothed_and_still_follow_a_jump(method):
    locator, scans = fitted(method=method), visit((0, WEST, 60), (1, EAST, 4))
    fixes, alone = Tracker(locator).follow(scans), locator.locate(scans)
    assert np.std([fix.x for fix in fixes[:60]]) < 0.85 * np.std([fix.x for fix in alone[:60]])
    assert (fixes[-1].floor, fixes[-1].room) == ("1", "north 5")


@pytest.mark.parametrize("every_s", [0, 1, 30])
@pytest.mark.parametrize("floor", [0, 1])
def test_a_jump_shows_within_three_scans(office, floor, every_s):
    fix = Tracker(office).follow(visit((0, WEST, 30), (floor, EAST, 3), every_s=every_s))[-1]
    assert (fix.floor, fix.room) == (str(floor), "north 5")
    assert math.dist((fix.x, fix.y), EAST) < fix.radius_m


@pytest.mark.parametrize("every_s", [1, 5, 10])
@pytest.mark.parametrize("label", ["room", "floor"])
def test_field_case_3_alternating_scans_keep_one_name_and_a_real_move_changes_it_once(label, every_s):
    rng = np.random.default_rng(0)
    survey = [
        {"room": "desk", label: name, "rssi": {"A": a + rng.normal(0, 3), "B": b + rng.normal(0, 3)}}
        for name, a, b in (("near A", -55, -70), ("near B", -70, -55))
        for _ in range(30)
    ]
    locator = Locator().fit(Scans.from_records(survey))
    levels = [(-60, -63), (-63, -60)] * (300 // every_s) + [(-80, -45)] * 6
    scans = Scans.from_records(
        {"rssi": {"A": a, "B": b}, "time": n * every_s} for n, (a, b) in enumerate(levels)
    )
    assert len({getattr(fix, label) for fix in locator.locate(scans[:2])}) == 2
    names = [getattr(fix, label) for fix in Tracker(locator).follow(scans)]
    assert set(names[: 60 // every_s]) == {"near A"}
    assert sum(a != b for a, b in pairwise(names)) == 1
    assert set(names[-4:]) == {"near B"}


def test_a_noisy_device_on_a_wall_changes_room_at_most_once_in_ten_minutes(office):
    scans = max(
        (visit((0, (x, y), 600)) for x, y in ((6, 3), (12, 12), (18, 2))),
        key=lambda scans: sum(a.room != b.room for a, b in pairwise(office.locate(scans[:60]))),
    )
    assert sum(a.room != b.room for a, b in pairwise(office.locate(scans))) > 50
    assert sum(a.room != b.room for a, b in pairwise(Tracker(office).follow(scans))) <= 1


def test_a_held_name_is_corrected_once_by_the_scans_pooled_evidence():
    latch, names = FIRM, []
    for odds in [-1, *np.random.default_rng(0).normal(1.5, 1.5, 600)]:
        heard = {"hall": 1 / (1 + math.exp(odds)), "den": 1 / (1 + math.exp(-odds))}
        latch = latch.after(heard, heard, 1)
        names.append(latch.name)
    assert [name for name, _ in groupby(names)] == ["hall", "den"]
    assert names[60] == "den"


def test_probability_goes_round_a_wall_and_none_is_lost(office):
    belief = office.posterior(visit((0, WEST, 1))[0])[0]
    start = np.hypot(*(belief.xy - (5.5, 1.5)).T).argmin()
    moved = Terrain.of(belief.area).ways.spread(np.arange(len(belief.xy)) == start, 1.0)
    assert moved.sum() == pytest.approx(1)
    assert moved[belief.xy[:, 0] > 6].sum() < 0.05  # with no wall it would be a quarter


def test_a_stray_scan_changes_the_floor_only_by_the_stairs():
    locator = fitted(connector("stairs", [[0, 6], [2, 6], [2, 9], [0, 9], [0, 6]]))
    for xy, floor in ((1.0, 7.5), "1"), (EAST, "0"):
        assert Tracker(locator).follow(visit((0, xy, 20), (1, xy, 1), every_s=3))[-1].floor == floor


def test_a_device_arrives_by_the_connector_that_it_left_by():
    def arrival_x(*names):
        """On the upper floor, after a scan that says only which floor it is."""
        boxes = ([[x, 6], [x + 2, 6], [x + 2, 9], [x, 9], [x, 6]] for x in (0, 28))
        locator = fitted(*map(connector, names, boxes))
        track = tracked(locator, visit((0, (29.0, 7.5), 10)))
        evidence = next(locator.weigh(visit((1, (29.0, 7.5), 1))))
        upper = next(belief for belief in evidence.beliefs if belief.floor[1] == "1")
        vague = Evidence(evidence.fix, [replace(upper, probability=Terrain.of(upper.area).prior)])
        fix = advance(track, vague, track.time + 5)[1]
        assert fix.floor == "1"
        return fix.x

    assert arrival_x("stairs", "lift") > 22 > 18 > arrival_x()


def test_a_sure_scan_far_away_on_another_floor_is_followed_at_once(office):
    fix = Tracker(office).follow(visit((0, WEST, 20), (1, EAST, 1), every_s=0))[-1]
    assert (fix.floor, fix.room) == ("1", "north 5")


def test_follow_is_causal_keeps_row_order_and_keeps_devices_apart(office):
    west, east = (
        replace(visit((0, xy, 12)), device=np.full(12, name, dtype=object))
        for name, xy in (("w", WEST), ("e", EAST))
    )
    tracker, order = Tracker(office), np.random.default_rng(0).permutation(24)
    expected = [tracker.step(scan).x for scan in Scans.concat([west, east])]
    shuffled = Tracker(office).follow(Scans.concat([west, east])[order])
    assert [fix.x for fix in shuffled] == pytest.approx(np.array(expected)[order], abs=1e-3)


def test_rows_without_times_are_followed_in_order_and_a_long_gap_starts_afresh(office):
    scans = visit((0, WEST, 8), every_s=2)
    untimed = replace(scans, time=np.full(8, np.nan))
    assert list(Tracker(office).follow(untimed)) == list(Tracker(office).follow(scans))
    apart = visit((0, WEST, 8), every_s=3600)
    assert list(Tracker(office).follow(apart)) == list(office.locate(apart))


def test_a_late_scan_moves_nothing_and_a_silent_device_is_away(office):
    scans, tracker = visit((0, WEST, 5), (0, EAST, 1)), Tracker(office)
    last = [tracker.step(scan) for scan in scans[:5]][-1]
    assert tracker.step(replace(scans[5], time=scans.time[0] - 20)).room == "north 5"
    assert tracker.where("", scans.time[4] + 60) == last
    assert tracker.where("", scans.time[4] + 121).status == tracker.where("other", 0).status == "away"


def test_a_fix_outlasts_two_unknown_scans_with_a_growing_radius(office):
    scans, tracker = visit((0, WEST, 5)), Tracker(office)
    last = [tracker.step(scan) for scan in scans][-1]
    fixes = [tracker.step(Scan({"stranger": -50}, time=scans.time[-1] + n)) for n in (1, 2, 3)]
    assert [(fix.status, fix.x) for fix in fixes] == [("ok", last.x), ("ok", last.x), ("unknown", None)]
    assert last.radius_m < fixes[0].radius_m < fixes[1].radius_m


def test_a_track_survives_new_cells_and_the_old_model_is_freed():
    survey, scans = BUILDING.survey(repeats=2), visit((0, WEST, 21))
    locator = Locator().fit(survey[survey.xy[:, 0] < 20])
    track, old = tracked(locator, scans[:20]), weakref.ref(locator.posterior(scans[0])[0].area)
    locator.update(survey[survey.xy[:, 0] >= 20])
    gc.collect()
    assert old() is None
    evidence = next(locator.weigh(scans[20]))
    assert advance(track, evidence, scans.time[20])[1].radius_m < evidence.fix.radius_m


def test_a_track_whose_floor_is_gone_starts_afresh():
    survey, scans = BUILDING.survey(spacing_m=4, repeats=1), visit((0, WEST, 6), every_s=0)
    tracker = Tracker(Locator().fit(survey))
    assert [tracker.step(scan).building for scan in scans[:5]] == ["main"] * 5
    tracker.locator.fit(replace(survey, building=np.full(len(survey), "renamed", dtype=object)))
    assert tracker.step(scans[5]).building == "renamed"


def test_a_track_is_small_plain_json_and_goes_on_the_same_after_it(office):
    scans = visit((0, WEST, 10), (1, WEST, 2))
    track, evidence = tracked(office, scans[:11]), next(office.weigh(scans[11]))
    text = json.dumps(track.to_dict())
    assert len(text) < 20_000
    assert advance(Track.from_dict(json.loads(text)), evidence, scans.time[11]) == advance(
        track, evidence, scans.time[11]
    )
    for good, bad in (
        ('"packed": "', '"packed": "AAAA'),
        ('"misses"', '"other"'),
        ('"ok"', "7"),
        ('"variance": ', '"variance": -'),
        ('"calm": ', '"calm": NaN, "x": '),
        ('"case": ', '"case": 0, "x": '),
        ('"by_stairs": ', '"by_stairs": 7'),
        ('"origin": [', '"origin": [1e300, '),
        (f'"time": {track.time}', '"time": NaN'),
        (f'"x": {track.fix.x}', '"x": 1e200'),
        (f'"time": {track.time}', '"time": 1e200'),
        (f'"variance": {track.room.variance}', '"variance": 1e200'),
    ):
        with pytest.raises(HearaboutsError, match="not a track"):
            Track.from_dict(json.loads(text.replace(good, bad)))


def test_floors_that_are_known_only_by_their_probability_give_the_same_fixes(office):
    scans = visit((0, WEST, 6), (1, WEST, 6))
    whole = split = None
    for evidence, time in zip(office.weigh(scans), scans.time.tolist(), strict=True):
        own, *others = sorted(evidence.beliefs, key=lambda belief: -belief.probability.sum())
        elsewhere = {belief.floor: float(belief.probability.sum()) for belief in others}
        whole, expected = advance(whole, evidence, time)
        split, fix = advance(split, Evidence(evidence.fix, [own]), time, elsewhere)
        assert (fix.floor, fix.room) == (expected.floor, expected.room)
        assert math.dist((fix.x, fix.y), (expected.x, expected.y)) < 1


def test_locate_track_prints_what_the_tracker_gives(office, tmp_path):
    scans = visit((0, WEST, 10))
    office.save(tmp_path / "site.model")
    scans.to_frame().to_csv(tmp_path / "walk.csv", index=False)
    words = ["locate", str(tmp_path / "site.model"), str(tmp_path / "walk.csv"), "--track"]
    rows = CliRunner().invoke(main, words, catch_exceptions=False).stdout.splitlines()[1:]
    expected = [fix.x for fix in Tracker(office).follow(scans)]
    assert [float(row.split(",")[3]) for row in rows] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    "places",
    [
        [],
        [{"x": 1, "y": 1}],
        [{"room": "hall"}],
        [
            {"x": 1, "y": 1},
            {"x": 9, "y": 1},
            {"room": "hall"},
            {"room": "den"},
            {"floor": "2", "room": "loft"},
        ],
    ],
    ids=len,
)
def test_tiny_and_mixed_surveys_are_tracked_whatever_the_times(places):
    rng = np.random.default_rng(0)
    heard = [{"a": -40 - 12 * n, "b": -90 + 12 * n, "c": -50 - 25 * (n % 2)} for n in range(5)]
    locator = Locator().fit(Scans.from_records(p | {"rssi": r} for p, r in zip(places, heard, strict=False)))
    assert len(Tracker(locator).follow(Scans.from_records([]))) == 0
    track = None
    for time in np.cumsum(rng.choice([0, 0.01, 1, 40, -3, 900], 200)).tolist():
        track, fix = advance(track, next(locator.weigh([*heard, {}][rng.integers(6)])), time)
        json.dumps(fix.to_dict(), allow_nan=False)
        assert fix.status == "unknown" or 0 <= fix.probability <= 1
        assert track is None or Track.from_dict(json.loads(json.dumps(track.to_dict()))) == track
    assert (track is not None) == bool(places)


def test_scans_from_all_over_a_floor_at_one_moment_are_not_dragged_together():
    building = Building(floors=1)
    locator, visits = Locator().fit(building.survey()), building.visits(100)
    visits = replace(visits, time=np.full(len(visits), 1.8e9))
    alone, tracked = (
        np.hypot(*(fixes.to_frame()[["x", "y"]].to_numpy() - visits.xy).T).mean()
        for fixes in (locator.locate(visits, force=True), Tracker(locator, force=True).follow(visits))
    )
    assert tracked < 1.6 * alone
