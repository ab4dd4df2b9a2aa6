import numpy as np
import pytest

import hearabouts as ha
from hearabouts.evaluation.replay import Site, walk
from hearabouts.locator.gaps import GAP_WEIGHTS, gaps_m, nearest_m
from hearabouts.plan import Grid
from hearabouts.simulation import Building
from hearabouts.survey import Goal, make_strategy
from hearabouts.survey.costs import cost_s
from hearabouts.survey.routing import Demand, _gains, plan_route
from hearabouts.survey.tiles import spread_out


@pytest.fixture(scope="module")
def office():
    building = Building(1, access_points=16)
    plan = ha.Plan.from_geojson(building.office.plan())
    return Site(building.survey(spacing_m=1, repeats=1), plan), building.visits(300)


def finish(survey, hear):
    while (guidance := survey.guidance()).stop:
        survey.record(hear(guidance.stop))
    return guidance.advice


def test_it_stops_near_the_target_in_a_fraction_of_a_full_survey(office):
    site, tests = office
    walked = walk(site, make_strategy("auto"), Goal(2.0))
    end = walked.point(len(walked.rows), tests)
    assert walked.advice.verdict == "reached"
    assert end.error_m < 1.15 * 2.0
    assert walked.advice.predicted_error_m == pytest.approx(end.error_m, rel=0.25)
    assert end.seconds < cost_s(450, 450.0) / 3


def test_a_budget_is_used_up_and_beats_chance(office):
    site, tests = office
    walks = [walk(site, make_strategy(name), Goal(budget_s=300)) for name in ("auto", "random")]
    ours, chance = (each.point(len(each.rows), tests) for each in walks)
    assert walks[0].advice.verdict == "budget-spent"
    assert 285 < ours.seconds <= 300
    assert ours.error_m < 0.8 * chance.error_m


def test_it_says_where_coverage_is_too_poor():
    """Every access point is in the west, so the east all sounds alike."""
    building = Building(1, access_points=5)
    building.access_point_xy[:, 0] /= 6
    site = Site(building.survey(spacing_m=1, repeats=1))
    walked = walk(site, make_strategy("auto"), Goal(0.5))
    assert walked.advice.verdict == "out-of-reach"
    assert "cannot give 0.5 m" in walked.advice.message
    assert site.grid.xy[walked.advice.poor_cells, 0].mean() > 15
    assert len(walked.rows) < len(site.grid) / 3


def test_with_no_goal_it_stops_when_more_scans_would_add_little(plan, hear):
    survey = ha.Survey(plan)
    assert finish(survey, hear).verdict == "reached"
    assert 10 <= len(survey.scans) < 108


def test_a_deaf_scanner_is_not_sent_round_the_whole_floor(plan):
    advice = finish(ha.Survey(plan, target_m=2), lambda _: {"rssi": {}})
    assert (advice.verdict, advice.message) == (
        "out-of-reach",
        "None of the 20 scans heard anything; check the scanner.",
    )


def test_a_top_up_goes_where_scans_are_lacking(office):
    site, _ = office
    west = site.scans[site.scans.xy[:, 0] < 15][::3]
    advice = ha.Survey(site.grid.plan, west, target_m=2.0).guidance().advice
    assert np.mean(site.grid.xy[advice.stops, 0] > 15) > 0.9
    east = site.grid.xy[:, 0] > 20
    assert advice.error_map_m[east].mean() > 2 * advice.error_map_m[site.grid.xy[:, 0] < 15].mean()


def test_a_stops_gain_is_the_fall_in_the_gap():
    xy, surveyed, candidates = np.split(np.random.default_rng(0).random((70, 2)), [50, 60])
    weights = np.full(50, 1 / 50)
    falls = [
        weights @ (gaps_m(xy, surveyed, 9) - gaps_m(xy, np.vstack([surveyed, c]), 9)) for c in candidates
    ]
    reach = np.linalg.norm(xy[:, None] - candidates, axis=2)
    np.testing.assert_allclose(_gains(reach, nearest_m(xy, surveyed, 9), weights), falls, atol=1e-12)


def test_a_route_just_reaches_the_gap_asked_for_and_knows_its_length(plan):
    grid = Grid(plan)
    cells = np.arange(len(grid))
    demand = Demand(grid.xy, np.full(len(grid), 1 / len(grid)), np.full((len(grid), len(GAP_WEIGHTS)), 15.0))
    stops, legs_m = plan_route(grid, 0, cells, demand, gap_m=1.5, budget_s=np.inf)
    assert 1.4 < gaps_m(grid.xy, grid.xy[stops], 15).mean() <= 1.5
    assert legs_m.tolist() == [grid.distances(a)[b] for a, b in zip([0, *stops], stops, strict=False)]


def test_a_thinned_floor_is_still_covered(office):
    grid = office[0].grid
    kept = spread_out(grid, np.arange(len(grid)), 100)
    assert 70 <= len(kept) <= 100
    assert nearest_m(grid.xy, grid.xy[kept], 99)[:, 0].max() < 2.3
