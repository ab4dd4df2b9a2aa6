"""Sites to test with: nodes in this process on loopback, and real processes in network namespaces."""

import ctypes
import os
import secrets
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path

import _broker
import node_kill

from hearabouts.node.mesh import MeshSupervisor, admin

LOOPBACK = "127.0.0.1:0"
HTTP_PORT = 8765

# Shifts the wall clock for Python and Zenoh alike. Debian's libfaketime breaks Python's time.sleep.
_CLOCK = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    if (!failed && clock == CLOCK_REALTIME) now->tv_sec += AHEAD;
    return failed;
}
"""


until = partial(_broker.until, seconds=60, every_s=0.02)


def linked(*nodes):
    """Wait until the nodes, which have a ``mesh``, see just each other and hold the same records."""

    def settled():
        meshes = [node.mesh for node in nodes]
        return (
            all(meshes)
            and all(mesh.alive() | {mesh.id} == {other.id for other in meshes} for mesh in meshes)
            and all(member.addresses for member in meshes[0].members() if member.alive)
            and len({mesh.records.digest for mesh in meshes}) == 1
        )

    until(settled)


def agreed(*nodes):
    """Wait until every node routes to all that the nodes have stored."""

    def settled():
        stored = {
            (one.node.mesh.id, f["building"], f["floor"]) for one in nodes for f in one.node.site.floors()
        }
        return all(
            not one.node.learner.behind()
            and not one.node.database.query("SELECT 1 FROM outbox")
            and {(each.node, *each.key) for each in one.node.joined.topology.parts.values()} == stored
            for one in nodes
        )

    until(settled)


def enrol(nodes, name, *grants):
    """A client of each node, with one token that the first issued."""
    token = nodes[0].admin.post("/api/tokens", json={"device": name, "grants": grants}).json()["token"]
    clients = [one.client(token) for one in nodes]
    until(lambda: all(client.get("/api/status").is_success for client in clients))
    return clients


def join_all(folders):
    """Make one site of folders whose first node is running. Each is named as its folder."""
    for folder in folders[1:]:
        code = admin.invite(folders[0], LOOPBACK, name=folders[0].name)
        admin.join(folder, code, name=folder.name)


class Peer:
    """The mesh of a node, with nothing above it."""

    def __init__(self, folder, beside=nullcontext):
        self.folder, self.beside, self.supervisor = folder, beside, None

    @property
    def mesh(self):
        return self.supervisor.mesh

    def start(self, listen=LOOPBACK):
        self.supervisor = MeshSupervisor(self.folder, listen, self.beside).__enter__()
        return self

    def stop(self):
        if self.supervisor:
            self.supervisor.close()


def _run(*words, text=None):
    done = subprocess.run(list(map(str, words)), input=text, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{words}: {done.stderr}"
    return done.stdout


def _enter(namespace):
    with Path("/run/netns", namespace).open() as handle:
        assert ctypes.CDLL(None).setns(handle.fileno(), 0) == 0


class Host:
    """A machine on a `Network`. Its HTTP is on its own loopback, which no fault touches."""

    def __init__(self, namespace, folder):
        self.namespace, self.folder, self.name = namespace, folder, folder.name
        self.log = folder.with_suffix(".log")
        self.address = self.process = self._token = None
        self.inside = ThreadPoolExecutor(8, initializer=_enter, initargs=[namespace])

    def command(self, *words, text=None):
        return _run("ip", "netns", "exec", self.namespace, *words, text=text)

    def cli(self, *words):
        """The output of a ``hearabouts`` command on this machine's folder."""
        return self.command(sys.executable, "-m", "hearabouts", *words, "--data", self.folder).strip()

    def start(self, *flags, clock_s=0):
        """Run ``hearabouts serve``, with a clock that is ``clock_s`` ahead. `ready` waits for it."""
        environment = dict(os.environ)
        if clock_s:
            environment["LD_PRELOAD"] = library = str(self.folder.with_suffix(".so"))
            _run("cc", "-shared", "-fPIC", f"-DAHEAD={clock_s}L", "-o", library, "-xc", "-", text=_CLOCK)
        serve = [sys.executable, "-m", "hearabouts", "serve", "--data", self.folder, *flags]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["ip", "netns", "exec", self.namespace, *serve], stderr=log, env=environment
            )
        return self

    def ready(self):
        until(lambda: "listening on" in self.log.read_text() or self.process.poll() is not None, seconds=120)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def http(self, method, path, body=None, token=None):
        """The JSON of a successful reply, by default to an admin. ``body`` is text."""
        self._token = self._token or node_kill.admin_token(self.folder)
        return self.inside.submit(node_kill.ask, HTTP_PORT, token or self._token, method, path, body).result()

    def move(self, address):
        """Take a new address, as from DHCP."""
        self.command("ip", "address", "flush", "dev", "eth0")
        self.command("ip", "address", "add", f"{address}/24", "dev", "eth0")
        self.address = address

    def sees(self):
        """Whether each member is alive, by name."""
        return {member.name: member.alive for member in admin.members(self.folder)}


