import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from hearabouts import Scans, read_scans
from hearabouts.cli import main
from hearabouts.evaluation.replay import Site, replay, thinned, walk
from hearabouts.survey import STRATEGIES, Goal, make_strategy

every_strategy = pytest.mark.parametrize("name", STRATEGIES)


@every_strategy
@pytest.mark.parametrize("locator", ["paper", "auto"])
def test_costs_add_up_and_keep_to_the_budget(site, building, name, locator):
    strategy = make_strategy(name, locator=locator)
    result = replay(site, building.visits(40), strategy, Goal(1, 120, stopping=False), growth=0.5)
    stops = [result.walk.start, *site.cells[result.walk.rows]]
    end = result.curve[-1]
    assert end.walked_m == site.grid.distances(stops[:-1])[np.arange(end.scans), stops[1:]].sum()
    assert 120 - 4 - 25 < end.seconds == 4 * end.scans + end.walked_m <= 120
    assert result.walk.advice.verdict == "budget-spent"
    assert end.error_m < result.curve[0].error_m


@every_strategy
def test_with_stopping_off_every_scan_is_drawn_in_the_seeds_order(building, name):
    site = Site(building.survey(spacing_m=4, repeats=3))
    walked = walk(site, make_strategy(name), Goal(50, 1e6, stopping=False), seed=3)
    start, pools = site.draw(3)
    assert (walked.start, walked.advice.verdict) == (start, "nothing-left")
    assert all(walked.rows[site.cells[walked.rows] == c].tolist() == p.tolist() for c, p in enumerate(pools))


@every_strategy
def test_undrawn_scans_do_not_sway_a_strategy(site, building, plan, name):
    goal = Goal(1, 100)
    rows = walk(site, make_strategy(name), goal).rows
    others = building.scan(site.scans.xy[::-1], 0, np.random.default_rng(9))
    everyone = np.arange(len(others))
    mixed = Scans.concat([site.scans, others])[everyone + len(others) * ~np.isin(everyone, rows)]
    changed = Site(replace(site.scans, readings=mixed.readings), plan)
    assert walk(changed, make_strategy(name), goal).rows.tolist() == rows.tolist()


def test_thinning_only_leaves_points_out(site, building):
    full, thin, end = (
        replay(site, building.visits(20), make_strategy("nnc"), Goal(1, 200), growth=growth).curve
        for growth in (0, 0.3, None)
    )
    assert [point.scans for point in full] == list(range(1, len(full) + 1))
    assert set(thin) < set(full)
    assert thin[-1:] == full[-1:] == end
    assert thinned(0, 0.3) == [0]


def test_the_sweeps_end_after_their_round(site):
    def cells(name, goal, **options):
        return site.cells[walk(site, make_strategy(name, **options), goal).rows]

    for name in ("gather-all", "random"):
        assert sorted(cells(name, Goal())) == list(range(108))
    assert {tuple(xy) for xy in site.grid.xy[cells("lattice", Goal(), spacing_m=3)]} == {
        (x, y) for x in (1.5, 4.5, 7.5, 10.5) for y in (1.5, 4.5, 7.5)
    }
    assert sorted(cells("lattice", Goal(stopping=False))) == list(range(108))


def test_gather_all_on_a_real_site(data):
    train, test = (read_scans(data / "tuji1" / f"{part}.csv.gz") for part in ("train", "test"))
    site = Site(train)
    end = walk(site, make_strategy("gather-all"), Goal()).point(406, test)
    assert np.count_nonzero(site.stock) == 406
    assert end.walked_m < 470
    assert end.error_m < 2.7


@pytest.fixture
def run(tmp_path, monkeypatch, building):
    monkeypatch.chdir(tmp_path)
    train = building.survey(spacing_m=2, repeats=2).to_frame()
    train.to_csv("train.csv", index=False)
    train.assign(floor=np.arange(len(train)) % 2).to_csv("floors.csv", index=False)
    building.visits(20).to_frame().to_csv("test.csv", index=False)
    (tmp_path / "plan.json").write_text(json.dumps(building.office.plan()))
    return lambda line: CliRunner().invoke(main, ["survey", "replay", *line.split()], catch_exceptions=False)


def test_the_json_of_one_strategy(run):
    result = json.loads(run("floors.csv test.csv --floor 0 --strategy nnc --target 3 --json").stdout)
    assert list(result["curve"][-1]) == ["scans", "walked_m", "seconds", "error_m"]
    assert result["curve"][-1].items() <= result.items()
    assert result["predicted_error_m"] >= 0
    assert result["locator"] == "paper"


def test_a_budget_too_small_for_one_scan(run):
    result = json.loads(run("train.csv test.csv --strategy bayes --budget 1 --json --report r.html").stdout)
    assert (result["scans"], result["verdict"]) == (0, "budget-spent")


def test_one_report_of_several_strategies(run, tmp_path):
    result = run(
        "train.csv test.csv --plan plan.json --strategy bayes --strategy lattice --thin 1 --report r.html"
    )
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["Strategy", "bayes", "lattice"]
    assert (tmp_path / "r.html").read_text().count("<img") == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train.csv test.csv --strategy spiral", "no strategy 'spiral'"),
        ("train.csv test.csv --target 0", "target error must be above zero"),
        ("train.csv test.csv --budget nan", "time budget must be a number"),
        ("train.csv test.csv --cell -1", "cell size must be above zero"),
        ("train.csv test.csv --seed -1", "seed must be zero or more"),
        ("train.csv test.csv --floor 7", "their floors are main/0"),
        ("floors.csv test.csv", "main/0, main/1"),
        ("floors.csv test.csv --floor 1", "no test scan"),
        ("train.csv test.csv --plan 0.5x0.5", "no training scan lies on the plan"),
        ("train.csv test.csv --report test.csv", "is an input"),
    ],
)
def test_bad_input_is_explained(run, line, cause):
    result = run(line + " --strategy nnc")
    assert result.exit_code == 1
    assert cause in result.stderr
    assert not result.stdout
