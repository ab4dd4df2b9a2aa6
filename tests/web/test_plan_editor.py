"""The plan editor on the Set up screen."""

import gzip
import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from hearabouts.plan import Plan

sys.path.append(str(Path(__file__).parents[1] / "plan"))

from venues import imdf, zipped

GROUND, BLANK = ("main", "0"), ("", "G")
UPLOAD = "Upload a picture or plan"


@pytest.fixture
def blank(visit, node):
    """A visit to a floor that has no plan."""
    node.site.add_floor(BLANK)
    return visit(node, "desktop")


def places(node):
    return np.array(sorted((point["x"], point["y"]) for point in node.site.points(GROUND)))


def save(visit):
    visit.press("Save plan")
    visit.reads("The plan is saved")


def shade_at(visit, xy):
    """The darkest grey near a place on the map, from 0 to 255."""
    visit.settle()
    x, y = visit.pixel(xy)
    picture = visit.page.screenshot(clip={"x": x - 5, "y": y - 5, "width": 10, "height": 10})
    return np.min(Image.open(io.BytesIO(picture)).convert("L"))


def test_rescaling_and_lining_up_move_the_scans_only_once_saved(visit, node, demo):
    visit, before = visit(node, "desktop"), places(node)
    visit.open("Set up", "Floor plan")
    visit.press("Scale")
    visit.tap((0, 0), (30, 0))
    visit.fill("Length in metres", 60)
    visit.press("Set scale")
    visit.reads("Preview")
    assert places(node) == pytest.approx(before)
    visit.press("Line up scans")
    first, last = 2 * before[[0, -1]]
    visit.tap(first, first + 1, last, last + 1)
    visit.page.reload()  # the draft keeps the move
    save(visit)
    assert node.site.plan(GROUND).bounds == pytest.approx((0, 0, 60, 30))
    shifts = places(node).mean(axis=0) - 2 * before.mean(axis=0)
    assert shifts == pytest.approx((1, 1), abs=0.2)


def test_a_plan_can_be_drawn_and_edited_from_blank(blank, node):
    visit, page = blank, blank.page
    visit.press("Start blank", "Create", "Wall")
    visit.tap((10, 0), (10, 10))
    visit.press("Finish", "Door")
    visit.tap((10, 4), (10, 6))
    visit.press("Obstacle")
    visit.tap((1, 1), (3, 3))
    visit.press("Finish", "Select")
    visit.tap((2, 2))
    visit.press("Delete obstacle", "Stairs")
    page.locator("#map").press("Enter")
    visit.tap((14, 8))
    visit.press("Finish")
    visit.fill("Name", "east")
    visit.press("Set name", "Select")
    visit.tap((18, 2))
    for _ in range(2):
        page.get_by_title("Corner 2").press("ArrowRight")
    visit.press("Pin to the globe")
    visit.fill("Latitude", 60)
    visit.fill("Longitude", 25)
    visit.press("Pin")
    save(visit)
    plan = node.site.plan(BLANK)
    assert sorted(each.kind for each in plan.features) == ["connector", "door", "walkable", "wall"]
    assert plan.blocked([(9, 5), (9, 2)], [(11, 5), (11, 2)]).tolist() == [False, True]
    assert (plan.bounds[2], plan.anchor.latitude) == pytest.approx((20.2, 60))


def test_a_plan_is_replaced_by_geojson_and_a_corner_is_dragged(visit, node, demo):
    visit, before = visit(node, "desktop"), places(node)
    page = visit.page
    visit.open("Set up", "Floor plan")
    for text, reply in (
        ('{"a": 1}', "not GeoJSON"),
        (json.dumps(Plan.rectangle(32, 16).to_geojson()), "Preview"),
    ):
        visit.upload("Replace plan", "plan.json", text.encode())
        visit.reads(reply)
    assert "422" in visit.faults.pop()
    visit.tap((16, 8))
    page.mouse.move(*visit.pixel((32, 16)))
    page.mouse.down()
    page.mouse.move(*visit.pixel((32, 18)), steps=4)
    page.mouse.up()
    save(visit)
    assert node.site.plan(GROUND).bounds == pytest.approx((0, 0, 32, 18), abs=0.2)
    assert places(node) == pytest.approx(before)


