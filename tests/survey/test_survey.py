import json

import numpy as np
import pytest
from PIL import Image

from hearabouts import HearaboutsError, Locator, Plan, Scans, Survey, read_plan
from hearabouts.survey import STRATEGIES, place_between

every_strategy = pytest.mark.parametrize("name", STRATEGIES)


def follow(survey, hear, steps):
    for _ in range(steps):
        if (stop := survey.guidance().stop) is not None:
            survey.record(hear(stop))


def restarted(survey, scans):
    return Survey.resume(json.loads(json.dumps(survey.state())), survey.plan, scans)


@every_strategy
def test_routes_join_here_to_the_stop_and_cross_no_wall(plan, hear, name):
    survey = Survey(plan, strategy=name, start=(4.2, 1.1), target_m=0.5, stopping=False)
    for _ in range(12):
        guidance = survey.guidance()
        assert (tuple(guidance.route[0]), tuple(guidance.route[-1])) == (survey.here, guidance.stop)
        assert not plan.blocked(guidance.route[:-1], guidance.route[1:]).any()
        assert json.loads(json.dumps(guidance.to_dict(), allow_nan=False))["verdict"] == "going"
        survey.record(hear(guidance.stop))


def test_time_left_is_what_the_rest_costs(plan, hear):
    survey = Survey(plan, strategy="lattice", start=(0.5, 0.5))
    promised_s = survey.guidance().advice.time_left_s
    follow(survey, hear, 99)
    assert survey.spent_s == promised_s
    with pytest.raises(HearaboutsError, match="no next stop"):
        survey.skip()
    survey.aim(stopping=False)
    assert survey.guidance().stop


@pytest.mark.parametrize("name", ["auto", "lattice"])
def test_arriving_at_the_stop_keeps_the_route_and_charges_the_walk_once(plan, hear, name):
    told, untold = (Survey(plan, strategy=name, start=(4.5, 1.5), budget_s=90) for _ in range(2))
    while stop := (guidance := untold.guidance()).stop:
        told.guidance()
        told.move(stop)
        arrived = told.guidance().advice
        assert arrived.stops.tolist() == guidance.advice.stops.tolist()
        assert told.spent_s + arrived.time_left_s == untold.spent_s + guidance.advice.time_left_s
        told.record(scan := hear(stop))
        untold.record(scan)


def test_recorded_scans_are_labelled_and_kept_once(plan, hear):
    survey = Survey(plan, strategy="lattice", building="main", floor=2)
    batch = [hear((8, 8), id="a"), hear((8, 8)), hear((8, 8), id="a")]
    scans = survey.record(batch, at=(8, 8), seconds=30)
    assert {(s.building, s.floor, s.x, s.y, s.room) for s in scans} == {("main", "2", 8, 8, "north 2")}
    assert len(set(scans.id) - {""}) == 2
    assert not len(survey.record(batch[0]))
    assert (len(survey.steps), survey.here, survey.spent_s) == (1, (8, 8), 30)


def test_a_skipped_cell_is_crossed_and_a_blocked_one_is_not():
    survey = Survey(Plan.rectangle(6, 1), strategy="gather-all", start=(0.5, 0.5))
    survey.skip()
    survey.skip()
    assert survey.guidance().route[:, 0].tolist() == [0.5, 1.5, 2.5]
    survey.block()
    assert survey.guidance().advice.verdict == "nothing-left"
    assert [part.cells.tolist() for part in survey.guidance().unreachable] == [[3, 4, 5]]
    survey.move((5.5, 0.5))
    assert survey.guidance().advice.stops.tolist() == [5, 4, 3]
    survey.move((2.5, 0.5))
    assert not survey.guidance().unreachable


@every_strategy
def test_every_kind_of_step_is_undone_and_resumed(plan, hear, name):
    survey = Survey(plan, strategy=name, target_m=0.5, start=(1, 4), stopping=False)
    follow(survey, hear, 4)
    before = survey.state(), survey.scans.id.tolist()
    survey.skip()
    survey.block()
    survey.move((10, 4))
    survey.walk([hear((9, 4), time=101)], [(10, 4, 100), (8, 4, 102)])
    follow(survey, hear, 1)
    again = restarted(survey, survey.scans)
    assert again.state() == survey.state()
    assert again.guidance().grid.open.tolist() == survey.guidance().grid.open.tolist()
    assert [len(again.undo()) for _ in range(5)] == [1, 1, 0, 0, 0]
    assert (again.state() | {"undone": []}, again.scans.id.tolist()) == before
    assert again.guidance().grid.open.all()


