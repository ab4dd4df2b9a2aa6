import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hearabouts.errors import HearaboutsError
from hearabouts.locator import Locator
from hearabouts.node.http.app import openapi
from hearabouts.node.settings import Settings
from hearabouts.node.storage import database
from hearabouts.plan import Plan

DOCS = Path(__file__).parents[2] / "docs"
GROUND = {"building": "main", "floor": "0"}


def test_a_floor_shows_its_plan_rooms_points_and_maps(live, survey, building):
    live.send(survey)
    live.admin.put("/api/plan", params=GROUND, json=building.office.plan()).raise_for_status()
    assert [(floor["has_plan"], floor["scans"]) for floor in live.get("/api/floors")] == [
        (True, 32),
        (False, 32),
    ]
    assert Plan.from_geojson(live.get("/api/plan", **GROUND)).area_m2 == 450
    assert {room["name"] for room in live.get("/api/rooms", **GROUND)} == set(building.office.rooms)
    assert len(live.get("/api/points", **GROUND)) == 32
    assert live.node.learner.wait(30)
    name = live.get("/api/transmitters", **GROUND)[0]["name"]
    assert all(
        -120 < dbm < 0 for _, _, dbm in live.get("/api/maps/signal", transmitter=name, **GROUND)["cells"]
    )
    assert 0 < live.get("/api/maps/error", **GROUND)["mean_error_m"] < 10
    assert "hearabouts_scans 64.0" in live.admin.get("/metrics").text


def test_a_plan_that_misses_every_scan_is_refused(live, survey):
    live.send(survey)
    reply = live.admin.put(
        "/api/plan", params=GROUND, json=Plan.rectangle(5, 5, origin=(200, 0)).to_geojson()
    )
    assert "lies on its plan" in reply.json()["detail"]
    assert live.admin.get("/api/plan", params=GROUND).status_code == 404


def test_deleting_a_wrong_point_gives_the_earlier_fixes_and_takes_it_off_the_disk(live, survey, folder):
    live.send(survey)
    before = live.locate(survey[3])
    live.send([survey[3] | {"id": "wrong", "x": 29, "y": 14, "room": "secret"}])
    assert live.locate(survey[3]) != before
    for query in ("", "?floor=0&rom=secret"):
        assert live.admin.delete(f"/api/scans{query}").status_code == 422
    assert live.admin.delete("/api/scans?x=29&y=14").json() == {"deleted": 1}
    assert live.locate(survey[3]) == pytest.approx(before, abs=1e-3)
    live.node.close()
    assert b"secret" not in (folder / "node.db").read_bytes()
    assert "secret" not in Locator.load(folder / "site.model").scans.room


def test_a_deleted_floor_is_forgotten(live, survey, building):
    live.send(survey)
    live.admin.put("/api/plan", params=GROUND, json=building.office.plan())
    assert live.admin.delete("/api/floors", params=GROUND).status_code == 204
    assert live.locate(survey[0])["floor"] != "0"
    assert (list(live.node.learner.locator.floors), live.node.learner.locator.plans) == ([("main", "1")], {})


def test_names_stay_text(live):
    name = "<b>'; DROP TABLE scans; --/é%"
    live.send([{"rssi": {name: -50}, "building": name, "floor": name, "room": name}])
    assert live.get("/api/rooms", building=name, floor=name)[0]["name"] == name
    assert live.locate({"rssi": {name: -50}})["room"] == name


@pytest.mark.parametrize("fate", ["missing", "damaged", "old"])
def test_the_model_is_rebuilt_from_the_scans(start, survey, folder, fate):
    model, live = folder / "site.model", start()
    live.send([*survey[:40], survey[-1] | {"id": "gone"}])
    live.node.learner.wait(30)
    live.node.close()
    old, live = model.read_bytes(), start()
    live.admin.delete("/api/scans?id=gone")
    live.send(survey[40:])
    live.node.close()
    model.unlink()
    if fate != "missing":
        model.write_bytes(old if fate == "old" else old[:500])
    live = start()
    assert live.get("/api/status")["learned"] == len(survey)
    assert live.locate(survey[-1])["floor"] == "1"


def test_migrations_run_once_and_a_newer_database_is_refused(folder, monkeypatch):
    database.Database(folder).close()
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, ("CREATE TABLE later (x)",)))
        for _ in range(2):
            database.Database(folder).close()
    with closing(sqlite3.connect(folder / "node.db")) as connection:
        assert connection.execute("SELECT * FROM later").fetchall() == []
    with pytest.raises(HearaboutsError, match="newer Hearabouts"):
        database.Database(folder)


def test_flags_override_the_environment_which_overrides_the_file(tmp_path, monkeypatch):
    assert (Settings.load(tmp_path).host, Settings.load(tmp_path).port) == ("127.0.0.1", 8765)
    (tmp_path / "hearabouts.toml").write_text("port = 1\nmax_batch = 1\nmax_floors = 1")
    monkeypatch.setenv("HEARABOUTS_PORT", "2")
    monkeypatch.setenv("HEARABOUTS_MAX_BATCH", "2")
    settings = Settings.load(tmp_path, port=3, host=None)
    assert (settings.max_floors, settings.max_batch, settings.port) == (1, 2, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [("prot = 1", "'prot': there is no such name"), ("port = -1", "'port'"), ("port", "not valid TOML")],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    (tmp_path / "hearabouts.toml").write_text(text)
    with pytest.raises(HearaboutsError, match=message):
        Settings.load(tmp_path)


def test_the_openapi_file_is_current():
    written = json.loads((DOCS / "openapi.json").read_text())
    assert written == openapi(), "run: python -m hearabouts.node.http > docs/openapi.json"


def test_every_setting_and_route_is_documented():
    node, http = ((DOCS / name).read_text() for name in ("node.md", "http.md"))
    assert [name for name in Settings.model_fields if f"`{name}`" not in node] == []
    assert [path for path in openapi()["paths"] if f" {path}`" not in http] == []
