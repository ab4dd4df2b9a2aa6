import logging
import re

import pytest

from hearabouts.node.http.app import openapi

HEARD = {"rssi": {"a": -50, "b": -70}}
LABELLED = HEARD | {"x": 1, "y": 1}
ROUTES = [
    (method, re.sub(r"\{\w+\}", "x", path), operation["description"])
    for path, operations in openapi()["paths"].items()
    for method, operation in operations.items()
]


def test_every_route_but_healthz_refuses_a_request_with_no_valid_token(live):
    for client in (live.client(), live.client("0" * 40)):
        answered = {path for method, path, _ in ROUTES if client.request(method, path).status_code != 401}
        assert answered == {"/healthz"}
        assert client.get("/no/such/route").status_code == 401


def test_a_device_reaches_the_routes_of_its_grants_and_no_others(live):
    anyones = {"/healthz", "/openapi.json", "/api/status"}
    anyones |= {"/api/devices", "/api/stream", "/api/geojson/fixes"}  # which list only what it may see
    own = {"/api/device", "/api/history"}
    readers = {path for _, path, description in ROUTES if description.endswith("Grant: `read-all`.")}
    assert len(readers) > 15
    for grants, gets, posts in (
        (["receiver"], anyones, {"/api/scans"}),
        (["label", "label-mqtt"], anyones | own, {"/api/scans", "/api/locate"}),
        (["read-all"], anyones | own | readers, set()),
    ):
        device = live.device(grants[0], *grants)
        reached = {
            (method, path)
            for method, path, _ in ROUTES
            if device.request(method, path, params={"seconds": 0}, json=[]).status_code != 403
        }
        assert reached == {*(("get", path) for path in gets), *(("post", path) for path in posts)}


def test_field_case_20_labelling_and_deleting_need_a_token(live):
    live.send([LABELLED | {"id": "good"}])
    for client, status in ((live.client(), 401), (live.device("phone"), 403)):
        assert client.post("/api/scans", json=[LABELLED]).status_code == status
        assert client.delete("/api/scans?id=good").status_code == status
    assert [scan["id"] for scan in live.stored()] == ["good"]


def test_a_device_speaks_and_sees_only_for_itself(live):
    phone, _, wall = live.device("phone"), live.device("tag"), live.device("wall", "read-all")
    phone.post("/api/scans", json=[HEARD | {"device": "tag"}])
    assert [each["device"] for each in phone.get("/api/devices").json()] == ["phone"]
    assert phone.get("/api/device?device=tag").status_code == 403
    assert {each["device"]: each["heard"] for each in wall.get("/api/devices").json()} == {
        "phone": 2,
        "tag": 0,
        "wall": 0,
    }
    assert wall.post("/api/scans", json=[HEARD]).status_code == 403
    assert wall.post("/api/locate", json=HEARD).status_code == 403


def test_a_receiver_reports_on_enrolled_devices_only_and_learns_no_position(live):
    receiver, _ = live.device("esp", "receiver"), live.device("tag")
    reply = receiver.post(
        "/api/scans", json=[HEARD | {"device": name} for name in ("tag", "stranger")]
    ).json()
    assert (reply["dropped"], reply["fixes"]) == (1, [None, None])
    assert {each["device"]: each["heard"] for each in live.get("/api/devices")} == {"esp": 0, "tag": 2}


def test_tokens_made_and_revoked_by_the_command_count_at_once(live, run):
    client = live.client(run("token", "--device", "pixel", "--grant", "label").stdout.strip())
    assert client.post("/api/scans", json=[LABELLED]).json()["stored"] == 1
    token_id, _, grants, _ = run("token", "--list").stdout.splitlines()[-1].split()
    assert grants == "locate,label"
    run("token", "--revoke", token_id)
    assert client.get("/api/status").status_code == 401


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--grant", "label"], "name the device"),
        (["--device", "a", "--grant", "admin"], "there is no grant 'admin'"),
        (["--device", "a", "--grant", "monitor"], "where it is mounted"),
        (["--device", "a", "--floor", "2"], "needs x and y, or a room"),
        (["--device", " "], "needs a name"),
        (["--device", "a", "--at", "3"], "X,Y"),
        (["--revoke", "nope"], "no such token"),
    ],
)
def test_the_token_command_names_what_is_wrong(run, arguments, message):
    assert message in run("token", *arguments, fails=True).stderr


def test_a_token_reaches_neither_the_disk_nor_the_log_nor_the_metrics(live, folder, caplog):
    caplog.set_level(logging.DEBUG, "hearabouts")
    token = live.node.tokens.issue()[0]
    for client in (live.client(token), live.client()):
        for path in (f"/t/{token}/data", f"/api/status?key={token}", f"/api/surveys/{token}"):
            client.get(path)
    logged = [record.getMessage() for record in caplog.records if record.name.startswith("hearabouts")]
    assert len(logged) == 6
    assert token not in "".join(logged) + live.admin.get("/metrics").text
    live.node.close()
    assert token.encode() not in (folder / "node.db").read_bytes()


def test_a_device_that_is_too_fast_is_told_when_to_retry_and_others_go_on(start):
    live = start(requests_per_second=0.2)
    phone, other = live.device("phone"), live.device("other")
    replies = [phone.get("/api/status") for _ in range(4)]
    assert [replies[0].status_code, replies[-1].status_code] == [200, 429]
    assert replies[-1].headers["Retry-After"] == "1"
    assert other.get("/api/status").status_code == 200
