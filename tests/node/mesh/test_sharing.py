"""Whole nodes in this process, each holding floors of one simulated building."""

import io
import time
from base64 import b64encode

import numpy as np
import pytest
from click.testing import CliRunner
from mesh_rig import LOOPBACK, agreed, enrol, join_all, linked, until
from PIL import Image

from hearabouts.cli import main
from hearabouts.locator import Locator
from hearabouts.node.mesh import admin
from hearabouts.node.storage.site import Row
from hearabouts.node.transfer import backups
from hearabouts.scans import Scan


def on_floor(survey, floor):
    return [scan for scan in survey if scan["floor"] == floor]


def command(running, *words, fails=False):
    arguments = ["mesh", *words, "--data", str(running.node.database.folder)]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result.output


def problems(running):
    return " ".join(running.get("/api/status")["problems"])


def ids(running, **query):
    return sorted(scan["id"] for scan in running.stored(**query))


@pytest.fixture
def house(site, survey):
    """The node a holds main/0, b holds main/1, and c nothing."""
    a, b, c = nodes = site("abc")
    a.send(on_floor(survey, "0"))
    b.send(on_floor(survey, "1"))
    agreed(*nodes)
    return a, b, c


@pytest.fixture
def restart(start):
    return lambda running: start(running.node.database.folder, mesh_listen=LOOPBACK)


@pytest.fixture(scope="module")
def visits(building):
    return [scan.to_dict() for scan in building.visits(15)]


def test_every_node_answers_as_one_that_holds_everything(house, live, survey, visits, building):
    live.send(survey)
    for scan in visits:
        alone = live.locate(scan)
        assert [one.locate(scan) for one in house] == [pytest.approx(alone, abs=0.01)] * 3

    a, b, c = house
    plan = building.office.plan() | {"anchor": {"latitude": 50, "longitude": 8, "rotation": 0}}
    assert c.admin.put("/api/plan?building=main&floor=1", json=plan).status_code == 204
    assert [floor["has_plan"] for one in house for floor in one.node.site.floors()] == [False, True]
    for path in ("/api/plan", "/api/layout", "/api/rooms", "/api/points", "/api/scans"):
        assert c.get(path, building="main", floor="1") == b.get(path, building="main", floor="1")
    assert c.device("phone").get("/api/plan?building=main&floor=1").status_code == 403
    assert c.admin.put("/api/plan?building=main&floor=1", json={"type": "no"}).status_code == 422
    heard = on_floor(visits, "1")[0]["rssi"]
    query = {"wifiAccessPoints": [{"macAddress": name, "signalStrength": dbm} for name, dbm in heard.items()]}
    found = until(lambda: a.admin.post("/v1/geolocate", json=query).json().get("location"))
    assert found == pytest.approx({"lat": 50, "lng": 8}, abs=0.001)

    until(lambda: c.get("/api/floors")[1]["has_plan"])
    assert [(f["floor"], f["nodes"], f["here"]) for f in c.get("/api/floors")] == [
        ("0", ["a"], False),
        ("1", ["b"], False),
    ]
    assert len(c.get("/api/geojson/plans")["features"]) > 1
    assert c.admin.post("/api/floors", json={"building": "main", "floor": "1"}).is_success
    assert c.node.site.floors() == []
    room = next(room["name"] for room in b.get("/api/rooms", building="main", floor="1"))
    c.send([{"id": "by-name", "room": room.upper(), "rssi": heard}])
    assert until(lambda: b.stored(id="by-name"))[0]["floor"] == "1"

    assert c.admin.delete("/api/floors?building=main&floor=1").status_code == 204
    until(lambda: [floor["floor"] for floor in c.get("/api/floors")] == ["0"])


@pytest.mark.parametrize("method", ["auto", "sgp-ri"])
def test_stacked_floors_are_told_apart_by_whichever_node_is_asked(site, method):
    nodes = site("ab", method=method)
    for floor, running, (one, other) in zip("12", nodes, [(-55, -66), (-66, -55)], strict=True):
        spots = [(x, y) for x in range(4) for y in range(3)]
        rssi = [{"A": one + x - 1.5, "B": other + y - 1} for x, y in spots]
        running.send(
            [{"floor": floor, "x": x, "y": y, "rssi": r} for (x, y), r in zip(spots, rssi, strict=True)]
        )
    agreed(*nodes)
    assert [one.locate({"rssi": {"A": -65, "B": -56}})["floor"] for one in nodes] == ["2", "2"]


