"""A node whose building changes under it."""

import shutil
import threading
import time

import numpy as np
import pytest

from hearabouts.locator import Locator
from hearabouts.node.learning.learner import MODEL_FILE
from hearabouts.node.service import Node
from hearabouts.node.storage.site import Row
from hearabouts.plan import Plan
from hearabouts.scans import Scan
from hearabouts.simulation import Building

KEY, FLOOR = ("main", "0"), {"building": "main", "floor": "0"}
BEFORE = Building(1, seed=1)
FIRST, LAST = BEFORE.access_point_xy[:, 0].argsort()[[0, -1]].tolist()
AFTER = BEFORE.rewired({FIRST: (27, 3)}, {LAST})
MOVED, GONE, NEW = BEFORE.transmitters[FIRST], BEFORE.transmitters[LAST], AFTER.transmitters[LAST]


def roam(node, building, count, seed=0, device="phone"):
    scans = [Scan(scan.rssi) for scan in building.visits(count, offset_db=5, seed=seed)]
    node.intake.take(node.tokens.issue(device)[1], scans)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    with Node(folder) as node:
        node.site.set_plan(KEY, Plan.from_geojson(BEFORE.office.plan()))
        scans = [
            Scan.from_dict(s.to_dict() | {"id": f"s{n}"}) for n, s in enumerate(BEFORE.survey(repeats=2))
        ]
        node.site.add([Row.of(scan, "import") for scan in scans])
        assert node.learner.wait(60)
        roam(node, BEFORE, 80)
        roam(node, AFTER, 400, seed=1)
        node.learner.absorb()
    return folder


@pytest.fixture
def changed(taught, folder):
    shutil.copytree(taught, folder)


def opened(live):
    return {c["transmitter"]: c for c in live.get("/api/changes", **FLOOR)["changes"] if c["open"]}


def rows(live):
    return [
        live.node.database.query(f"SELECT count(*) FROM {t}")[0][0] for t in ("adaptations", "calibrations")
    ]


def error_m(live):
    visits = AFTER.visits(300, seed=9)
    fixes = live.node.learner.locator.locate(visits, force=True)
    return np.hypot(*(np.array([(fix.x, fix.y) for fix in fixes]) - visits.xy).T).mean()


def test_changes_and_levels_are_told_and_outlive_the_model_file(changed, folder, start):
    (folder / MODEL_FILE).unlink()
    live = start()
    found = opened(live)
    assert {name: c["kind"] for name, c in found.items()} == {
        MOVED: "moved",
        GONE: "vanished",
        NEW: "appeared",
    }
    assert found[NEW]["replaces"] == GONE
    assert found[MOVED]["was"]["x"] < 10 < 20 < found[MOVED]["now"]["x"]
    assert [c["share"] for c in found.values()] == sorted((c["share"] for c in found.values()), reverse=True)
    (notice,) = live.get("/api/status")["changes"]
    assert (notice["floor"], notice["open"]) == ("0", 3)
    (levels,) = live.get("/api/calibrations")
    assert (levels["device"], levels["offset_db"]) == ("phone", pytest.approx(5, abs=1.5))


def test_the_learning_thread_takes_scans_unasked_and_does_not_write_each_round(changed, start):
    live = start()
    stored, locator = (
        live.node.database.query("SELECT state FROM adaptations")[0][0],
        live.node.learner.locator,
    )
    judged = locator.calibrations["phone"].scans
    roam(live.node, AFTER, 40, seed=2)
    deadline = time.monotonic() + 60
    while locator.calibrations["phone"].scans == judged and time.monotonic() < deadline:
        time.sleep(0.05)
    assert locator.calibrations["phone"].scans > judged
    assert live.node.database.query("SELECT state FROM adaptations")[0][0] == stored
    live.node.close()
    assert start().node.learner.locator.calibrations["phone"].scans > judged


def test_another_nodes_devices_teach_the_floor_and_are_not_kept(changed, start, folder):
    live = start()
    locator = live.node.learner.locator
    before = locator.adaptations[KEY].traffic.scans.sum()
    for device in ("~visitor", "stranger"):
        live.node.learner.observe(Scan(scan.rssi, device=device) for scan in AFTER.visits(80))
    live.node.learner.absorb()
    assert locator.adaptations[KEY].traffic.scans.sum() > before
    assert (locator.calibrations.keys(), rows(live)) == ({"phone", "~visitor"}, [1, 1])
    live.node.close()
    assert Locator.load(folder / MODEL_FILE).calibrations == {}


def test_with_adapt_off_nothing_is_used_or_learned_and_nothing_is_lost(changed, start):
    live = start(adapt=False)
    roam(live.node, AFTER, 80)
    live.node.learner.absorb()
    assert not live.get("/api/changes", **FLOOR)["adapting"]
    assert (live.node.learner.locator.adaptations, live.get("/api/calibrations")) == ({}, [])
    frozen_m = error_m(live)
    live.node.close()
    assert error_m(start()) < 0.9 * frozen_m


