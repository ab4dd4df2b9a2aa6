"""FIND3's /data beside /api/scans, the radius of rooms taught by name, and geolocate's accuracy.

python benchmarks/find3.py [speed] [rooms] [geolocate]
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from _common import DATA, print_table, site
from _meters import Client, shown
from node_kill import admin_token, serving

import hearabouts as ha
from hearabouts.formats.plans import read_plan
from hearabouts.node.http.geolocate import TO_95_PERCENT
from hearabouts.plan import Plan
from hearabouts.simulation import Building

ROUNDS, REQUESTS = 5, 300


def speed():
    """The server's processor time for one unlabelled scan. The routes take turns; the best round counts."""
    building = Building()
    visits = [scan.rssi for scan in building.visits(REQUESTS // 2)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hearabouts.toml").write_text("requests_per_second = 1e6\nadapt = false")
        admin = admin_token(folder)
        with serving(folder) as server:
            node = Client(*server, admin)
            node.ask("POST", "/api/scans", [scan.to_dict() for scan in building.survey(repeats=2)])
            node.ask("GET", f"/t/{admin}/api/v1/calibrate/home")
            phone = node.enrol("pixel")

            def ours(rssi):
                node.ask("POST", "/api/scans", [{"rssi": rssi}], phone)

            def theirs(rssi):
                node.ask("POST", f"/t/{phone}/data", {"t": time.time_ns() // 10**6, "s": {"wifi": rssi}})

            best = np.min(
                [[node.each(route, visits) for route in (ours, theirs)] for _ in range(ROUNDS)], axis=0
            )
    print_table(["/api/scans", "/data", "Ratio"], [[*map(shown, best), f"{best[1] / best[0]:.2f}"]])


def errors_and_radii(fixes, test):
    placed = [n for n, fix in enumerate(fixes) if fix.status == "ok" and fix.x is not None]
    x, y, radii_m = np.array([(fixes[n].x, fixes[n].y, fixes[n].radius_m) for n in placed]).T
    return np.hypot(x - test.xy[placed, 0], y - test.xy[placed, 1]), radii_m


def rooms():
    """Training scans keep only the name of the room that they lie in."""
    office = Building(1)
    sites = {
        "flat": (*site("flat"), read_plan(DATA / "flat/plan.geojson")),
        "office, simulated, another phone": (
            office.survey(),
            office.visits(1000, offset_db=-5),
            Plan.from_geojson(office.office.plan()),
        ),
    }
    rows = []
    for name, (train, test, plan) in sites.items():
        named = replace(train, room=plan.room_at(train.xy), xy=np.full_like(train.xy, np.nan))
        locator = ha.Locator().fit(named[named.room != ""]).set_plan(next(iter(train.floors())), plan)
        errors_m, radii_m = errors_and_radii(locator.locate(test), test)
        metres = (f"{value:.1f} m" for value in (errors_m.mean(), np.median(radii_m)))
        rows.append([name, len(plan.rooms), *metres, f"{np.mean(errors_m <= radii_m):.1%}"])
    print_table(["Site", "Rooms", "Mean error", "Median radius", "Inside the radius"], rows)


def geolocate():
    """With an exponential tail, a radius that misses a share m would miss m ** k if k times as large."""
    shares = {}
    for name in ("uji", "tampere", "tuji1", "flat", "tetam", "mall"):
        train, test = site(name)
        errors_m, radii_m = errors_and_radii(ha.Locator().fit(train).locate(test), test)
        inside, inside_wider = (np.mean(errors_m <= factor * radii_m) for factor in (1, TO_95_PERCENT))
        shares[name] = [f"{share:.1%}" for share in (inside, 1 - (1 - inside) ** TO_95_PERCENT, inside_wider)]
    titles = "Inside `radius_m`", "An exponential tail would give", "Inside `accuracy`"
    print_table(["Site", *shares], zip(titles, *shares.values(), strict=True))


if __name__ == "__main__":
    for part in (speed, rooms, geolocate):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