class Network(ExitStack):
    """Hosts on one bridge, all in namespaces of their own, with no route to anything else. Needs root."""

    def __init__(self, folder):
        super().__init__()
        self.hosts, self._folder, self._prefix = [], folder, f"ha{secrets.token_hex(3)}"
        self._sides, self._loss = [], 0

    def __enter__(self):
        self._switch = self._namespace("switch")
        _run("ip", "-n", self._switch, "link", "add", "br0", "up", "type", "bridge", "mcast_snooping", "0")
        return self

    def host(self, name):
        host, port = Host(self._namespace(name), self._folder / name), f"port{len(self.hosts)}"
        self.callback(host.inside.shutdown)
        self.callback(host.kill)
        cable = ["type", "veth", "peer", "name", "eth0", "netns", host.namespace]
        _run("ip", "-n", self._switch, "link", "add", port, "up", "master", "br0", *cable)
        for device in ("lo", "eth0"):
            host.command("ip", "link", "set", device, "up")
        self.hosts.append(host)
        host.move(f"10.77.0.{len(self.hosts)}")
        return host

    def site(self, *names):
        """Running hosts, joined by the commands alone."""
        first, *others = hosts = [self.host(name).start() for name in names]
        for host in hosts:
            host.ready()
        for host in others:
            host.cli("mesh", "join", first.cli("mesh", "invite", "--name", first.name), "--name", host.name)
        self.settle(*hosts)
        return hosts

    def settle(self, *hosts):
        """Wait until each of the hosts sees just these alive."""
        names = {host.name for host in hosts}
        until(lambda: all({name for name, up in host.sees().items() if up} == names for host in hosts))

    def partition(self, *sides):
        """Each side is a list of hosts. Packets between sides vanish."""
        self._sides = sides
        self._filter()

    def heal(self):
        self.partition()

    def lose(self, percent):
        """Drop so many of the packets that reach each host."""
        self._loss = percent
        self._filter()

    def _filter(self):
        for host in self.hosts:
            cut = [other for side in self._sides if host not in side for other in side]
            rules = [f"ip saddr {other.address} drop" for other in cut]
            rules += [f"numgen random mod 100 < {self._loss} counter drop"] * bool(self._loss)
            chain = "".join(f"iifname eth0 {rule};" for rule in rules)
            table = f"table ip faults {{ chain in {{ type filter hook input priority 0; {chain} }}; }}"
            host.command("nft", "-f", "-", text=f"flush ruleset\n{table}\n")

    def _namespace(self, name):
        _run("ip", "netns", "add", namespace := f"{self._prefix}-{name}")
        self.callback(_run, "ip", "netns", "delete", namespace)
        return namespace
