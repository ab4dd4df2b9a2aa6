"""From an empty node to a live dot, by the page alone. The scanner is simulated, and posts over HTTP."""

import io
import re
import time

import httpx2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from hearabouts.simulation import Building

BUILDING = Building()
NAME = "<img src=x onerror=alert(1)>"
ORANGE = (217, 87, 0)


def drawing():
    """The office at 20 pixels a metre."""
    image = Image.new("RGB", (600, 300), "white")
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 599, 299), outline="black", width=3)
    for wall in BUILDING.office.walls:
        pen.line([(20 * x, 300 - 20 * y) for x, y in wall], "black", 3)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def dot_of(visit):
    """Where the followed device is drawn, in metres, going by the colour of the screen's pixels."""
    visit.settle()
    picture = visit.page.screenshot(mask=[visit.page.locator("#legend")])
    pixels = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))
    rows, columns = np.nonzero((pixels == ORANGE).all(axis=-1))
    origin, unit = np.array(visit.pixel((0, 0))), np.array(visit.pixel((100, 100)))
    return 100 * ((columns.mean(), rows.mean()) - origin) / (unit - origin)


@pytest.mark.parametrize("size", ["phone", "desktop"])
def test_a_newcomer_gets_from_nothing_to_a_live_dot(visit, node, size):
    visit, rng = visit(node, size, reduced_motion="reduce"), np.random.default_rng(0)
    page = visit.page
    assert not page.evaluate("isSecureContext")
    visit.shoot("welcome")
    visit.fill("Floor name", "Ground")
    visit.press("Add floor")
    visit.sees("Floor plan")
    visit.shoot("start")

    visit.upload("Upload a picture or plan", "plan.png", drawing(), "image/png")
    visit.reads("Set the scale")
    visit.shoot("scale")
    visit.tap((0, 7), (30, 7))
    visit.fill("Length in metres", 30)
    visit.press("Set scale")
    with page.expect_response(re.compile("drafts/plan")):
        visit.press("Find the walls")
    expect(page.get_by_text("the whole picture counts")).to_be_hidden()
    visit.press("Room")
    visit.tap((12, 9), (18, 15))
    visit.press("Finish")
    visit.fill("Name", NAME)
    visit.press("Set name", "Save plan")
    visit.reads("The plan is saved")
    assert node.site.plan(("", "Ground")).area_m2 == pytest.approx(430, abs=20)

    visit.reads("Next, enrol the scanner")
    visit.shoot("saved")
    visit.press("Enrol a scanner")
    visit.fill("Device name", NAME)
    visit.press("Enrol")
    token = re.search(r"TOKEN=(\w+)", page.locator("code").first.inner_text())[1]
    with httpx2.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30) as scanner:

        def scan_at(xy):
            scan = {"rssi": BUILDING.scan(np.array([xy]), 0, rng)[0].rssi, "time": time.time()}
            return (
                scanner.post(f"http://127.0.0.1:{node.port}/api/scans", json=[scan]).raise_for_status().json()
            )

        scan_at((1.0, 7.0))
        visit.reads("Ready: heard")
        visit.shoot("enrol")
        visit.press("Done", "Go to the survey")
        page.get_by_label("Target").select_option(label="About 5 m: a quick first pass")
        visit.press("Start survey")
        for _ in range(80):
            next_step = page.locator("button.large:visible:not([aria-disabled=true])")
            expect(next_step).to_have_text(re.compile("Scan here|Finish"))
            if next_step.inner_text() != "Scan here":
                break
            with page.expect_response(
                lambda reply: '"kind":"scan"' in (reply.request.post_data or "")
            ) as sent:
                next_step.click()
            assert scan_at(sent.value.request.post_data_json["at"])["stored"] == 1
        visit.sees("Done")
        visit.reads("the target was 5.0 m")
        visit.shoot("done")
        visit.press("Finish and go live")
        visit.sees("Live")

        assert node.learner.wait(30)
        errors = []
        for truth in [(3.0, 3.0), (15.0, 12.0), (27.0, 3.0), (21.0, 7.5), (9.0, 12.0)]:
            fix = [scan_at(truth) for _ in range(3)][-1]["fixes"][0]  # a track shows a move within three
            place = np.array([fix["x"], fix["y"]])
            assert any(np.hypot(*(dot_of(visit) - place)) < 0.5 for _ in range(30))
            errors.append(np.hypot(*(place - truth)))
        assert np.mean(errors) < 5
        expect(page.locator(".device b")).to_have_text(NAME)
        assert page.locator("img[onerror]").count() == 0

        visit.press("That's wrong, I am here")
        visit.tap((9, 12))
        visit.reads("Added a scan")
        assert min(np.hypot(each["x"] - 9, each["y"] - 12) for each in node.site.points(("", "Ground"))) < 0.2
