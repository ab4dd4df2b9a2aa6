"""Every feature's processor time through Python, the CLI, HTTP and MQTT, beside a peer or a plain floor.

    python benchmarks/sweep.py [start] [room] [uji] [tenfold] [FEATURE ...]

The features are the names in `FEATURES`. Linux only, and all traffic is on loopback.
"""

import compileall
import copy
import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from _common import DATA, best_seconds, print_table, site
from _meters import Client, cli, cpu_seconds, each, run_python, shown
from _swept import MANY, SEED, Site
from _walks import timed
from node import EMPTY, memory_mb
from node_kill import serving, started
from sklearn.ensemble import ExtraTreesRegressor

import hearabouts as ha
from hearabouts.node.storage.database import DATABASE_FILE
from hearabouts.scans.trimming import trimmed
from hearabouts.simulation import Building, Office
from hearabouts.threads import one_thread

UPDATES, STOPS, PEER_FLOORS = 20, 30, 3


def read(s):
    ours, theirs = (each(reader, [s.file], 2) for reader in (ha.read_scans, pd.read_csv))
    yield "Read the file", shown(ours), "", "", "", f"`pandas.read_csv`: {shown(theirs)}"


def fit(s):
    floors = [trimmed(s.train[rows]) for rows in list(s.train.floors().values())[:PEER_FLOORS]]
    trees = ExtraTreesRegressor(100, max_features=0.3, random_state=0)
    peer = best_seconds(lambda: [trees.fit(f.readings.to_dense(-105), f.xy) for f in floors], 1)
    peer *= len(s.train) / sum(map(len, floors))
    command, served = shown(*cli("fit", s.file, "-o", s.folder / "cli.model")), shown(*s.uploaded[1:])
    yield "Fit", shown(s.fitted[1]), command, served, "", f"extra trees: {shown(peer)}"


def locate(s):
    one, many = (cli("locate", s.model, s.written("test.csv", scans)) for scans in (s.test[:1], s.test))
    with s.node() as node:
        node.locate(s.singles)
        served = node.locate(s.singles * 2)
    yield "Locate a scan", shown(s.one_fix), shown(one[0]), shown(served), "", f"kNN: {shown(s.knn[0])}"
    ours = each(s.locator.locate, [s.test])
    yield f"Locate {len(s.test):,}", shown(ours), shown(many[0]), "", "", f"kNN: {shown(s.knn[1])}"


def track(s):
    walk = timed(ha.Scans.from_records(s.walk), 2 * np.arange(len(s.walk)), "walk")
    ours = each(ha.Tracker(s.locator).step, list(walk), 1)
    command = cli("locate", s.model, s.written("walk.csv", walk), "--track")[0]
    with s.node() as node:
        node.locate(s.walk[:20])
        token = node.enrol("phone")
        served = node.each(lambda rssi: node.ask("POST", "/api/scans", [{"rssi": rssi}], token), s.walk)
    bridged = s.over_mqtt("track/tag", s.walk)
    command = f"{shown(command)} for {len(walk)}"
    yield "Track a scan", shown(ours), command, shown(served), bridged, f"one fix: {shown(s.one_fix)}"


def update(s):
    new = [replace(scan, id=f"new-{n}") for n, scan in enumerate(s.floor_test[:UPDATES])]
    ours, refit = each(copy.copy(s.locator).update, new, 1), each(ha.Locator().fit, [s.floor], 2)
    with s.node() as node:
        node.locate(s.walk[:20])
        served = node.each(lambda scan: node.ask("POST", "/api/scans", [scan.to_dict()]), new)
    bridged, floor = s.over_mqtt("learn/tag/hall", s.walk[:UPDATES]), f"refitting its floor: {shown(refit)}"
    yield "Learn a labelled scan", shown(ours), "", shown(served), bridged, floor


def observe(s):
    crowd = ha.Scans.from_records({"rssi": scan.rssi, "device": "phone"} for scan in s.test)
    locator = ha.Locator.load(s.model)
    floor, ours = each(locator.locate, [crowd]) / len(crowd), each(locator.observe, [crowd], 1) / len(crowd)
    batches = [[{"rssi": scan.rssi} for scan in crowd[at : at + 100]] for at in range(0, len(crowd), 100)]
    with s.node(adapt="true") as node:
        node.locate([scan.rssi for scan in crowd])
        token = node.enrol("crowd")

        def send(batch):
            node.ask("POST", "/api/scans", batch, token)
            time.sleep(0.5)

        served = node.each(send, batches) * len(batches) / len(crowd)
    yield "Learn an unlabelled scan", shown(ours), "", shown(served), "", f"locating it: {shown(floor)}"


