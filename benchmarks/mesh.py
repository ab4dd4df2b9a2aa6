"""UJIIndoorLoc as 13 node processes, one for each floor, beside one node that holds them all.

python benchmarks/mesh.py

Everything is on loopback. Each node is asked about every test scan, over HTTP, one scan at a time.
"""

import http.client
import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from _broker import until
from _common import print_table, site
from node_kill import admin_token, started

from hearabouts.evaluation.metrics import score
from hearabouts.locator import Fix
from hearabouts.node.mesh import admin
from hearabouts.node.settings import Settings
from hearabouts.node.sharing.admin import keep_copies
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.site import Row, Site

LOOPBACK = "127.0.0.1:0"

wait = partial(until, seconds=300, every_s=0.1)


class Server:
    def __init__(self, stack, folder, scans):
        with Database(folder) as database:
            rows = [Row.of(replace(scan, id=f"{folder.name}-{n}"), "import") for n, scan in enumerate(scans)]
            Site(database, Settings()).add(rows)
        self.folder, self.headers = folder, {"Authorization": f"Bearer {admin_token(folder)}"}
        serve = [sys.executable, "-m", "hearabouts", "serve", "--data", folder, "--mesh-listen", LOOPBACK]
        self.process, port = stack.enter_context(started([*serve, "--host", "127.0.0.1", "--port", "0"]))
        self.connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
        self.used = 0

    def ask(self, path, body=None):
        if time.monotonic() - self.used > 2:  # the server drops an idle connection
            self.connection.close()
        self.connection.request("POST" if body else "GET", path, body, self.headers)
        reply = self.connection.getresponse()
        content, self.used = reply.read(), time.monotonic()
        assert reply.status == 200, content
        return json.loads(content)

    def fixes(self, bodies, query=""):
        return [Fix(**self.ask(f"/api/locate{query}", body)) for body in bodies]

    def seconds(self, body):
        began = time.perf_counter()
        self.ask("/api/locate", body)
        return time.perf_counter() - began

    def cpu_s(self):
        """Linux only, as is `resident_mb`."""
        return sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15])) / 100

    def resident_mb(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def form_site(nodes):
    for node in nodes[1:]:
        admin.join(node.folder, admin.invite(nodes[0].folder, LOOPBACK, name="n0"), name=node.folder.name)
    for node in nodes:
        wait(
            lambda node=node: (
                [f["state"] for f in node.ask("/api/floors") if f["model"]] == ["up"] * len(nodes)
            )
        )


def latencies_ms(lone, nodes, bodies):
    """The lone node and one of the site's take turns of 25 scans, so that both meet the same load."""
    alone, meshed = [], []
    for turn, start in enumerate(list(range(0, len(bodies), 25)) * 3):
        for server, times in ((lone, alone), (nodes[turn % len(nodes)], meshed)):
            times += [1000 * server.seconds(body) for body in bodies[start : start + 25]]
    return alone, meshed


def main():
    train, test = site("uji")
    bodies = [json.dumps({"rssi": dict(scan.rssi)}) for scan in test]
    with tempfile.TemporaryDirectory() as root, ExitStack() as stack:
        floors = train.floors()
        parts = {"lone": train} | {f"n{n}": train[rows] for n, rows in enumerate(floors.values())}
        with ThreadPoolExecutor(4) as pool:
            lone, *nodes = pool.map(lambda name: Server(stack, Path(root, name), parts[name]), parts)
        form_site(nodes)

        def error_m(server):
            return score(server.fixes(bodies, "?force=true"), test, train).figures()["error_3d_m"]

        def cores(job):
            """The job's result, each server's share of a core meanwhile, and its seconds."""
            before, began = np.array([each.cpu_s() for each in (lone, *nodes)]), time.monotonic()
            result, seconds = job(), time.monotonic() - began
            return result, ([each.cpu_s() for each in (lone, *nodes)] - before) / seconds, seconds

        def answered():
            return sum(member["health"]["answered"] for member in nodes[0].ask("/api/nodes"))

        with ThreadPoolExecutor(len(nodes)) as pool:
            errors = list(pool.map(error_m, nodes))
        seen = answered() / len(bodies) / len(nodes)
        idle = cores(lambda: time.sleep(10))[1]
        (alone, meshed), busy, seconds = cores(lambda: latencies_ms(lone, nodes, bodies))
        used = (busy - idle) * seconds
        medians, tails = zip(
            *((statistics.median(each), statistics.quantiles(each, n=100)[98]) for each in (alone, meshed)),
            strict=True,
        )
        rows = [
            [
                "3D error, over the nodes asked",
                f"{error_m(lone):.3f} m",
                f"{min(errors):.3f} to {max(errors):.3f} m",
            ],
            ["Nodes that score a scan", 1, f"{seen:.2f}"],
            [
                "Median latency",
                f"{medians[0]:.2f} ms",
                f"{medians[1]:.2f} ms, {medians[1] / medians[0]:.1f}×",
            ],
            ["99th percentile", *(f"{each:.1f} ms" for each in tails)],
            [
                "CPU for a scan in all nodes, beyond idling",
                *(f"{1000 * s / len(alone):.1f} ms" for s in (used[0], sum(used[1:]))),
            ],
            [
                "Resident memory, the largest",
                *(f"{max(map(Server.resident_mb, s)):.0f} MB" for s in ([lone], nodes)),
            ],
            ["An idle node", "", f"{idle[1:].mean():.1%} of a core"],
        ]
        print_table(["", "One node", "13 nodes"], rows)

        busiest = max(floors, key=lambda key: len(test.floors()[key]))
        victim = nodes.pop(list(floors).index(busiest))
        asked, copier, whole = nodes[0], nodes[1], nodes[0].fixes(bodies)
        keep_copies(copier.folder, [victim.folder.name])
        wait(lambda: any(member["copies"] for member in asked.ask("/api/nodes")))
        victim.process.kill()
        covered = asked.fixes(bodies)
        keep_copies(copier.folder, [])
        wait(lambda: "missing" in [floor["state"] for floor in asked.ask("/api/floors")])
        rows = [
            [name, *outcome(fixes, test, busiest)]
            for name, fixes in (
                ("Up", whole),
                ("Killed, with a copy", covered),
                ("Killed", asked.fixes(bodies)),
            )
        ]
        header = [
            "The most tested floor's node",
            "Its scans `ok`",
            "Of them on a wrong floor",
            "Other scans `ok`",
        ]
        print_table(header, rows)


def outcome(fixes, test, key):
    own = set(test.floors()[key].tolist())
    ok = {row: (fix.building or "", fix.floor or "") for row, fix in enumerate(fixes) if fix.status == "ok"}
    wrong = sum(ok[row] != key for row in own & ok.keys())
    return f"{len(own & ok.keys())} of {len(own)}", wrong, f"{len(ok.keys() - own)} of {len(test) - len(own)}"


if __name__ == "__main__":
    main()