def test_a_dead_node_takes_only_its_floor_until_a_copy_stands_in(house, restart, visits):
    a, b, c = house
    before = [c.locate(scan) for scan in visits]
    b.node.close()
    linked(a.node, c.node)
    for scan, fix in zip(visits, before, strict=True):
        now = c.locate(scan)
        assert (now["status"], now["x"]) == (
            ("unknown", None) if fix["floor"] == "1" else (fix["status"], fix["x"])
        )
    assert "is missing: the node b is down" in problems(a)
    assert [floor["state"] for floor in a.get("/api/floors")] == ["up", "missing"]
    assert [(each["alive"], bool(each["health"])) for each in a.get("/api/nodes")] == [
        (True, True),
        (False, False),
        (True, True),
    ]
    assert a.get("/api/layout", building="main", floor="1")["plan"] is None
    assert a.admin.get("/api/points?building=main&floor=1").status_code == 503
    assert a.admin.delete("/api/scans?floor=1").status_code == 503
    until(lambda: "that are down: b" in command(a, "assign", "main/1", "b"))

    b = restart(b)
    assert "itself" in command(c, "copy", "c", fails=True)
    command(c, "copy", "b")
    until(lambda: a.get("/api/nodes")[2]["copies"])
    b.node.close()
    c.node.close()
    c = restart(c)  # the copy is on its disk
    until(lambda: [floor["state"] for floor in a.get("/api/floors")] == ["up", "copy"])
    until(lambda: [a.locate(scan) for scan in visits] == [pytest.approx(fix, abs=0.01) for fix in before])

    command(c, "copy", "--none")
    until(lambda: not list(c.node.database.folder.glob("mesh/copies/*")))


def test_labelled_scans_reach_their_owner_once(house, restart, survey):
    a, b, c = house
    at_a, _, at_c = enrol(house, "phone", "label")
    late = [scan | {"id": f"late{n}"} for n, scan in enumerate(on_floor(survey, "1")[:4])]
    late = [scan | {"device": "phone"} for scan in late]
    far = late[0] | {"id": "far", "x": 1e6, "rssi": {"other": -50}}
    b.node.close()
    assert at_c.post("/api/scans", json=[far, *late]).json()["stored"] == 5
    at_a.post("/api/scans", json=late[:2]).raise_for_status()  # its reply from c was lost
    until(lambda: "wait for the node b (5), which is down" in problems(c))
    assert c.admin.delete("/api/scans?id=late3").json() == {"deleted": 1}
    waiting = c.node.database.query("SELECT * FROM outbox WHERE id != 'far'")
    c.node.close()
    b, c = restart(b), restart(c)
    until(lambda: "refused them" in problems(c) and not a.node.database.query("SELECT 1 FROM outbox"))
    assert ids(b, device="phone") == ["late0", "late1", "late2"]
    assert "max_extent_m" in problems(c)
    assert c.node.site.floors() == []
    linked(a.node, b.node, c.node)

    for name in ("late0", "far"):
        assert a.admin.delete("/api/scans", params={"id": name}).json() == {"deleted": 1}
    with c.node.database.writing() as writer:  # as if b's answer had been lost
        writer.executemany(f"INSERT INTO outbox VALUES ({', '.join('?' * len(waiting[0]))})", waiting)
    at_a.post("/api/scans", json=late[:1]).raise_for_status()
    c.send([late[0] | {"id": "attic", "floor": "9"}])
    agreed(a, b, c)
    assert ids(b, device="phone") == ["late1", "late2"]
    assert ids(c) == ["attic"]


def test_waiting_scans_outlast_a_removal_and_a_leaving(site, survey):
    a, b, c = site("abc", mesh_radios="02-00-00-00-00-0A")
    b.send(survey[:5])
    agreed(a, b, c)
    assert [each.radios for each in a.node.joined.topology.router.summaries.values()] == [
        ("02:00:00:00:00:0a",)
    ]
    b.node.close()
    a.send(survey[5:8])
    c.send(survey[8:9])
    assert ids(a) == []
    assert "stored here: 1" in command(c, "leave")
    assert ids(c) == ["s8"]
    admin.remove(a.node.database.folder, "b")
    until(lambda: ids(a) == ["s5", "s6", "s7"])


def test_leaving_stores_every_waiting_scan_that_it_can_and_can_be_tried_again(site, survey, monkeypatch):
    a, b = site("ab")
    a.send([survey[-1] | {"id": "same"}])
    b.send(survey[:5])
    agreed(a, b)
    b.node.close()
    a.send([survey[5] | {"id": "same"}, survey[6], survey[7] | {"id": "far", "x": 6000}])
    assert "wait here for other nodes: 3" in command(a, "floors")
    said = command(a, "leave", fails=True)
    assert "stored here: 2" in said
    assert "max_extent_m" in said
    assert len(ids(a)) == 3

    monkeypatch.setenv("HEARABOUTS_MAX_EXTENT_M", "9000")
    assert "stored here: 1" in command(a, "leave")
    assert "far" in ids(a)
    assert "in no site" in command(a, "leave", fails=True)