def survey(s):
    (left, bottom), (right, top) = s.floor.xy.min(axis=0) - 0.5, s.floor.xy.max(axis=0) + 0.5
    ring = [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]
    shape = {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    plan = {"type": "FeatureCollection", "units": "m", "features": [shape]}
    guide, made = ha.Survey(ha.Plan.from_geojson(plan), stopping=False), []

    def step(_):
        made.append(s.floor[np.hypot(*(s.floor.xy - guide.guidance().stop).T).argmin()].rssi)
        guide.record(ha.Scans.from_records(made[-1:]))

    ours = each(step, range(STOPS), 1)
    files = s.written("floor.csv", s.floor), s.written("floor-test.csv", s.floor_test)
    command = cli("survey", "replay", *files, "--budget", 300, "--no-stop")[0]
    with s.node() as node:
        token = node.enrol("surveyor")
        node.ask("POST", "/api/floors", {"floor": "new"})
        node.ask("PUT", "/api/plan?floor=new", plan)
        wanted = {"floor": "new", "device": "surveyor", "stopping": False}
        path = f"/api/surveys/{node.ask('POST', '/api/surveys', wanted)['id']}"

        def visit(rssi):
            node.ask("POST", f"{path}/taps", {"kind": "scan"})
            node.ask("POST", "/api/scans", [{"rssi": rssi}], token)
            node.ask("GET", path)

        served = node.each(visit, made)
        node.ask("DELETE", "/api/floors?floor=new")
    command = f"{shown(command)} for 5 min"
    yield "A survey's stop", shown(ours), command, shown(served), "", "the scan itself: 4 s"


def heat(s):
    names = [name for name in s.floor.transmitters if s.locator.signal_map(s.key, name)]
    ours = each(lambda name: s.locator.signal_map(s.key, name), names)
    with s.node() as node:
        paths = [f"/api/maps/signal?{urlencode(s.where | {'transmitter': name})}" for name in names]
        node.locate(s.walk[:20])
        served = node.each(lambda path: node.ask("GET", path), list(islice(cycle(paths), 100)))
        floor = each(json.dumps, [node.ask("GET", paths[0])], 10)
    yield "Heat map", shown(ours), "", shown(served), "", f"`json.dumps` of it: {shown(floor)}"


def import_(s):
    command = cli("import", s.file, "--data", s.folder / "cli")
    floor = run_python("-c", f"import pandas; pandas.read_csv({str(s.file)!r})")
    yield "Import", "", shown(*command), shown(s.uploaded[0]), "", f"a script that reads it: {shown(*floor)}"


def export(s):
    with s.node() as node:
        served = node.each(lambda path: node.ask("GET", path), ["/api/export"])
    with closing(sqlite3.connect(s.data / DATABASE_FILE)) as database:
        floor = each(lambda sql: database.execute(sql).fetchall(), ["SELECT body FROM scans"])
    archive, table = (cli("export", s.folder / name, "--data", s.data) for name in ("out.zip", "out.csv"))
    yield "Export", "", shown(*archive), shown(served), "", f"reading the rows: {shown(floor)}"
    written = f"{(s.folder / 'out.csv').stat().st_size / 1e6:.3g} MB written"
    yield "Export a wide table", "", shown(*table), "", "", written


def restart(s):
    ours, floor = each(ha.Locator.load, [s.model], 2), each(lambda path: dict(np.load(path)), [s.model])
    with s.node() as node:
        node.ask("GET", "/api/status")
        served = cpu_seconds(node.process), memory_mb(node.process)[1]
    yield "Load, or restart", shown(ours), "", shown(*served), "", f"`numpy.load`: {shown(floor)}"
    first = each(lambda fresh: fresh.locate(s.walk[0]), [ha.Locator.load(s.model)], 1)
    yield "The first fix after that", shown(first), "", "", "", f"a later one: {shown(s.one_fix)}"


FEATURES = {
    job.__name__.strip("_"): job
    for job in (read, fit, import_, restart, locate, track, heat, export, update, observe, survey)
}


def start():
    def least(*arguments):
        return shown(min(run_python(*arguments)[0] for _ in range(5)))

    for name, ours, floor in (
        ("`import hearabouts`", ("-c", "import hearabouts"), "pass"),
        ("`hearabouts --help`", ("-m", "hearabouts", "--help"), "import click"),
        ("Importing `Locator`", ("-c", "from hearabouts import Locator"), "import sklearn.neighbors"),
    ):
        yield name, least(*ours), f"`{floor}`: {least('-c', floor)}"
    floor = "import fastapi, uvicorn, scipy.linalg"
    with tempfile.TemporaryDirectory() as folder, serving(folder) as (process, port):
        Client(process, port).ask("GET", "/healthz")
        yield "Starting an empty node", shown(cpu_seconds(process)), f"`{floor}`: {least('-c', floor)}"
        with started([sys.executable, "-c", EMPTY]) as bare:
            node, empty = Client(process, port), Client(*bare)
            ours = node.each(lambda _: node.ask("GET", "/healthz"), range(3000))
            floor = empty.each(lambda _: empty.ask("POST", "/api/locate"), range(3000))
        yield "`GET /healthz`", shown(ours), f"an empty FastAPI route: {shown(floor)}"


def simulated(floors, scans, **options):
    building = Building(floors, seed=SEED, **options)
    tests = max(MANY // floors, UPDATES)
    made = building.visits(scans + tests)
    unseen = np.arange(len(made)) % (scans + tests) < tests
    return made[~unseen], made[unseen]


SITES = {
    "room": lambda: simulated(1, 60, access_points=8, office=Office(6, 6, 1)),
    "uji": lambda: (*site("uji"), DATA / "uji" / "train.csv.gz"),
    "tenfold": lambda: simulated(130, 1534, access_points=24, office=Office(80, 30, 14)),
}


def main(words):
    if unknown := words - {"start", *SITES, *FEATURES}:
        sys.exit(
            f"{min(unknown)} is not start, a site ({', '.join(SITES)}) or a feature ({', '.join(FEATURES)})"
        )
    compileall.compile_dir(Path(ha.__file__).parent, quiet=1)  # as installing does
    os.environ["OMP_NUM_THREADS"] = "1"
    if "start" in words or not words:
        print_table(["Start-up", "Takes", "Floor or peer"], start())
    features = [job for name, job in FEATURES.items() if name in words] or FEATURES.values()
    for name in [name for name in SITES if name in words] or ([] if words == {"start"} else SITES):
        with tempfile.TemporaryDirectory() as folder, one_thread():
            made = Site(Path(folder), *SITES[name]())
            rows = (row for job in features for row in job(made))
            print_table([name, "Python", "CLI", "HTTP", "MQTT", "Peer or floor"], rows)


if __name__ == "__main__":
    main(set(sys.argv[1:]))
