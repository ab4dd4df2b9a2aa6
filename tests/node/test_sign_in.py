import io
import os
import re
import shlex
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx2
import pytest

from hearabouts.node import sign_in


def code_in(text):
    return re.search(r"#link=([0-9a-f]+)", text)[1]


def test_a_link_opens_nothing_itself_and_gives_one_session(live, run):
    holder = live.client(code_in(run("token", "--link").stdout))
    assert holder.get("/api/status").status_code == 401
    reply = holder.post("/api/sign-in")
    assert "set-cookie" not in reply.headers
    assert holder.post("/api/sign-in").status_code == 401
    session = live.client(reply.json()["token"])
    assert session.get("/api/tokens").status_code == 200
    assert session.post("/api/sign-out").status_code == 204
    assert session.get("/api/status").status_code == 401


@pytest.mark.parametrize(("later_s", "status"), [(540, 201), (601, 401)])
def test_a_link_lasts_ten_minutes(live, monkeypatch, later_s, status):
    code = code_in(sign_in.new_link(live.node.database, ""))
    monkeypatch.setattr(sign_in, "time", SimpleNamespace(time=lambda: time.time() + later_s))
    assert live.client(code).post("/api/sign-in").status_code == status


def test_a_session_ends_after_thirty_days_and_other_tokens_do_not(live):
    session = live.client(live.admin.post("/api/sign-in").json()["token"])
    for days, status in ((29, 200), (31, 401)):
        live.node.tidy(time.time() + days * 86_400)
        assert session.get("/api/status").status_code == status
    assert live.admin.post("/api/sign-out").status_code == 403
    assert live.admin.get("/api/status").status_code == 200


def test_the_page_is_open_under_a_strict_policy_and_nothing_beside_it_is(live):
    stranger = live.client()
    for path in ("/", "/web/main.js", "/leaflet/leaflet.js"):
        policy = stranger.get(path).raise_for_status().headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    assert stranger.get("/web/%2e%2e/errors.py").status_code == 404
    assert stranger.get("/web/%2e%2e/api/status").status_code == 404


class Terminal(io.StringIO):
    encoding = "utf-8"

    def isatty(self):
        return True


@pytest.mark.parametrize(("host", "has_code"), [("0.0.0.0", True), ("127.0.0.1", False), ("::1", False)])
def test_a_node_on_the_lan_shows_a_qr_code_and_one_on_loopback_says_how(monkeypatch, folder, host, has_code):
    ips = [SimpleNamespace(ip=ip, is_IPv6=False) for ip in ("127.0.0.1", "172.17.0.1", "192.168.1.9")]
    monkeypatch.setattr(sign_in.ifaddr, "get_adapters", lambda: [SimpleNamespace(ips=ips)])
    url = sign_in.page_url(host, 80, secure=False)
    sign_in.show_link(f"{url}/#link=ab", folder, terminal := Terminal())
    assert (url == "http://192.168.1.9:80") == ("█" in terminal.getvalue()) == has_code
    assert ("--host 0.0.0.0" in terminal.getvalue()) != has_code


def test_the_command_for_another_link_can_be_pasted(tmp_path):
    folder = tmp_path / "Application Support"
    sign_in.show_link("http://localhost:80/#link=ab", folder, terminal := Terminal())
    assert shlex.split(terminal.getvalue().splitlines()[-1])[-2:] == ["--data", str(folder)]


@pytest.mark.parametrize("on_terminal", [True, False])
def test_the_demo_prints_a_link_only_to_a_terminal(on_terminal):
    ours, theirs = os.openpty() if on_terminal else os.pipe()
    command = [sys.executable, "-m", "hearabouts", "demo", "--serve"]
    with os.fdopen(ours) as output, subprocess.Popen(command, stderr=theirs) as demo:
        os.close(theirs)
        try:
            text = ""
            while "token --link" not in text and (line := output.readline()):
                text += line
            assert ("#link=" in text) == on_terminal
            if not on_terminal:
                asking = [*command[:3], "token", "--link", "--data", text.rpartition("--data ")[2].strip()]
                text = subprocess.run(asking, capture_output=True, text=True, check=True).stdout
            with httpx2.Client(base_url=re.search(r"(http\S+)#", text)[1], trust_env=False) as client:
                client.headers["Authorization"] = f"Bearer {code_in(text)}"
                client.headers["Authorization"] = f"Bearer {client.post('/api/sign-in').json()['token']}"
                assert client.get("/api/status").json()["simulated"]
                assert [floor["scans"] for floor in client.get("/api/floors").json()] == [240, 0]
        finally:
            demo.terminate()
    assert demo.returncode == 0
