import json
from pathlib import Path

import pytest

import hearabouts as ha
from hearabouts.node.storage.records import decode, digest, encode
from hearabouts.node.storage.room_filing import Room

FULL = {
    "id": "full",
    "building": "annex",
    "floor": "-1",
    "x": 0.1 + 0.2,
    "y": 0,
    "room": "=café",
    "device": "pixel",
    "time": "2027-01-05T09:30:00.123456Z",
    "track": "t",
    "period": "p",
    "partial": True,
    "rssi": {"02:00:00:00:00:01": -61.123456789},
    "info": {"02:00:00:00:00:01": {"ssid": "lab", "mhz": 2437, "age_ms": 12, "kind": "wifi"}},
}


@pytest.fixture
def filled(live, survey, building):
    live.send([*survey, FULL, {"id": "room", "room": "hall", "rssi": {"z": -50}}])
    live.device("wall", place={"room": "hall"}).post("/api/scans", json=[{"rssi": {"z": -51}}])
    live.admin.put("/api/plan?building=main&floor=0", json=building.office.plan())
    live.admin.post("/api/floors", json={"floor": "empty"})
    return live


def contents(live):
    queries = (
        "SELECT id, source, body FROM scans ORDER BY seq",
        "SELECT building, floor, plan FROM floors ORDER BY 1, 2",
    )
    return [list(map(tuple, live.node.database.query(sql))) for sql in queries]


def test_export_then_import_over_http_loses_nothing(filled, start, tmp_path, folder):
    other = start(tmp_path / "other")
    reply = other.admin.post("/api/import", content=filled.admin.get("/api/export").content)
    assert (reply.json()["stored"], reply.json()["plans"]) == (67, 1)
    assert contents(other) == contents(filled)
    assert other.stored(id="full") == [FULL]
    assert list((folder / "scratch").iterdir()) == []


def test_stored_scans_are_decoded_as_they_were_sent(filled):
    decoded = decode(filled.node.database.query("SELECT id, body FROM scans ORDER BY seq"))
    assert list(decoded) == list(ha.Scans.from_records(filled.stored()))


def test_the_commands_export_and_import_some_floors_into_a_running_node(filled, run, start, tmp_path, survey):
    other = start(tmp_path / "other")
    run("export", "site.zip")
    assert "main/0" in run("import", "site.zip", "--floor", "9", fails=True).stderr
    run("import", "site.zip", "--data", "other", "--floor", "main/0")
    assert [(floor["floor"], floor["has_plan"]) for floor in other.get("/api/floors")] == [("0", True)]
    assert other.locate(survey[0])["floor"] == "0"


@pytest.mark.parametrize("name", ["scans.csv", "scans.jsonl"])
def test_exported_scans_are_read_by_the_library_and_are_known_when_they_come_back(live, survey, run, name):
    live.send(survey)
    run("export", name)
    assert ha.read_scans(name).id.tolist() == [scan["id"] for scan in survey]
    assert "Stored 0 scans" in run("import", name).stderr


def test_files_that_share_ids_or_have_none_lose_no_scan_and_add_none_twice(run, start):
    Path("a.csv").write_text("id,x,y,ap1\n1,0,0,-50\n")
    Path("b.csv").write_text("id,x,y,ap1\n1,5,0,-60\n,6,0,-61\n,6,0,-61\n9,,,-70\n")
    said = run("import", "a.csv", "b.csv", "--plan", "8x2").stderr
    assert ("1 got a new id" in said, "1 were left out" in said) == (True, True)
    run("import", "b.csv", "a.csv")
    assert [(floor["scans"], floor["has_plan"]) for floor in start().get("/api/floors")] == [(4, True)]


def test_a_scan_with_no_id_is_named_by_its_content_as_in_every_release(run, start):
    record = {"floor": '"id":"?",', "room": "hall", "rssi": {"a": -50}}
    Path("a.jsonl").write_text(f"{json.dumps(record)}\n" * 2)
    run("import", "a.jsonl")
    name = digest(encode(ha.Scan(**record)))
    bodies = [encode(ha.Scan(**record, id=f"{name}-{n}")) for n in (1, 2)]
    stored = start().node.database.query("SELECT body, digest FROM scans ORDER BY seq")
    assert list(map(tuple, stored)) == [(body, digest(body)) for body in bodies]


def test_rooms_that_were_filed_under_a_plan_are_known_when_their_file_comes_again(run, start, building):
    Path("plan.geojson").write_text(json.dumps(building.office.plan()))
    Path("rooms.csv").write_text("room,ap1\nSOUTH 1,-50\n")
    run("import", "--plan", "2=plan.geojson")
    for _ in range(2):
        run("import", "rooms.csv")
    assert [(floor["floor"], floor["scans"]) for floor in start().get("/api/floors")] == [("2", 1)]


