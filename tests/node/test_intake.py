import json
import math
import re
import time

import pytest

HEARD = {"rssi": {"a": -50, "b": -72, "c": -81}}
AT = {"x": 1, "y": 1}


def test_a_labelled_scan_is_stored_once_and_counts_in_fixes(live, survey):
    assert live.locate(survey[0])["status"] == "unknown"
    assert live.send(survey)["stored"] == len(survey)
    again = live.send(survey[:3])
    assert (again["stored"], again["duplicates"], len(again["fixes"])) == (0, 3, 3)
    fix, truth = live.locate(survey[-5]), survey[-5]
    assert fix["floor"] == "1"
    assert math.dist((fix["x"], fix["y"]), (truth["x"], truth["y"])) < 3
    assert live.get("/api/status")["scans"] == live.get("/api/status")["learned"] == len(survey)


def test_field_case_2_a_cached_list_with_a_place_counts_once_even_across_a_restart(start):
    scans = [
        HEARD | {"id": f"{x}-{n}", "time": 1767225600, "x": x, "y": 1} for x in (1, 12) for n in range(5)
    ]
    live = start()
    reply = live.device("phone", "label").post("/api/scans", json=scans[:7]).json()
    assert (reply["stored"], reply["stale"]) == (1, 6)
    assert "throttling" in reply["warning"]
    live.node.close()
    live = start()
    live.device("phone", "label").post("/api/scans", json=scans[7:])
    assert [scan["x"] for scan in live.stored()] == [1]


def test_a_monitor_is_labelled_where_the_admin_put_it_and_keeps_its_latest_scans(start):
    live = start(monitor_scans=4)
    live.send([HEARD | {"id": "surveyed", "floor": "2", "x": 9, "y": 9, "device": "wall"}])
    monitor = live.device("wall", "monitor", place={"floor": "2", "x": 3.5, "y": 8})
    for n in range(6):
        monitor.post("/api/scans", json=[{"id": str(n), "rssi": {"a": -50 - n}, "x": 0, "y": 0}])
    kept = [(scan["id"], scan["floor"], scan["x"]) for scan in live.stored()]
    assert kept == [("surveyed", "2", 9), *((str(n), "2", 3.5) for n in range(2, 6))]


def test_equal_readings_are_fresh_only_if_their_ages_say_so(live):
    monitor, now = live.device("wall", place={"room": "hall"}), time.time()
    scans = [
        HEARD | {"time": now - ago, "info": {"a": {"age_ms": age}}}
        for ago, age in ((20, 0), (10, 10_000), (0, 5))
    ]
    reply = monitor.post("/api/scans", json=scans).json()
    assert (reply["stored"], reply["stale"]) == (2, 1)


def test_networks_that_opted_out_are_dropped(live):
    live.send([AT | {"rssi": {"a": -50, "b": -60, "Home_NOMAP": -40}, "info": {"b": {"ssid": "flat_nomap"}}}])
    (scan,) = live.stored()
    assert scan["rssi"] == {"a": -50}
    assert "info" not in scan


@pytest.mark.parametrize(
    ("limit", "scans", "status"),
    [
        ({"max_body_bytes": 50}, [HEARD | AT] * 3, 413),
        ({"max_batch": 2}, [HEARD | AT] * 3, 413),
        ({"max_readings": 2}, [HEARD | AT], 413),
        ({"max_transmitters": 2}, [HEARD | AT], 422),
        ({"max_floors": 1}, [HEARD | AT, HEARD | AT | {"floor": "2"}], 422),
        ({"max_extent_m": 100}, [HEARD | AT, HEARD | {"x": 500, "y": 0}], 422),
        ({"max_scans": 2}, [HEARD | AT] * 3, 507),
    ],
)
def test_a_batch_past_a_limit_is_refused_whole_and_names_the_setting(start, limit, scans, status):
    live = start(**limit)
    reply = live.admin.post("/api/scans", json=scans)
    assert reply.status_code == status
    assert next(iter(limit)) in reply.json()["detail"]
    assert live.get("/api/floors") == []


def test_a_body_of_undeclared_length_is_limited_too(start):
    live = start(max_body_bytes=50)
    for path in ("/api/scans", "/api/tokens"):
        assert live.admin.post(path, content=iter([b" " * 40] * 3)).status_code == 413


