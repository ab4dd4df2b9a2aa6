import csv
import io
import json
import logging
import time
import tracemalloc

import numpy as np
import pytest
from _broker import Clock, replay, until
from click.testing import CliRunner

import hearabouts as ha
from hearabouts.cli import main
from hearabouts.node.mqtt.espresense import Espresense
from hearabouts.node.pooling import Pool

IRK = "irk:00112233445566778899aabbccddeeff"


def test_real_walks_reach_home_assistant_about_as_well_as_locate_tracks_them(
    data, run, start, broker, watcher
):
    train, test = (str(data / "tetam" / f"{part}.csv.gz") for part in ("train", "test"))
    run("import", train)
    run("token", "--device", "tag")
    live, walks = start(mqtt_url=broker.url, mqtt_find3_family="done", away_after_s=1e5), ha.read_scans(test)
    live.node.learner.locator.save("tetam.model")
    table = CliRunner().invoke(main, ["locate", "tetam.model", test, "--track", "--force"]).stdout
    tracked = np.array([(row["x"], row["y"]) for row in csv.DictReader(io.StringIO(table))], dtype=float)

    shown = replay(live.node, watcher, "tag", walks)

    known = ~np.isnan(shown[:, 0])
    assert known.mean() > 0.97
    ours, theirs = (np.linalg.norm(xy - walks.xy, axis=1)[known].mean() for xy in (shown, tracked))
    assert ours <= 1.1 * theirs


@pytest.mark.usefixtures("short_windows")
def test_a_phone_is_enrolled_by_its_secret_id_which_is_kept_nowhere(run, connect, watcher, folder, caplog):
    caplog.set_level(logging.DEBUG, "hearabouts")
    live = connect()
    assert "secret key" in run("token", "--heard-as", IRK, fails=True).stderr
    topic = f"espresense/devices/{IRK}/kitchen"
    assert "the id alone" in run("token", "--device", "Anna", "--heard-as", topic, fails=True).stderr
    run("token", "--device", "Anna", "--heard-as", IRK.upper())
    assert (
        "belongs to the device 'Anna'" in run("token", "--device", "B", "--heard-as", IRK, fails=True).stderr
    )
    watcher.publish(f"espresense/devices/{IRK}/hall", "{")
    watcher.report(IRK, {"hall": -70.5, "study": -80}, adjustment=4)
    until(lambda: live.get("/api/device", device="Anna")["rssi"] == {"hall": -70.5, "study": -80})
    ours = [message for message in watcher.log if not message[0].startswith("espresense/")]
    shown = f"{ours} {caplog.text} {run('token', '--list').stdout} {live.get('/api/tokens')}"
    assert "irk#" in shown
    assert IRK[4:] not in shown.lower()
    assert not any(IRK[4:].encode() in file.read_bytes().lower() for file in folder.glob("*.json"))
    assert IRK[4:] not in str([tuple(row) for row in live.node.database.query("SELECT * FROM tokens")])


@pytest.mark.usefixtures("short_windows")
def test_a_tag_is_known_by_its_id_alone_or_by_its_mac_and_strangers_are_not(connect, watcher):
    live = connect("wifi-02:00:00:00:00:09")
    live.admin.post("/api/tokens", json={"device": "keys", "heard_as": "tile:ABC"}).raise_for_status()
    watcher.publish("espresense/devices/stranger/hall", '{"mac": "020000000001", "rssi": -50}')
    watcher.report("tile:abc", {"hall": -60})
    watcher.report("apple:1005:9", {"hall": -61})
    until(lambda: [device["heard"] for device in live.get("/api/devices")] == [1, 1])
    assert live.get("/api/device", device="keys")["rssi"] == {"hall": -60}
    until(lambda: "Readings: 3, of enrolled devices: 2." in live.get("/api/status")["notes"][0])


@pytest.mark.usefixtures("short_windows")
@pytest.mark.parametrize("version", [3, 5])
def test_no_message_stops_the_subscriber(connect, watcher, version, caplog):
    watcher.publish("espresense/devices/tag/stale", '{"rssi": -40}', qos=1, retain=True).wait_for_publish()
    live = connect("tag", mqtt_version=version, mqtt_find3_family="home")
    junk = [b"", b"\xff\xfe", b"[]", b"null", b"{}", b"[" * 9000, b'{"rssi": NaN}', b'{"rssi": true}']
    junk += [b'{"rssi": "-60"}', b'{"rssi": 1e999}', b'{"rssi": -' + b"9" * 400 + b"}", b'{"rssi": 20}']
    junk += [b'{"rssi": -60, "rxAdj": []}', json.dumps({"rssi": -60, "name": "x" * 2_000_000})]
    for payload in junk:
        for topic in ("espresense/devices/tag/bad", "espresense/rooms/bad/status", "home/track/tag"):
            watcher.publish(topic, payload)
        watcher.publish("homeassistant/status", payload)
    for topic in ("tag/", "/hall", f"tag/{'r' * 5000}", f"{'d' * 5000}/hall", "tag/ ", "tag/hall/battery"):
        watcher.publish(f"espresense/devices/{topic}", '{"rssi": -50, "mac": 7}')
    watcher.report("tag", {"hall": -60})
    assert until(lambda: live.get("/api/device", device="tag")["rssi"]) == {"hall": -60}
    until(lambda: "dropped as malformed" in live.get("/api/status")["notes"][0])
    assert [state for topic, state in watcher.log if topic.startswith("hearabouts/nodes/")] == ["online"]
    assert [record.exc_info for record in caplog.records if record.levelno >= logging.WARNING] == [False]


