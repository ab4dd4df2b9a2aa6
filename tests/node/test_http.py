"""What the HTTP layer adds to the library: parameters, statuses and metrics."""

import time

import pytest

from hearabouts.node.errors import Unavailable

HEARD = {"rssi": {"a": -50, "b": -70}}


@pytest.mark.parametrize("more", ["limit=1", "after=1", "flor=2"])
def test_a_deletion_refuses_what_it_would_otherwise_ignore(live, more):
    live.send([HEARD | {"room": "hall"}] * 3)
    assert live.admin.delete(f"/api/scans?room=hall&{more}").status_code == 422
    assert len(live.stored()) == 3


def test_a_special_kind_of_error_keeps_the_status_of_its_kind(live, monkeypatch):
    class Busy(Unavailable):
        pass

    def revert(key):
        raise Busy("the node is busy learning")

    live.send([HEARD | {"room": "hall"}])
    monkeypatch.setattr(live.node.learner, "revert", revert)
    reply = live.admin.delete("/api/changes?floor=")
    assert (reply.status_code, reply.headers.get("Retry-After")) == (503, "5")


def test_the_senders_clock_is_checked_and_corrects_its_scans(live):
    phone, slow = live.device("phone"), time.time() - 3600
    for wrong in ("soon", "nan", "-1", "1e12"):
        reply = phone.post("/api/scans", json=[HEARD], headers={"X-Sent-At": wrong})
        assert (reply.status_code, "X-Sent-At" in reply.json()["detail"]) == (422, True)
    phone.post("/api/scans", json=[HEARD | {"time": slow - 100}], headers={"X-Sent-At": str(slow)})
    assert 100 <= live.get("/api/device", device="phone")["age_s"] < 200


@pytest.mark.parametrize("path", ["/api/locate", "/api/scans"])
def test_routes_that_skip_the_router_are_still_counted_and_refused_as_others_are(live, path):
    reply = live.admin.post(path, content=b"{")
    assert (reply.status_code, reply.headers["cache-control"]) == (422, "no-store")
    assert f'requests_total{{route="{path}",status="422"}} 1' in live.admin.get("/metrics").text
    assert live.admin.put(path).status_code == 405
