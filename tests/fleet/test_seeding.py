"""A node takes its floor from a fleet's model file."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hearabouts as ha
from hearabouts.locator.auto import floor as auto_floor
from hearabouts.locator.paper import floor as paper_floor
from hearabouts.node.service import Node
from hearabouts.node.settings import Settings
from hearabouts.node.transfer.import_process import import_apart
from hearabouts.simulation import Office

PLAN = ha.Plan.from_geojson(Office().plan())
KEY = ("main", "1")


@pytest.fixture
def fitted(run, survey):
    def fitted(method="auto", scans=survey, **settings):
        ha.Locator(method, **settings).fit(scans, plan={"1": PLAN}).save("campus.model")

    return fitted


@pytest.fixture
def tunings(monkeypatch):
    """Grows whenever a floor is tuned in this process."""
    calls = []
    for module, name in ((auto_floor, "learn"), (paper_floor, "fit_sgpri")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, real=real: calls.append(1) or real(*given))
    return calls


@pytest.mark.parametrize("method", ["auto", "sgp-ri"])
def test_a_node_takes_one_floor_with_its_plan_and_does_not_tune(
    method, run, fitted, tunings, survey, visits, monkeypatch
):
    fitted(method)
    expected = ha.Locator(method).fit(survey[survey.floor == "1"], plan=PLAN).locate(visits)
    tunings.clear()
    monkeypatch.setenv("HEARABOUTS_METHOD", method)
    assert "and 1 plan in" in run("import campus.model --floor main/1 --data node").stderr
    for _ in range(2):
        with Node(Path("node")) as node:
            assert list(node.learner.locator.plans) == list(node.learner.locator.floors) == [KEY]
            assert list(node.learner.locator.locate(visits)) == list(expected)
    assert not tunings
    assert "were there already" in run("import campus.model --floor main/1 --data node").stderr
    assert not list(Path("node/seeds").iterdir())


def test_a_running_node_takes_a_whole_building(fitted, tunings, tmp_path):
    fitted()
    tunings.clear()
    with Node(tmp_path / "node") as node:
        import_apart(node.site, tmp_path / "campus.model", ["main/"], {})
        assert node.learner.wait(60)
        assert node.learner.locator.floors == ha.Locator.load("campus.model").floors
    assert not tunings


@pytest.mark.parametrize(
    "lines",
    [
        ["import campus.model visits.csv --floor 1"],
        ["import visits.csv --floor 1", "import campus.model --floor 1"],
        ["import campus.model --floor 1", "import visits.csv --floor 1"],
        ["import campus.model --floor 1 --plan 1=west.geojson"],
    ],
)
def test_a_floor_with_other_scans_or_another_plan_is_tuned_afresh(lines, run, fitted, tunings):
    fitted()
    Path("west.geojson").write_text(json.dumps(ha.Plan.rectangle(15, 15).to_geojson()))
    tunings.clear()
    for line in lines:
        run(f"{line} --data node")
    with Node(Path("node")) as node:
        assert node.status()["learned"] == node.status()["scans"]
    assert tunings


def test_a_state_that_rests_on_an_opted_out_network_is_not_used(run, fitted, tunings, survey):
    name = survey[survey.floor == "1"].readings.heard_transmitters()[0]
    fitted(scans=replace(survey, info={name: {"ssid": "home_nomap"}}))
    tunings.clear()
    run("import campus.model --floor 1 --data node")
    Node(Path("node")).close()
    assert tunings


def test_a_model_of_another_method_gives_its_scans_and_says_so(run, fitted):
    fitted("knn")
    assert "main/1: the node will tune it again" in run("import campus.model --floor 1 --data node").stderr
    with Node(Path("node"), Settings()) as node:
        assert "held_out_error_m" in node.learner.locator.floors[KEY]


def test_an_unreadable_seed_only_costs_time(run, fitted):
    fitted()
    run("import campus.model --floor 1 --data node")
    (seed,) = Path("node/seeds").iterdir()
    seed.write_bytes(seed.read_bytes()[:100])
    with Node(Path("node")) as node:
        assert list(node.learner.locator.floors) == [KEY]
    assert not seed.exists()


def test_a_wrong_floor_or_a_damaged_model_is_refused(run, fitted):
    fitted()
    assert "there are main/0, main/1" in run("import campus.model --floor 9 --data node", fails=True).stderr
    with np.load("campus.model") as archive, Path("bent.model").open("wb") as stream:
        np.savez(stream, **dict(archive) | {"1/state/positions": np.array("{}")})
    Path("cut.model").write_bytes(Path("campus.model").read_bytes()[:5000])
    for name in ("bent.model", "cut.model"):
        assert "cut short or damaged" in run(f"import {name} --floor 1 --data node", fails=True).stderr
    assert not Path("node/seeds").exists()