def test_deleted_transmitters_stop_counting(start):
    live = start(max_transmitters=3)
    live.send([HEARD | AT | {"id": "old"}])
    live.admin.delete("/api/scans?id=old")
    assert live.send([AT | {"rssi": {"d": -50}}])["stored"] == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "JSON is broken"),
        ("[" * 5000, "JSON is broken"),
        ('[{"rssi": {"a": NaN}}]', "JSON is broken"),
        ('[{"rssi": {}, "room": "\\ud800"}]', "JSON is broken"),
        ('{"rssi": {}}', "send a list"),
        ('[{"rssi": {}}, {"rssi": {"a": 70}}]', "scan 2: .* dBm are negative"),
        ('[{"rssi": {"a": -1}, "info": {"a": {"mhz": 1e999}}}]', "range"),
        (json.dumps([{"rssi": {}, "room": "r" * 201}]), "limit is 200"),
    ],
    ids=range(8),
)
def test_bad_bodies_are_explained(live, body, message):
    reply = live.admin.post("/api/scans", content=body)
    assert reply.status_code == 422
    assert re.search(message, reply.json()["detail"])


def test_a_full_disk_gives_an_error_while_locating_goes_on_and_the_retry_is_stored(start, survey):
    live = start(history_days=1)
    live.send(survey[:30])
    phone, writer = live.device("phone", "label"), live.node.database.writer
    writer.execute("PRAGMA max_page_count = 1")  # SQLite then fails just as it does on a full disk
    reply = phone.post("/api/scans", json=survey[30:])
    assert (reply.status_code, "disk is full" in reply.json()["detail"]) == (507, True)
    walk = [{"rssi": scan["rssi"]} for scan in survey[:30] * 3]
    assert phone.post("/api/scans", json=walk).json()["fixes"][0]["status"] == "ok"
    writer.execute("PRAGMA max_page_count = 1000000")
    assert phone.post("/api/scans", json=survey[30:]).json()["stored"] == len(survey) - 30


def test_by_default_a_located_device_leaves_nothing_on_disk(live, survey):
    live.send(survey)
    phone = live.device("phone")
    written = live.node.database.writer.total_changes
    phone.post("/api/scans", json=[{"rssi": survey[0]["rssi"]}])
    assert phone.get("/api/device").json()["fix"]["status"] == "ok"
    assert live.node.database.writer.total_changes == written
    assert phone.get("/api/history").status_code == 409


def test_history_is_kept_for_its_time_and_erased_when_turned_off(start):
    live, now = start(history_days=1), time.time()
    phone = live.device("phone")
    phone.post("/api/scans", json=[{"rssi": {"a": -50}, "time": now - hours * 3600} for hours in (20, 1)])
    assert len(phone.get("/api/history").json()) == 2
    live.node.tidy(now + 5 * 3600)
    assert [past["time"] for past in phone.get("/api/history").json()] == [
        pytest.approx(now - 3600, abs=0.01)
    ]
    live.node.close()
    assert start().node.database.query("SELECT * FROM history") == []


def test_a_late_scan_does_not_move_a_device_back_and_a_silent_one_is_away(live, survey):
    live.send(survey)
    phone, now = live.device("phone"), time.time()
    phone.post("/api/scans", json=[{"rssi": survey[1]["rssi"], "time": now - 500}])
    assert phone.get("/api/device").json()["fix"]["status"] == "away"
    for scan, ago in ((survey[-1], 0), (survey[0], 30)):
        phone.post("/api/scans", json=[{"rssi": scan["rssi"], "time": now - ago}])
    assert phone.get("/api/device").json()["fix"]["floor"] == "1"
    events = []
    with live.node.devices.listening(events.append):
        for _ in range(2):
            live.node.devices.announce_departures(now + 500, 120)
    assert [event["fix"]["status"] for event in events] == ["away"]


def test_a_device_that_reports_while_departures_are_announced_is_not_among_them(live, survey):
    now, events = time.time(), []
    live.send(survey)
    first, second = (live.device(name) for name in "ab")
    for phone in (first, second):
        phone.post("/api/scans", json=[{"rssi": survey[0]["rssi"], "time": now - 10}])

    def listener(event):
        events.append((event["device"], event["fix"]["status"]))
        if event["device"] == "a":
            second.post("/api/scans", json=[{"rssi": survey[1]["rssi"]}])

    with live.node.devices.listening(listener):
        live.node.devices.announce_departures(now, 5)
    assert events == [("a", "away"), ("b", "ok")]