@pytest.mark.parametrize("later", [0, 5], ids=["at once", "five points later"])
def test_field_case_6_a_mistaken_point_is_undone(plan, building, hear, later):
    drawn = plan.to_geojson()
    survey, live, good = Survey(plan, strategy="lattice"), Locator(), []
    for number in range(21):
        if number == 20 - later:
            live.update(survey.record(hear((11, 8)), at=(0.5, 0.5)))
        else:
            good.append(survey.record(hear(survey.guidance().stop)))
            live.update(good[-1])
    stored = survey.scans
    live.remove(survey.undo(-1 - later))
    survey = restarted(survey, stored)  # even a store that has not yet forgotten the scan

    def positions(locator):
        return np.array([(fix.x, fix.y) for fix in locator.locate(building.visits(30), force=True)])

    expected = positions(Locator().fit(Scans.concat(good)))
    assert positions(Locator().fit(survey.scans)) == pytest.approx(expected)
    assert positions(Locator().fit(live.scans)) == pytest.approx(expected)
    assert survey.plan.to_geojson() == drawn


def test_field_case_16_no_stop_lies_in_unknown_space(tmp_path):
    pixels = np.full((60, 100), 205, dtype=np.uint8)
    pixels[19:51, 19:81] = 0
    pixels[20:50, 20:80] = 254
    pixels[19, 30:60] = 205
    Image.fromarray(pixels).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text(
        "image: map.pgm\nresolution: 0.1\norigin: [0, 0, 0]\nfree_thresh: 0.25\n"
    )
    guidance = Survey(read_plan(tmp_path / "map.yaml"), strategy="gather-all").guidance()
    stops = guidance.grid.xy[guidance.advice.stops]
    assert len(stops) == 18
    assert ((stops > (2, 1)) & (stops < (8, 4))).all()


def test_a_top_up_leaves_out_what_is_scanned(plan, building):
    scans = building.survey(spacing_m=1, repeats=1)
    guidance = Survey(plan, scans[scans.room != "south 2"], strategy="gather-all").guidance()
    assert set(guidance.grid.rooms[guidance.advice.stops]) == {"south 2"}


@every_strategy
def test_with_no_plan_the_floor_grows_and_its_cells_stay(hear, name):
    survey = Survey(strategy=name, target_m=0.5, start=(6, 4), stopping=False)
    first = survey.guidance().grid
    follow(survey, hear, 8)
    survey.block(radius_m=1.5)
    grown = survey.guidance().grid
    assert grown.plan.area_m2 > first.plan.area_m2
    assert grown.origin.tolist() == first.origin.tolist()
    assert not grown.open.all()
    while survey.steps:
        survey.undo()
    assert survey.guidance().grid.xy.tolist() == first.xy.tolist()


def test_scans_are_placed_between_the_marks_by_time():
    times = [99, 100, 105, 110, 112, 116, None, 116.5, 118]
    scans = Scans.from_records([{"rssi": {"a": -50}, "time": time} for time in times])
    marks = [(0, 0, 100), (10, 0, "1970-01-01T00:01:50Z"), (10, 3, 116.25), (40, 3, 117)]
    placed, left_out = place_between(scans, marks)
    assert placed.xy == pytest.approx(np.array([[0, 0], [5, 0], [10, 0], [10, 0.96], [10, 2.88]]))
    assert placed.track.tolist() == ["walk-1"] * 2 + ["walk-2"] * 3
    assert left_out == {
        0: "it was made before the first mark",
        6: "it has no time",
        7: "its marks are too far apart for the time between them",
        8: "it was made after the last mark",
    }


SCAN = {"rssi": {"a": -50}, "time": 5}


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda s: s.undo(), "nothing to undo"),
        (lambda s: s.record([]), "no scan to record"),
        (lambda s: s.record(SCAN, at=(50, 4)), "38.0 m from the plan"),
        (lambda s: s.record(SCAN, seconds=-1), "seconds must be zero or more"),
        (lambda s: s.move((1, float("nan"))), "y must be a number"),
        (lambda s: s.move("hall"), "must be x and y"),
        (lambda s: s.walk([SCAN], [(1, 4, 0)]), "at least two marks"),
        (lambda s: s.walk([SCAN], [(1, 4, 9), (2, 4, 9)]), "mark 2: it is not later"),
        (lambda s: s.walk([SCAN], [(1, 4, 0), (2, 4)]), "mark 2: it must be x, y and time"),
        (lambda s: s.walk([SCAN], [(1, 4, 10), (2, 4, 19)]), "share one clock"),
        (lambda s: s.resume({"version": 1}, s.plan, s.scans), "lacks 'settings'"),
        (lambda s: s.resume(s.state() | {"version": 2}, s.plan, s.scans), "version 2"),
        (lambda s: s.resume(s.state() | {"steps": [3]}, s.plan, s.scans), "cannot resume"),
    ],
)
def test_a_refused_step_changes_nothing(plan, act, cause):
    survey = Survey(plan, strategy="lattice")
    before = survey.state()
    with pytest.raises(HearaboutsError, match=cause):
        act(survey)
    assert survey.state() == before
    assert not len(survey.scans)