@pytest.mark.parametrize("name", ["7", ""])
def test_scans_that_were_moved_or_placed_by_hand_are_known_when_they_come_again(run, live, building, name):
    Path("a.csv").write_text(f"id,x,y,room,ap1\n{name},3,4,,-50\n{name * 2},,,den,-60\n")
    run("import", "a.csv")
    layout = {"plan": building.office.plan(), "picture_bounds": None, "move_scans": [2, 0, 1, 0]}
    live.admin.put("/api/layout", json=layout).raise_for_status()
    live.node.site.place_room(Room("", "", "den"), Room("", "", "south 1"))
    assert "2 were there already" in run("import", "a.csv").stderr
    assert [(scan.get("x"), scan.get("room")) for scan in live.stored()] == [(7, None), (None, "south 1")]
    Path("b.csv").write_text(f"id,x,y,room,ap1,device\n{name},3,4,,-50,b\n{name * 2},,,den,-60,b\n")
    assert "Stored 2 scans" in run("import", "b.csv").stderr


def test_like_readings_under_one_id_at_other_places_are_other_scans(run):
    Path("a.csv").write_text(
        "id,floor,x,y,room,ap1\n1,0,3,4,,-50\n2,0,3,4,,-50\n3,0,,,den,-50\n4,0,,,den,-50\n"
    )
    Path("b.csv").write_text(
        "id,floor,x,y,room,ap1\n1,0,5,4,,-50\n2,1,3,4,,-50\n3,0,,,bar,-50\n4,1,,,den,-50\n"
    )
    run("import", "a.csv")
    assert "4 got a new id" in run("import", "b.csv").stderr


def test_a_scan_past_a_limit_is_refused_with_its_file_and_number(run):
    Path("a.csv").write_text(f"room,ap1\nhall,-50\n{'r' * 201},-60\n")
    assert "a.csv: scan 2: room has 201" in run("import", "a.csv", fails=True).stderr


def test_a_node_with_a_broker_takes_an_upload_within_its_limits(start):
    live = start(mqtt_url="mqtt://127.0.0.1", mqtt_username="node", mqtt_password="secret", max_scans=1)
    uploads = (f"x,y,ap1\n{x},0,-50\n" for x in (1, 2))
    assert [live.admin.post("/api/import", content=table).status_code for table in uploads] == [200, 507]


def test_a_plan_alone_makes_its_floor(run, start):
    run("import", "--plan", "main/2=30x15")
    assert [(floor["building"], floor["floor"]) for floor in start().get("/api/floors")] == [("main", "2")]


def test_a_bad_upload_is_explained_and_changes_nothing(live):
    reading = json.dumps({"columns": {"Etage": "floor"}})
    table = "Etage,x,y,ap1\n1,0,0,-50\n1,9000,0,-60\n"
    reply = live.admin.post("/api/import", params={"reading": reading}, content=table)
    assert (reply.status_code, "floor 1 would span" in reply.json()["detail"]) == (422, True)
    assert live.get("/api/floors") == []


def test_backup_and_restore_work_on_a_running_node(filled, run, survey):
    before, fix = contents(filled), filled.locate(survey[0])
    run("backup", "backup.db")
    assert Path("backup.db").stat().st_mode & 0o077 == 0
    filled.admin.delete("/api/floors?building=main&floor=0")
    filled.send([FULL | {"id": "later", "floor": "7"}])
    later = filled.device("later")
    run("restore", "backup.db", fails=True)  # nobody agreed
    run("restore", "backup.db", "--yes", "--keep-tokens")
    assert later.get("/api/status").status_code == 200
    run("restore", "backup.db", "--yes")
    assert later.get("/api/status").status_code == 401
    assert contents(filled) == before
    assert filled.locate(survey[0]) == pytest.approx(fix, abs=1e-3)


def test_a_downloaded_backup_replaces_a_damaged_database(filled, run, folder, start):
    before = contents(filled)
    Path("backup.db").write_bytes(filled.admin.get("/api/backup").content)
    filled.node.close()
    (folder / "node.db").write_bytes(b"not a database" * 1000)
    assert "hearabouts restore" in run("token", fails=True).stderr
    assert "the tokens of that time" in run("restore", "backup.db", "--yes", "--keep-tokens").stderr
    assert contents(start()) == before


@pytest.mark.parametrize("length", [0, 10, 20_000])
def test_a_backup_that_was_cut_short_changes_nothing(filled, run, length):
    before = contents(filled)
    Path("cut.db").write_bytes(filled.admin.get("/api/backup").content[:length])
    assert "is not a backup" in run("restore", "cut.db", "--yes", fails=True).stderr
    assert contents(filled) == before


def test_a_backup_needs_a_node_and_never_replaces_it(run, folder):
    assert "holds no node" in run("backup", "backup.db", fails=True).stderr
    run("token")
    assert "another name" in run("backup", folder / "node.db", fails=True).stderr
