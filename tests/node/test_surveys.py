import time

import pytest

from hearabouts.plan import Plan
from hearabouts.survey import Survey

CACHED = {"a": -50, "b": -72, "c": -81}


class Walker:
    """A surveyor with a page and a scanner. Times are seconds from a moment five minutes ago."""

    def __init__(self, live):
        self.live, self.zero, self.phone = live, time.time() - 300, live.device("phone")
        live.admin.put("/api/plan?floor=2", json=Plan.rectangle(14, 4).to_geojson()).raise_for_status()
        wanted = {"floor": "2", "device": "phone", "strategy": "lattice"}
        self.url = (
            "/api/surveys/" + live.admin.post("/api/surveys", json=wanted).raise_for_status().json()["id"]
        )

    def tap(self, when, kind="scan", **fields):
        tap = {"kind": kind, "time": self.zero + when, **fields}
        return self.live.admin.post(f"{self.url}/taps", json=tap).raise_for_status().json()

    def deliver(self, *moments, rssi=None, clock_s=0):
        scans = [
            {"id": f"t{when}", "time": self.zero + when + clock_s, "rssi": rssi or CACHED | {"a": -20 - when}}
            for when in moments
        ]
        headers = {"X-Sent-At": str(time.time() + clock_s)}
        return self.phone.post("/api/scans", json=scans, headers=headers).raise_for_status().json()

    def places(self):
        return {scan["id"]: round(scan["x"], 2) for scan in self.live.stored()}

    def restart(self, start):
        self.live.node.close()
        self.live = start()
        self.phone = self.live.device("phone")


@pytest.fixture
def walker(live):
    return Walker(live)


def test_following_the_guidance_labels_scans_at_each_stop(walker):
    stops = [walker.live.get(walker.url)["guidance"]["stop"]]
    for when in (0, 20):
        walker.tap(when)
        assert walker.deliver(when + 1, when + 2)["stored"] == 2
        stops.append(walker.live.get(walker.url)["guidance"]["stop"])
    assert len({tuple(stop) for stop in stops}) == 3
    assert [[scan["x"], scan["y"]] for scan in walker.live.stored()] == [stops[0]] * 2 + [stops[1]] * 2
    assert [tap["scans"] for tap in walker.live.get(walker.url)["taps"]] == [2, 2]


def test_a_tap_at_the_next_stop_keeps_the_route(live):
    phone, guide = live.device("phone"), Survey(Plan.rectangle(20, 12))
    live.admin.put("/api/plan?floor=2", json=guide.plan.to_geojson()).raise_for_status()
    url = (
        "/api/surveys/" + live.admin.post("/api/surveys", json={"floor": "2", "device": "phone"}).json()["id"]
    )
    for n in range(4):
        assert live.get(url)["guidance"]["stop"] == list(guide.guidance().stop)
        live.admin.post(f"{url}/taps", json={"kind": "scan"}).raise_for_status()
        phone.post("/api/scans", json=[scan := {"rssi": CACHED | {"a": -40 - n}}]).raise_for_status()
        guide.record(scan)


def test_field_case_2_a_throttled_scanner_counts_once_and_is_explained(walker):
    walker.tap(0, at=[1, 1])
    walker.deliver(1, 2, 3, 4, 5, rssi=CACHED)
    walker.tap(30, at=[12, 1])
    assert walker.deliver(31, 32, 33, 34, 35, rssi=CACHED)["stale"] == 5
    assert walker.places() == {"t1": 1}
    assert "throttling" in walker.live.get(walker.url)["scanner"]["warning"]


@pytest.mark.parametrize("clock_s", [0, -3600, 86_400])
def test_field_case_15_a_queue_delivered_twice_is_stored_once_at_its_own_places(walker, start, clock_s):
    walker.tap(0, at=[1, 1])
    walker.tap(50, at=[12, 1])
    queue = (2, 6, 30, 52, 56)  # the third was made on the way
    assert walker.deliver(*queue, clock_s=clock_s)["stored"] == 4
    assert walker.deliver(*queue, clock_s=clock_s)["duplicates"] == 5
    walker.restart(start)
    assert walker.deliver(*queue, clock_s=clock_s)["stored"] == 0
    assert walker.places() == {"t2": 1, "t6": 1, "t52": 12, "t56": 12}


def test_taps_may_come_after_their_scans_twice_and_across_a_restart(walker, start):
    walker.deliver(2, 52)
    walker.restart(start)
    for _ in range(2):
        walker.tap(0, at=[1, 1], id="first")
        state = walker.tap(50, at=[12, 1], id="second")
    assert walker.places() == {"t2": 1, "t52": 12}
    assert len(state["taps"]) == 2


def test_a_late_scan_does_not_move_the_surveyor_back_and_moving_on_ends_a_stop(walker):
    walker.tap(0, at=[1, 1])
    walker.tap(4, "move", at=[12, 1])
    walker.deliver(2, 6)
    assert walker.places() == {"t2": 1}
    assert walker.live.get(walker.url)["guidance"]["here"] == [12, 1]


def test_undo_deletes_one_taps_scans_for_good(walker):
    walker.tap(0, at=[1, 1], id="wrong")
    walker.tap(20, at=[12, 1])
    walker.deliver(2, 22)
    walker.live.admin.delete(f"{walker.url}/taps/wrong").raise_for_status()
    walker.deliver(2, 3)
    assert walker.places() == {"t22": 12}


def test_scans_on_a_walk_are_placed_between_its_marks_whenever_they_come(walker):
    walker.deliver(5)
    walker.tap(0, "walk", marks=[[1, 1, walker.zero], [11, 1, walker.zero + 20]])
    walker.deliver(15, 25)
    assert walker.places() == {"t5": 3.5, "t15": 8.5}
    sprint = {"kind": "walk", "marks": [[1, 1, walker.zero + 30], [11, 1, walker.zero + 31]]}
    assert "too far apart" in walker.live.admin.post(f"{walker.url}/taps", json=sprint).json()["detail"]


def test_an_ended_survey_takes_late_scans_and_holds_no_others(walker):
    admin = walker.live.admin
    walker.tap(0, at=[1, 1])
    walker.deliver(40)
    assert (
        admin.post("/api/surveys", json={"floor": "2", "device": "phone", "strategy": "lattice"}).status_code
        == 409
    )
    admin.post(f"{walker.url}/end")
    walker.deliver(2, 41)
    assert walker.places() == {"t2": 1}
    assert walker.live.node.database.query("SELECT * FROM held") == []
    assert admin.post(f"{walker.url}/taps", json={"kind": "skip"}).status_code == 409


def test_skip_block_and_a_budget_change_the_guidance(walker):
    stops = [walker.live.get(walker.url)["guidance"]["stop"]]
    stops += [walker.tap(0, kind)["guidance"]["stop"] for kind in ("skip", "block")]
    assert len({tuple(stop) for stop in stops}) == 3
    reply = walker.live.admin.put(f"{walker.url}/goal", json={"budget_s": 0.01})
    assert reply.json()["guidance"]["verdict"] == "budget-spent"