def test_the_copies_of_a_removed_node_can_be_imported_and_merged_with_its_own(site, restart, survey, run):
    a, b = site("ab")
    b.send([scan | {"rssi": {name: dbm + 0.1 for name, dbm in scan["rssi"].items()}} for scan in survey])
    agreed(a, b)
    command(a, "copy", "b")
    until(lambda: len(a.get("/api/nodes")[0]["copies"]) == 2)
    b.node.close()
    assert "main/0, main/1" in command(a, "remove", "b")
    until(lambda: not a.node.joined.topology.nodes[a.node.mesh.id].copies)
    folder = a.node.database.folder
    copies = folder.glob("mesh/copies/*")
    assert f"Stored {len(survey)} scans" in run("import", *copies, "--data", folder).stderr

    command(b, "leave")
    join_all([folder, b.node.database.folder])
    linked(a.node, (b := restart(b)).node)
    for floor in "01":
        command(a, "assign", floor, "a")
    until(lambda: not b.node.site.floors())
    agreed(a, b)
    assert ids(a) == sorted(scan["id"] for scan in survey)


def test_a_floor_that_is_split_again_gets_its_overlap_and_its_new_plan(site, survey, building):
    a, b = site("ab")
    a.send(ground := on_floor(survey, "0"))
    agreed(a, b)

    def split():
        command(a, "assign", "0", "a", "b")
        until(lambda: len(ids(a)) < len(ground))
        agreed(a, b)
        return ids(a), ids(b)

    first = split()
    command(a, "assign", "0", "a")
    until(lambda: not b.node.site.floors())
    agreed(a, b)
    a.admin.put("/api/plan?building=main&floor=0", json=building.office.plan()).raise_for_status()
    assert split() == first
    assert b.node.site.plan(("main", "0"))


def test_a_picture_with_no_plan_yet_moves_with_its_floor(site):
    a, b = site("ab")
    Image.new("L", (8, 8)).save(png := io.BytesIO(), "PNG")
    layout = {"plan": None, "picture_bounds": [0, 0, 8, 8], "picture": b64encode(png.getvalue()).decode()}
    a.admin.put("/api/layout?floor=attic", json=layout).raise_for_status()
    command(a, "assign", "attic", "b")
    until(lambda: not a.node.site.floors())
    assert b.get("/api/layout", floor="attic")["picture_bounds"] == [0, 0, 8, 8]


def test_a_floor_on_two_nodes_is_answered_by_both_then_merged_and_split(
    house, live, survey, visits, building
):
    a, b, c = house
    ground, visits = on_floor(survey, "0"), on_floor(visits, "0")
    others = [scan.to_dict() for scan in building.survey(spacing_m=7, repeats=1, seed=5)]
    clashing = [scan | {"id": f"s{n}"} for n, scan in enumerate(on_floor(others, "0"))]
    c.node.site.add([Row.of(Scan.from_dict(scan), "import") for scan in clashing])
    a.admin.put("/api/plan?building=main&floor=0", json=building.office.plan()).raise_for_status()
    agreed(*house)
    assert "is held by a and c, and new scans go to a" in problems(b)
    assert sum(b.locate(scan)["floor"] == "0" for scan in visits) >= 14
    assert "holds it" in command(a, "assign", "main/0", "a", "c", fails=True)
    assert "names no floor" in command(a, "assign", "main/7", "a", fails=True)

    command(b, "assign", "main/0", "a")
    until(lambda: not c.node.site.floors())
    agreed(*house)
    everything = ids(a)
    assert len(everything) == len(ground) + len(clashing)
    assert problems(b) == ""
    whole = [b.locate(scan) for scan in visits]

    assert "zone x ≤" in command(a, "assign", "0", "a", "c")
    until(lambda: len(ids(a)) < len(everything))
    agreed(*house)
    assert sorted({*ids(a), *ids(c)}) == everything
    assert {*ids(a)} & {*ids(c)}
    assert c.node.site.plan(("main", "0"))
    assert "x ≥" in command(b, "floors")
    assert b.admin.delete("/api/plan?building=main&floor=0").status_code == 409

    def error_m(fixes):
        pairs = zip(fixes, visits, strict=True)
        return sum(abs(complex((f["x"] or 0) - s["x"], (f["y"] or 0) - s["y"])) for f, s in pairs) / len(
            visits
        )

    until(lambda: error_m([b.locate(scan) for scan in visits]) < 1.25 * error_m(whole))
    east = max(ground, key=lambda scan: scan["x"]) | {"id": "east"}
    b.send([east])
    until(lambda: ids(c, id="east"))
    assert ids(a, id="east") == ids(b, id="east") == []


