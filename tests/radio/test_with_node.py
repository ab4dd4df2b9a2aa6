"""The agent against a real node process, through a loopback relay that can lose the network."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from shutil import copytree

import httpx2
import pytest

from hearabouts.node.storage.database import Database


class Relay(BaseHTTPRequestHandler):
    """``network`` is up, down, or one way: the node gets the request, and its answer is lost."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.network != "down":
            reply = self.server.node.post(self.path, content=body, headers=dict(self.headers))
            if self.server.network == "up":
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)


@pytest.fixture
def node():
    """A client of the running node."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "hearabouts", "serve", "--data", "node", "--port", str(port)]
    with (
        subprocess.Popen(command) as process,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        try:
            for _ in range(1200):
                assert process.poll() is None
                with suppress(httpx2.TransportError):
                    client.get("/healthz")
                    break
                time.sleep(0.05)
            yield client
        finally:
            process.terminate()


@pytest.fixture
def agent(node, run):
    relay = HTTPServer(("127.0.0.1", 0), Relay)
    relay.node = node
    threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()

    def agent(device, options, *, network="up", fails=False):
        relay.network = network
        url = f"http://127.0.0.1:{relay.server_port}"
        return run(f"agent {url} --token-file {device} --wait 0 {options}", fails=fails)

    yield agent
    relay.shutdown()
    relay.server_close()


def enrol(run, device, options=""):
    Path(device).write_text(run(f"token --data node --device {device} {options}").stdout)


def stored():
    with Database(Path("node")) as database:
        return [json.loads(body) for (body,) in database.query("SELECT body FROM scans ORDER BY seq", [])]


def test_two_points_in_a_dead_zone_are_stored_once_at_their_own_positions(agent, tools, run):
    enrol(run, "pixel", "--grant locate --grant label")
    tools.nmcli({1: -50, 2: -72, 3: -81}, {1: -75, 2: -48, 3: -60})
    agent("pixel", "--at 1,1 -n 1", network="down", fails=True)
    assert "2 queued" in agent("pixel", "--at 12,1 -n 1", network="down", fails=True).stderr
    assert stored() == []
    copytree("share/hearabouts", "copy")

    agent("pixel", "-n 0", network="one way", fails=True)
    for folder in ("share/hearabouts", "copy"):
        assert "Delivered 2 scans, of which the node had 2" in agent("pixel", f"-n 0 --data {folder}").stderr
    points = [(scan["x"], scan["y"], scan["rssi"]["02:00:00:00:00:01"]) for scan in stored()]
    assert points == [(1, 1, -50), (12, 1, -75)]


def test_a_simulated_survey_then_a_walk_that_is_located(agent, run):
    enrol(run, "surveyor", "--grant locate --grant label")
    enrol(run, "walker")
    agent("surveyor", "--simulate --labels -n 12")
    assert len(stored()) == 12
    fixes = [json.loads(line) for line in agent("walker", "--simulate -n 5").stdout.splitlines()]
    assert len(fixes) == 5
    assert {fix["floor"] for fix in fixes if fix["status"] == "ok"} == {"0"}
    assert len(stored()) == 12


def test_grants_decide_what_is_labelled(agent, tools, run):
    enrol(run, "hall", "--grant monitor --at 3.5,8 --floor 2")
    enrol(run, "guest")
    tools.nmcli({1: -50}, {1: -52}, {1: -54})
    agent("hall", "-n 2")
    assert "grant label" in agent("guest", "--room attic -n 1", fails=True).stderr
    assert [(scan["x"], scan["y"], scan["floor"]) for scan in stored()] == [(3.5, 8, "2")] * 2
    (refused,) = Path("share").rglob("refused.jsonl")
    assert json.loads(refused.read_text())["room"] == "attic"
