"""How smoothly the page draws the mall's real plan, with 200 devices that replay its test scans."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
from _browser import SIZES, Visit, chromium, running
from _common import DATA, print_table, site

import hearabouts as ha
from hearabouts.node.transfer.importing import Cargo

DEVICES, SECONDS, BATCHES_PER_S = 200, 8, 5

# The gaps between frames, while the map is still or is being dragged to and fro.
FRAMES = """async ([seconds, panning]) => {
    const { map } = (await import("/web/main.js")).view;
    const times = [await new Promise(requestAnimationFrame)];
    while (times.at(-1) - times[0] < 1000 * seconds) {
        if (panning) map.panBy([times.length % 60 < 30 ? 3 : -3, 0], { animate: false });
        times.push(await new Promise(requestAnimationFrame));
    }
    return times;
}"""


def crowd(port, token):
    """Each device sends a scan a second, for ever. It has a process of its own, as devices would."""
    scans = [dict(scan.rssi) for scan in site("mall")[1]]
    with httpx2.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as client:
        start = time.monotonic()
        for turn in range(10**9):
            second, part = divmod(turn, BATCHES_PER_S)
            batch = [
                {"device": f"tag {n}", "rssi": scans[(n * len(scans) // DEVICES + second) % len(scans)]}
                for n in range(part, DEVICES, BATCHES_PER_S)
            ]
            client.post(f"http://127.0.0.1:{port}/api/scans", json=batch).raise_for_status()
            time.sleep(max(start + (turn + 1) / BATCHES_PER_S - time.monotonic(), 0))


def measure(browser, node, size, changes):
    with browser.new_context(**SIZES[size]) as context:
        visit = Visit(context.new_page(), node, None, size)
        visit.reads(f"of {DEVICES} devices")
        for panning in (False, True):
            changes.clear()
            gaps = np.diff(visit.page.evaluate(FRAMES, [SECONDS, panning]))
            figures = 1000 / gaps.mean(), np.quantile(gaps, 0.95), gaps.max(), len(changes) / SECONDS
            yield size, "panning" if panning else "still", *(f"{figure:.0f}" for figure in figures)
        assert visit.faults == []


def main():
    with TemporaryDirectory() as folder, running(Path(folder)) as node, chromium() as browser:
        cargo = Cargo(node.settings)
        cargo.read(str(DATA / "mall" / "train.csv.gz"), {})
        cargo.add_plans(node.site, [ha.read_plan(DATA / "mall" / "plan.geojson")])
        cargo.store(node.site)
        assert node.learner.wait(300)
        for number in range(DEVICES):
            node.tokens.issue(f"tag {number}")
        changes = []
        with subprocess.Popen([sys.executable, __file__, str(node.port), node.tokens.issue()[0]]) as devices:
            try:
                with node.devices.listening(changes.append):
                    while len(changes) < DEVICES and devices.poll() is None:
                        time.sleep(0.1)
                    rows = [row for size in SIZES for row in measure(browser, node, size, changes)]
            finally:
                devices.terminate()
    print_table(
        ["Size", "Map", "Frames a second", "95% of frames (ms)", "Worst (ms)", "Fixes a second"], rows
    )


if __name__ == "__main__":
    crowd(*sys.argv[1:]) if sys.argv[1:] else main()