def test_an_enrolment_and_its_revocation_reach_every_node(site, restart):
    a, b, c = nodes = site("abc")
    phones, tags = enrol(nodes, "phone"), enrol(nodes, "tag")
    assert b.client(a.node.tokens.issue()[0]).get("/api/status").status_code == 401
    c.node.close()
    assert b.admin.delete("/api/device?device=phone").status_code == 204
    until(lambda: phones[0].get("/api/status").status_code == 401)
    c = restart(c)
    until(lambda: c.node.tokens.devices() == ["tag"])

    a.node.close()
    folder, tag = a.node.database.folder, next(one.id for one in b.node.tokens.listed() if one.device)
    assert CliRunner().invoke(main, ["token", "--data", str(folder), "--revoke", tag]).exit_code == 0
    a = restart(a)
    until(lambda: tags[1].get("/api/status").status_code == 401)
    until(lambda: not any(one.node.tokens.devices() for one in (a, b, c)))


def test_a_backup_restored_without_its_tokens_revokes_none(site, start, run, folder):
    a, b = nodes = site("ab")
    phone, _ = enrol(nodes, "phone")
    backups.back_up(b.node.database, saved := folder.with_name("b.backup"))
    run("restore", saved, "--keep-tokens", "--yes")
    replacement = start(mesh_listen=LOOPBACK)
    join_all([a.node.database.folder, folder])
    until(lambda: replacement.node.tokens.devices() == ["phone"] or a.node.mesh.records.items("revoked"))
    assert phone.get("/api/status").is_success
    assert a.node.mesh.records.items("revoked") == {}


def test_a_track_carries_on_across_nodes_and_owners_learn_no_name(house, live, survey, visits, building):
    live.send(survey)
    assert live.node.learner.wait(30)
    phones, alone, taught = enrol(house, "phone"), live.device("phone"), {"a": [], "b": [], "c": []}
    for one in house:
        one.node.learner.observe = taught[one.node.mesh.name].extend
    rng, began = np.random.default_rng(0), time.time() - 60
    for step in range(9):
        heard = building.scan(np.array([[5.0 + step, 5]]), 1, rng)[0].rssi
        scans = [{"id": f"w{step}", "rssi": dict(heard), "time": began + 2 * step}]
        fix = phones[step % 3].post("/api/scans", json=scans).json()["fixes"][0]
        assert fix == pytest.approx(alone.post("/api/scans", json=scans).json()["fixes"][0], abs=0.1)
        until(lambda fix=fix: all(phone.get("/api/device").json()["fix"] == fix for phone in phones))
    assert abs(fix["x"] - house[0].locate(scans[0])["x"]) > 0.1  # so the track counted
    assert phones[0].get("/api/device").json()["rssi"] == heard
    assert house[0].node.devices.get("phone").readings == {}
    assert phones[0].post("/api/scans", json=scans).json()["duplicates"] == 1

    until(lambda: len(taught["b"]) == 9)
    assert taught["a"] == taught["c"] == []
    assert sorted(name[0] for name in {scan.device for scan in taught["b"]}) == ["p", "~", "~"]
    assert len({scan.device.partition(".")[0] for scan in taught["b"]}) == 3  # a series for each node
    assert not any(scan.id for scan in taught["b"] if scan.device != "phone")


def test_an_owner_adapts_to_scans_sent_elsewhere_and_a_copy_holds_that(house, building):
    a, b, c = house
    (phone,), rng, key = enrol([c], "phone"), np.random.default_rng(1), ("main", "1")
    walk = building.scan(rng.uniform((1, 1), (29, 11), (160, 2)), 1, rng)
    phone.post("/api/scans", json=[{"rssi": dict(scan.rssi)} for scan in walk]).raise_for_status()
    until(lambda: b.node.learner.absorb() or b.node.learner.locator.adaptations)
    assert c.get("/api/changes", building="main", floor="1")["adapted"]
    assert a.node.learner.locator.adaptations == {}
    assert "phone" not in b.node.learner.locator.calibrations

    command(a, "copy", "b")
    path = until(lambda: next(a.node.database.folder.glob("mesh/copies/*.model"), None))
    assert list(Locator.load(path).adaptations) == [key]


def test_a_clock_that_is_put_back_does_not_freeze_a_device(live, survey, monkeypatch):
    live.send(survey)
    phone, clock = live.device("phone"), time.time
    phone.post("/api/scans", json=[{"rssi": survey[0]["rssi"]}])
    monkeypatch.setattr(time, "time", lambda: clock() - 3600)
    until(lambda: phone.get("/api/device").json()["time"] <= time.time())
    phone.post("/api/scans", json=[{"rssi": survey[9]["rssi"]}])
    assert phone.get("/api/device").json()["rssi"] == survey[9]["rssi"]