def test_a_walkable_area_joins_the_floor_with_no_wall_between(blank, node):
    blank.press("Start blank", "Create", "Walkable")
    blank.tap((12, 3), (12, -2), (18, -2), (18, 3), (12, 3))  # back at the first corner, which finishes it
    blank.reads("20.0 × 12.0 m")
    assert shade_at(blank, (5, 0)) < 128 < shade_at(blank, (15, 0))
    save(blank)
    plan = node.site.plan(BLANK)
    assert plan.area_m2 == pytest.approx(212, abs=1)
    assert plan.blocked([(15, 5), (5, 5)], [(15, -1), (5, -1)]).tolist() == [False, True]


def test_a_wrong_corner_is_refused_at_once_and_can_be_undone_alone(blank, node):
    blank.press("Start blank", "Create", "Obstacle")
    blank.tap((2, 2), (6, 6), (6, 2), (2, 6))
    blank.press("Finish")
    blank.reads("crosses itself")
    blank.press("Undo", "Save plan")
    blank.reads("Finish the shape")
    blank.press("Finish")
    save(blank)
    assert node.site.plan(BLANK).area_m2 == pytest.approx(192, abs=0.5)


def test_a_draft_with_its_picture_outlasts_a_reload(blank, node):
    Image.new("L", (200, 100), "white").save(picture := io.BytesIO(), "PNG")
    blank.upload(UPLOAD, "plan.png", picture.getvalue(), "image/png")
    blank.reads("Set the scale")
    blank.tap((5, 5), (9, 5))
    blank.press("Cancel")
    blank.tap((5, 5), (25, 5))
    blank.fill("Length in metres", 40)
    blank.press("Set scale", "Obstacle")
    blank.tap((10, 10), (20, 20))
    blank.press("Finish")
    blank.page.reload()
    blank.reads("Not saved")
    save(blank)
    assert node.site.plan(BLANK).area_m2 == pytest.approx(60 * 30 - 100, rel=0.01)
    blank.page.reload()
    expect(blank.button("Remove picture")).to_be_visible()
    expect(blank.button("Save plan")).to_be_disabled()


def test_a_draft_is_discarded_only_after_asking_and_then_stays_gone(blank):
    blank.press("Start blank", "Create", "Discard", "Cancel")
    blank.reads("Not saved")
    blank.press("Discard", "Discard changes")
    expect(blank.button("Start blank")).to_be_visible()
    blank.page.reload()
    expect(blank.button("Start blank")).to_be_visible()


def test_an_old_draft_does_not_replace_a_plan_that_was_saved_since(blank, node):
    blank.press("Start blank", "Create")
    node.site.set_plan(BLANK, Plan.rectangle(7, 7))
    blank.page.reload()
    blank.press("Save plan")
    blank.reads("changed elsewhere")
    assert "409" in blank.faults.pop()
    assert node.site.plan(BLANK).area_m2 == 49


def test_a_browser_that_cannot_store_the_draft_warns_before_a_reload(blank):
    blank.page.evaluate("() => { IDBObjectStore.prototype.put = () => { throw new Error('full'); }; }")
    blank.press("Start blank", "Create")
    blank.reads("cannot keep the draft")
    with blank.page.expect_event("dialog") as asked:
        blank.page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    assert asked.value.type == "beforeunload"


def test_an_upload_may_be_imdf_or_a_packed_plan_but_not_a_pdf(blank, node):
    blank.upload(UPLOAD, "plan.pdf", b"%PDF-1.4", "application/pdf")
    blank.reads("screenshot")
    blank.upload(
        UPLOAD, "plan.json.gz", gzip.compress(json.dumps(Plan.rectangle(9, 8).to_geojson()).encode())
    )
    blank.reads("9.0 × 8.0 m")
    blank.upload("Replace plan", "venue.zip", zipped(imdf()))
    blank.reads("pinned to the globe")
    save(blank)
    assert {"Küche", "Bakery"} <= {each.name for each in node.site.plan(BLANK).features}
