import json
from dataclasses import replace

import numpy as np
import pytest

import hearabouts as ha
from hearabouts.errors import HearaboutsError
from hearabouts.locator.adaptation import Adaptation, Change
from hearabouts.locator.adaptation.traffic import Spots, Traffic
from hearabouts.node.learning.changes import Report
from hearabouts.plan import Plan
from hearabouts.simulation import Building
from hearabouts.simulation.office import Office
from hearabouts.survey import Survey, finish_top_up, top_up_options
from hearabouts.survey.costs import cost_s

FLOOR = ("main", "0")


def error_m(locator, building):
    visits = building.visits(600, seed=9)
    fixes = locator.locate(visits, force=True)
    return np.hypot(*(np.array([(fix.x, fix.y) for fix in fixes]) - visits.xy).T).mean()


def opened(locator):
    return {
        change.transmitter: change for change in locator.changes if change.state in ("ignored", "learned")
    }


def walk(survey, building, stops=1000):
    rng = np.random.default_rng(len(survey.made))
    while stops and (stop := survey.guidance().stop):
        survey.record(building.scan(np.array([stop]), 0, rng, device="another scanner"))
        stops -= 1


def test_field_case_18_one_of_six_moves_12_m_and_one_is_replaced():
    before = Building(1, access_points=6, seed=2)
    x, y = before.access_point_xy[0]
    after = before.rewired({0: (x + 12 if x < 15 else x - 12, y)}, {1})
    plan, first = Plan.from_geojson(before.office.plan()), before.survey()
    locator = ha.Locator().fit(first, plan=plan)
    # Where one of so few stands decides the error, so the mark is a whole new survey and not the old error.
    best_m, broken_m = error_m(ha.Locator().fit(after.survey(), plan=plan), after), error_m(locator, after)
    with pytest.raises(HearaboutsError, match="no open change"):
        top_up_options(locator, FLOOR)

    locator.observe(before.visits(120, seed=1)).observe(after.visits(400, seed=2))
    moved, gone, new = *before.transmitters[:2], after.transmitters[1]
    changes = opened(locator)
    assert {name: c.kind for name, c in changes.items()} == {
        moved: "moved",
        gone: "vanished",
        new: "appeared",
    }
    assert changes[new].replaces == gone

    survey = Survey(plan, first, **top_up_options(locator, FLOOR))
    walk(survey, after, stops=12)
    finish_top_up(locator.update(begun := survey.made), FLOOR, begun)
    assert moved in opened(locator), "a top-up that was only begun repairs nothing"
    survey = Survey.resume(json.loads(json.dumps(survey.state())), plan, survey.scans)
    walk(survey, after)
    finish_top_up(locator.update(survey.made[12:]), FLOOR, survey.made)
    assert (survey.guidance().advice.verdict, opened(locator)) == ("reached", {})
    assert survey.spent_s < cost_s(len(first), 2 * 120) / 3
    assert error_m(locator, after) < 1.1 * best_m < broken_m


def test_on_a_long_floor_it_keeps_to_the_changed_end():
    before = Building(1, access_points=24, office=Office(90, 12, 15), seed=1)
    after = before.rewired({}, {int(before.access_point_xy[:, 0].argmin())})
    plan, first = Plan.from_geojson(before.office.plan()), before.survey(spacing_m=3, repeats=2)
    locator = ha.Locator().fit(first, plan=plan).observe(after.visits(600))
    changes = tuple(opened(locator).values())
    assert len(changes) == 2
    # A top-up goes to suspected changes too, and here they may be anywhere.
    locator.set_adaptation(FLOOR, replace(locator.adaptations[FLOOR], changes=changes))
    survey = Survey(plan, first, **top_up_options(locator, FLOOR))
    skipped, count = survey.guidance().stop, len(survey.guidance().advice.stops)
    survey.skip()
    assert len(survey.guidance().advice.stops) == count - 1
    walk(survey, after)
    assert survey.made.xy[:, 0].max() < 35
    assert list(skipped) not in survey.made.xy.tolist()
    finish_top_up(locator.update(survey.made), FLOOR, survey.made)
    assert opened(locator) == {}


@pytest.mark.parametrize(("gone", "notice"), [(["faint 1", "faint 2"], False), (["faint 1", "loud"], True)])
def test_only_changes_that_matter_raise_a_notice(gone, notice):
    scans = ha.Scans.from_records(
        [{"rssi": {"loud": -45, "next": -55, "faint 1": -92, "faint 2": -94}, "x": 0, "y": 0}]
    )
    traffic = Traffic.none(Spots(scans.xy, scans.room, 1.0))
    changes = tuple(Change("", "", name, "vanished", "ignored", None) for name in gone)
    report = Report.of(scans, Adaptation(traffic, changes))
    assert report.summary()["notice"] is notice
    assert report.changes[0]["transmitter"] == ("loud" if notice else "faint 1")
