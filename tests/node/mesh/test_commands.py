"""``hearabouts mesh``, beside whole nodes."""

import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner
from mesh_rig import LOOPBACK, linked, until

from hearabouts.cli import main
from hearabouts.errors import HearaboutsError
from hearabouts.node.mesh import admin
from hearabouts.node.mesh.code import Code


@pytest.fixture
def mesh(tmp_path, monkeypatch):
    monkeypatch.setenv("HEARABOUTS_MESH_LISTEN", LOOPBACK)

    def mesh(name, *words, fails=False):
        words = ["mesh", *words, "--data", str(tmp_path / name)]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return mesh


def test_running_nodes_join_and_leave_without_a_restart(mesh, start, tmp_path):
    a, b = (start(tmp_path / name, mesh_listen=LOOPBACK).node for name in "ab")
    assert a.mesh is None
    assert "in no site" in mesh("a", "list", fails=True).stderr
    code = mesh("a", "invite", "--name", "hall").stdout
    assert "2 nodes" in mesh("b", "join", f"{code[:30]}\n {code[30:].upper()}", "--name", "loft").stderr
    linked(a, b)
    rows = [line.split() for line in mesh("b", "list").stdout.splitlines()[1:]]
    assert [row[:3] for row in rows] == [["hall", a.mesh.id[:8], "up"], ["loft", b.mesh.id[:8], "this"]]
    assert {(tmp_path / "b/mesh" / name).stat().st_mode & 0o777 for name in ("key.pem", "mesh.db")} == {0o600}
    assert "already in a site" in mesh("b", "join", code, fails=True).stderr
    assert "mesh leave" in mesh("b", "remove", "loft", fails=True).stderr
    assert "no member" in mesh("b", "remove", "cellar", fails=True).stderr
    assert mesh("b", "leave").stderr == "Left the site.\n"
    until(lambda: b.mesh is None and len(a.mesh.members()) == 1)
    assert not (tmp_path / "b/mesh").exists()


def test_a_code_from_a_stopped_node_works_once_it_runs(mesh, peer):
    a, b, invited = peer("a"), peer("b"), mesh("a", "invite")
    assert "not running" in invited.stderr
    with pytest.raises(HearaboutsError, match="start `hearabouts serve` there"):
        admin.join(b.folder, Code.parse(invited.stdout), patience_s=0)
    a.start()
    assert "links to the others when it starts" in mesh("b", "join", invited.stdout).stderr
    linked(a, b.start())
    gone = b.mesh.id[:8]
    b.stop()
    assert f"mesh remove {gone}" in mesh("b", "leave").stderr
    mesh("a", "remove", gone)
    until(lambda: len(a.mesh.members()) == 1)


def test_bad_input_is_named(mesh, peer, start):
    code = mesh("a", "invite").stdout.strip()
    for bad in ("", "é", code[:-8], code[3:], code[:20] + "ab"[code[20] == "a"] + code[21:]):
        assert "not a whole code" in mesh("b", "join", bad, fails=True).stderr
    assert "--name" in mesh("c", "invite", "--name", "a\x1b[2J", fails=True).stderr
    for listen in ("7447", "pi.local:7447", "0.0.0.0:70000"):
        with pytest.raises(HearaboutsError, match="mesh_listen"):
            start(mesh_listen=listen)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port, a = taken.getsockname()[1], peer("a")
        with pytest.raises(HearaboutsError, match="try another --mesh-listen"):
            a.start(f"127.0.0.1:{port}")
        a.start()
        assert "--port" in mesh("a", "invite", "--port", str(port), fails=True).stderr
        assert Code.parse(mesh("a", "invite").stdout).port == Code.parse(code).port
        a.stop()
    (a.folder / "mesh/key.pem").write_text("")
    with pytest.raises(HearaboutsError, match="mesh leave"):
        a.start()
    mesh("a", "leave")
    assert a.start().mesh is None


def test_a_lone_node_needs_no_extra_and_the_commands_name_it(tmp_path):
    script = """if True:
        import pathlib, sys
        sys.modules["zenoh"] = sys.modules["cryptography"] = None
        from hearabouts.cli import main
        from hearabouts.node.service import Node
        with Node(pathlib.Path(sys.argv[1])) as node:
            print(node.mesh)
        main(["mesh", "invite", "--data", sys.argv[1]])"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "None\n")
    assert "install hearabouts[mesh] with" in done.stderr
