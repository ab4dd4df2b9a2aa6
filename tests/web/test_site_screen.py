"""The page of a node that holds no floor, in a site of three."""

import sys
from contextlib import ExitStack
from pathlib import Path

from _broker import until
from _browser import running
from playwright.sync_api import expect

from hearabouts.node.storage.site import Row
from hearabouts.plan import Plan
from hearabouts.scans import Scan
from hearabouts.simulation import Building

sys.path.append(str(Path(__file__).parents[1] / "node" / "mesh"))

from mesh_rig import LOOPBACK, join_all, linked


def test_any_page_shows_the_whole_site_and_what_is_missing(visit, audit, tmp_path):
    building, names = Building(), ("cellar", "ground", "upstairs")
    scans = [
        Scan.from_dict(s.to_dict() | {"id": f"s{n}"}) for n, s in enumerate(building.survey(spacing_m=4))
    ]
    with ExitStack() as stack, ExitStack() as doomed:
        asked, *owners = nodes = [
            each.enter_context(running(tmp_path / name, mesh_listen=LOOPBACK))
            for name, each in zip(names, (stack, stack, doomed), strict=True)
        ]
        visit = visit(asked)
        expect(visit.page.get_by_role("link", name="Site")).to_be_hidden()
        join_all([tmp_path / name for name in names])
        linked(*nodes)
        for floor, node in zip("01", owners, strict=True):
            node.site.set_plan(("main", floor), Plan.from_geojson(building.office.plan()))
            node.site.add([Row.of(scan, "import") for scan in scans if scan.floor == floor])
        until(lambda: all(len(node.joined.topology.parts) == 2 for node in nodes))
        owners[0].intake.take(owners[0].tokens.issue("phone")[1], [{"rssi": scans[-1].rssi}])

        visit.page.reload()
        visit.open("Site", "Site")
        visit.reads("Nodes up: 3 of 3.")
        visit.press("Show Floor 1, main")
        visit.reads("1 of 1 device on this floor.")
        visit.shoot("another-floor")
        visit.open("Quality", "Fixes within each distance")
        visit.open("Survey", "On another node")

        visit.press("Show the site")
        doomed.close()
        visit.reads("Missing: Floor 1, main.")
        visit.reads("Down. Last reached")
        audit(visit, "site")
        visit.press("Show Floor 1, main")
        visit.reads("A node for this floor is not answering.")
        visit.shoot("missing-floor")
        visit.page.goto("about:blank")