def test_a_revert_lasts_and_a_restore_undoes_it(changed, start, run):
    live = start()
    run("backup", "copy.db")
    assert live.device("reader", "read-all").delete("/api/changes", params=FLOOR).status_code == 403
    assert live.admin.delete("/api/changes", params={"floor": "9"}).status_code == 404
    live.admin.delete("/api/changes", params=FLOOR).raise_for_status()
    assert (opened(live), live.get("/api/status")["changes"], rows(live)) == ({}, [], [0, 1])
    refusal = live.admin.post("/api/changes/top-up", json=FLOOR | {"device": "phone"})
    assert "no open change" in refusal.json()["detail"]
    live.node.close()
    live = start()
    assert not live.node.learner.locator.adaptations
    run("restore", "copy.db", "--yes")
    live.node.learner.absorb()
    assert live.node.learner.locator.adaptations[KEY].named("learned") == {MOVED, NEW}


@pytest.mark.parametrize("file", ["site.zip", "site.model"])
def test_an_export_or_a_model_file_carries_it_to_another_node(changed, start, run, tmp_path, file):
    run("export", "site.zip")
    start().node.learner.locator.save("site.model")
    other = start(tmp_path / "other")
    run("import", file, "--data", tmp_path / "other")
    other.node.learner.absorb()
    assert opened(other).keys() == {MOVED, GONE, NEW}
    other.device("phone", "locate")
    assert [each["device"] for each in other.get("/api/calibrations")] == ["phone"]


def test_it_goes_with_its_device_and_its_floor(changed, start, folder):
    live = start()
    roam(live.node, AFTER, 80)
    live.node.remove_device("phone")
    live.node.learner.absorb()
    assert (rows(live), live.node.learner.locator.calibrations) == ([1, 0], {})
    live.admin.delete("/api/floors", params=FLOOR).raise_for_status()
    live.node.learner.absorb()
    assert (rows(live), live.get("/api/status")["changes"]) == ([0, 0], [])


def test_it_goes_with_the_last_of_a_floors_scans(changed, start):
    live = start()
    live.admin.delete("/api/scans", params=FLOOR).raise_for_status()
    live.node.learner.absorb()
    assert rows(live) == [0, 1]


def test_it_goes_when_the_scans_are_moved_even_with_adapt_off(changed, start):
    live = start(adapt=False)
    change = {"plan": None, "picture_bounds": None, "move_scans": [2, 0, 0, 0]}
    live.admin.put("/api/layout", params=FLOOR, json=change).raise_for_status()
    assert rows(live) == [0, 1]


def test_labelled_scans_are_still_learned_after_a_bug_in_adapting(live, survey, monkeypatch):
    failed = threading.Event()
    monkeypatch.setattr(live.node.learner.adapting, "learn", lambda: failed.set() or 1 / 0)
    assert failed.wait(30)
    monkeypatch.undo()
    live.send(survey)
    assert live.node.learner.wait(30)


def test_damaged_states_are_reported_and_learned_again(changed, start):
    live = start()
    with live.node.database.writing() as writer:
        writer.execute("UPDATE adaptations SET state = substr(state, 1, 500)")
        writer.execute("""UPDATE calibrations SET state = '{"offset_db": "x"}'""")
    live.node.close()
    live = start()
    assert "learned again" in live.get("/api/status")["problems"][0]
    assert live.locate(BEFORE.visits(1)[0].to_dict())["floor"] == "0"
    roam(live.node, BEFORE, 80)
    live.node.learner.absorb()
    assert live.get("/api/status")["problems"] == []
    assert len(live.get("/api/calibrations")) == 1


def test_a_top_up_by_a_new_scanner_closes_the_changes_for_good(changed, start, folder):
    live, rng = start(), np.random.default_rng(0)
    scanner = live.device("scanner", "locate")
    survey = (
        live.admin.post("/api/changes/top-up", json=FLOOR | {"device": "scanner"}).raise_for_status().json()
    )
    path = f"/api/surveys/{survey['id']}"
    while stop := survey["guidance"]["stop"]:
        live.admin.post(f"{path}/taps", json={"kind": "scan"}).raise_for_status()
        scanner.post("/api/scans", json=[{"rssi": AFTER.scan(np.array([stop]), 0, rng)[0].rssi}])
        survey = live.get(path)
    live.admin.post(f"{path}/end").raise_for_status()
    live.node.learner.absorb()
    assert (opened(live), live.get("/api/status")["changes"]) == ({}, [])
    repaired_m = error_m(live)
    live.node.close()

    (folder / MODEL_FILE).unlink()
    live = start()
    assert error_m(live) == pytest.approx(repaired_m, rel=0.1)
    assert live.node.learner.locator.signal_map(KEY, GONE) is None
    roam(live.node, AFTER, 200, seed=3)
    live.node.learner.absorb()
    assert opened(live) == {}
