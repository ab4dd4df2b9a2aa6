"""Real servers on loopback, and the Chromium that is on PATH."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from hearabouts.node.demo import Demo
from hearabouts.simulation import Building

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from _browser import SIZES, Visit, chromium, find_chromium, running

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("the page's tests need chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def audit():
    """Checks that a screen has no serious fault of accessibility, and does not scroll sideways."""
    if not AXE.exists():
        pytest.skip("the accessibility test needs axe-core; run npm install")

    def audit(visit, name, scheme="light"):
        page = visit.page
        visit.shoot(name)
        page.emulate_media(color_scheme=scheme)
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text())
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [each for each in found if each["impact"] in ("serious", "critical")] == [], name
        assert page.evaluate(
            "[...document.querySelectorAll('html, #panel')].every(e => e.scrollWidth <= e.clientWidth)"
        ), name

    return audit


@pytest.fixture
def node(tmp_path):
    with running(tmp_path / "node") as node:
        yield node


@pytest.fixture
def demo(node):
    demo = Demo(node, Building())
    demo.step()
    return demo


@pytest.fixture
def visit(browser):
    """Opens a signed-in page. Any console error or request to another host fails the test."""
    visits = []
    with ExitStack() as stack:

        def visit(node, size="phone", **options):
            context = stack.enter_context(browser.new_context(**SIZES[size], **options))
            visits.append(Visit(context.new_page(), node, os.environ.get("HEARABOUTS_SCREENSHOTS"), size))
            return visits[-1]

        yield visit
        assert [fault for each in visits for fault in each.faults] == []