@pytest.mark.usefixtures("short_windows")
def test_a_tag_is_the_scanner_of_a_guided_survey(connect, watcher, furnish, heard):
    live = connect("tag")
    furnish(live, surveyed=False)
    survey = live.admin.post("/api/surveys", json={"floor": "1", "device": "tag"}).raise_for_status().json()
    path = f"/api/surveys/{survey['id']}"
    stops = [(x, y) for x in (1, 6, 11) for y in (1, 4, 7)]
    for stop in stops:
        live.admin.post(f"{path}/taps", json={"kind": "scan", "at": stop}).raise_for_status()
        watcher.report("tag", heard(*stop))
        until(lambda: live.get(path)["taps"][-1]["scans"])
    live.admin.post(f"{path}/end").raise_for_status()
    assert sorted({(scan["x"], scan["y"]) for scan in live.stored()}) == stops
    assert live.node.learner.wait(30)
    until(
        lambda: (
            watcher.report("tag", heard(1, 2)) or time.sleep(0.1) or watcher.state("tag", "room") == "Kitchen"
        )
    )


def test_strangers_ids_and_keys_stay_in_no_cache(live):
    take = Espresense(live.node, time.time).handlers["espresense/devices/+/+"]
    tracemalloc.start()
    for number in range(2000):
        reading = {"id": f"irk:{number:032x}", "mac": f"06{number:010x}", "rssi": -60}
        take(["espresense", "devices", reading["id"], "hall"], json.dumps(reading).encode(), False)
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/hearabouts/*")])
    tracemalloc.stop()
    assert sum(trace.size for trace in held.traces) < 50_000  # the names alone take 300 kB


class Pooled:
    """A pool on a driven clock, and the scans that the node took from it."""

    def __init__(self, live, monkeypatch):
        live.node.tokens.issue("tag")
        self.clock, self.scans, take = Clock(time.time() - 100), [], live.node.intake.take
        monkeypatch.setattr(
            live.node.intake, "take", lambda by, scans: self.scans.extend(scans) or take(by, scans)
        )
        self.pool = Pool(live.node, window_s=1, hold_s=10, clock=self.clock)

    def after(self, seconds, **rssi):
        self.clock.now += seconds
        for receiver, dbm in rssi.items():
            self.pool.hear(receiver, "tag", dbm)
        assert self.pool.flush() == 0
        self.clock.now += 1
        return self.pool.flush() and self.scans[-1]


def test_a_reading_counts_until_it_is_old_or_its_receiver_goes_offline(live, monkeypatch, furnish):
    furnish(live)
    pooled = Pooled(live, monkeypatch)
    pooled.pool.set_online("retired", False)
    assert pooled.after(0, hall=-60).partial  # the others have not had their turn yet
    scan = pooled.after(5, study=-70, attic=-80)
    assert (scan.rssi, scan.partial) == ({"hall": -60, "study": -70, "attic": -80}, False)
    assert not pooled.after(0)
    assert pooled.after(3, study=-71).rssi == {"study": -71, "attic": -80}
    pooled.pool.set_online("attic", False)
    scan = pooled.after(0, study=-72)
    assert (scan.rssi, scan.partial) == ({"study": -72}, True)
    assert not pooled.after(0, attic=-81).partial


def test_a_stop_takes_no_reading_from_the_way_there(live, monkeypatch, furnish):
    furnish(live, surveyed=False)
    pooled = Pooled(live, monkeypatch)
    survey = live.admin.post("/api/surveys", json={"floor": "1", "device": "tag"}).json()
    pooled.after(0, hall=-90, study=-90, attic=-90)
    tap = {"kind": "scan", "at": (2, 2), "time": pooled.clock.now, "seconds": 12}
    live.admin.post(f"/api/surveys/{survey['id']}/taps", json=tap).raise_for_status()
    pooled.after(1, hall=-60)
    pooled.after(1, study=-70)
    assert live.stored() == []
    pooled.after(3, hall=-61)
    assert [scan["rssi"] for scan in live.stored()] == [{"hall": -61, "study": -70}]


def test_a_still_device_is_neither_throttled_nor_away(live, monkeypatch):
    pooled = Pooled(live, monkeypatch)
    for pause in (0, 0, 0, 4, 0, 4):
        pooled.after(pause, hall=-60, study=-70, attic=-80)
        assert not live.get("/api/device", device="tag")["throttled"]
    assert live.get("/api/device", device="tag")["time"] == pytest.approx(pooled.clock.now - 1)


def test_a_backlog_makes_one_scan_of_the_newest_readings_and_memory_is_bounded(start, monkeypatch):
    pooled = Pooled(start(max_readings=3), monkeypatch)
    for number in range(5000):
        pooled.pool.hear(f"r{number % 50}", "tag", -90 + number // 100)
    assert pooled.after(0).rssi == {"r0": -41, "r1": -41, "r2": -41}
    assert len(pooled.scans) == 1


def test_a_room_is_taught_only_for_the_time_given(live, monkeypatch):
    pooled = Pooled(live, monkeypatch)
    pooled.pool.teach("tag", "kitchen", 2.5)
    for dbm in (-60, -61, -62):
        pooled.after(0, hall=dbm)
    assert [(scan["room"], scan["rssi"]["hall"]) for scan in live.stored()] == [
        ("kitchen", -60),
        ("kitchen", -61),
    ]
