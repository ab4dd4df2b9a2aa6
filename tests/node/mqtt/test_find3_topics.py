import json

import pytest
from _broker import until


def payload(first, second):
    return f"0200000000AA{first}0200000000bb{second}"


def test_only_a_device_with_the_grant_teaches_and_guesses_come_back(connect, watcher, caplog):
    live = connect(mqtt_find3_family="Home")
    live.device("ESP-1", "label-mqtt")
    live.device("pixel", "label")
    until(lambda: watcher.state("pixel", "room"))
    watcher.publish("home/learn/pixel/cellar", payload(40, 40))
    watcher.publish("home/learn/stranger/cellar", payload(40, 40))
    watcher.publish(f"home/learn/esp-1/{'r' * 300}", payload(40, 40))
    for step in range(4):
        watcher.publish("home/learn/esp-1/Kitchen", payload(40 + step, 80))
        watcher.publish("home/learn/esp-1/hall", payload(80, 40 + step))
    until(lambda: live.get("/api/status")["learned"] == 8)
    assert {scan["room"] for scan in live.stored()} == {"kitchen", "hall"}
    assert "label-mqtt" in caplog.text

    watcher.publish("home/track/pixel", payload(42, 79))
    message = json.loads(until(lambda: watcher.last.get("home/location/pixel")))
    assert message["guesses"][0]["location"] == "kitchen"
    assert message["sensors"]["s"]["wifi"] == {"02:00:00:00:00:aa": -42, "02:00:00:00:00:bb": -79}
    assert "home/location/stranger" not in watcher.last


def test_a_level_of_zero_is_no_reading(connect, watcher):
    connect("pixel", mqtt_find3_family="home")
    watcher.publish("home/track/pixel", payload(42, "00"))
    message = json.loads(until(lambda: watcher.last.get("home/location/pixel")))
    assert message["sensors"]["s"]["wifi"] == {"02:00:00:00:00:aa": -42}


def test_a_guess_has_coordinates_where_the_plan_is_pinned(connect, watcher, furnish, heard):
    live = connect(mqtt_find3_family="home")
    furnish(live, anchor={"latitude": 48, "longitude": 11})
    live.device("pixel").post("/api/scans", json=[{"rssi": heard(3, 3)}])
    message = json.loads(until(lambda: watcher.last.get("home/location/pixel")))
    assert message["sensors"]["gps"] == pytest.approx({"lat": 48.00003, "lon": 11.00004}, abs=3e-5)
