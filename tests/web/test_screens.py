"""The page on the demo's building."""

import re
import zipfile
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

from hearabouts.node.demo import SCANNER
from hearabouts.plan import Plan
from hearabouts.simulation import Building

GROUND, UPSTAIRS = ("main", "0"), ("main", "1")


def start_upstairs(visit):
    visit.open("Survey", "Top up the survey")
    visit.press("Survey Floor 1, main instead")
    visit.sees("Survey this floor")
    visit.press("Start survey")
    visit.sees("Go to the orange dot")


def scans_shown(visit, number):
    expect(visit.page.locator(".stats dd").last).to_have_text(str(number))


def scan(visit, times=1):
    for _ in range(times):
        before = int(visit.page.locator(".stats dd").last.inner_text())
        visit.press("Scan here")
        scans_shown(visit, before + 1)


def places(node, key=GROUND):
    return np.array(sorted((point["x"], point["y"]) for point in node.site.points(key)))


@pytest.mark.parametrize(("size", "scheme"), [("phone", "dark"), ("desktop", "light")])
def test_axe_finds_nothing_serious_on_any_screen(visit, node, demo, audit, size, scheme):
    visit = visit(node, size)
    page, check = visit.page, partial(audit, visit, scheme=scheme)
    with demo.running():
        visit.reads("Simulation")
        page.get_by_role("button", name="Guest phone").click()
        check("live")
        visit.open("Set up", "Floor plan")
        visit.tap((15, 12))
        check("setup")
        visit.open("Quality", "Fixes within each distance")
        check("error")
        for tab, text in (("Signal", "Strongest"), ("Points", "surveyed points")):
            visit.press(tab)
            visit.reads(text)
            check(tab.lower())
        visit.open("Survey", "Top up the survey")
        check("target")
        start_upstairs(visit)
        scan(visit, 9)
        check("survey")
    visit.open("Admin", "Tokens")
    check("admin")
    visit.press("Enrol a device")
    check("dialog")
    visit.press("Cancel", "Sign out")
    visit.sees("Sign in")
    check("sign-in")


def test_a_survey_outlasts_a_dead_zone_and_a_reload(visit, node, demo):
    visit = visit(node)
    page = visit.page
    with demo.running():
        start_upstairs(visit)
        scan(visit)
        expect(visit.button("Skip")).to_be_enabled()
        page.route(re.compile("/api/surveys/.*/taps"), lambda route: route.abort())
        for _ in range(2):
            visit.press("Scan here")
            visit.reads("out of reach")
            page.get_by_role("button", name="Scanning").click()
        page.reload()
        visit.reads("4 taps will be sent")
        assert len(places(node, UPSTAIRS)) == 1
        page.unroute_all(behavior="wait")
        scans_shown(visit, 3)
        assert len(places(node, UPSTAIRS)) == 3

        visit.press("Undo")
        scans_shown(visit, 2)
        visit.press("Skip", "I am here instead")
        visit.tap((15, 7.5))
        visit.sees("Scan where you are")
        scan(visit)
        assert np.hypot(*(places(node, UPSTAIRS) - (15, 7.5)).T).min() < 0.2

        visit.press("Walk and mark")
        page.clock.set_fixed_time(start := page.evaluate("Date.now() / 1000"))
        visit.tap((2, 7.5))
        page.clock.set_fixed_time(start + 0.9)
        with page.expect_response(re.compile("/taps")) as walked:
            visit.tap((4, 7.5))
        assert walked.value.json()["taps"][-1]["kind"] == "walk"
        visit.press("Stop walking", "End survey", "End now")
        visit.sees("Quality")
    visit.faults[:] = [fault for fault in visit.faults if not re.search("ERR_FAILED|404", fault)]


def test_a_throttled_scanner_is_explained(visit, node, demo):
    visit = visit(node)
    start_upstairs(visit)
    caller = next(each for each in node.tokens.listed() if each.device == SCANNER)
    node.intake.take(caller, [{"rssi": {"a": -50, "b": -60, "c": -70}}] * 2)
    visit.reads("turn off Wi-Fi scan throttling")


def test_readings_go_on_after_a_reply_that_was_cut_short(visit, node, demo):
    visit = visit(node)
    visit.page.route(re.compile("/api/device[?]"), lambda route: route.fulfill(body='{"dev'), times=1)
    visit.open("Survey", "Top up the survey")
    visit.reads("Ready: heard")


def test_a_survey_can_go_on_after_it_is_done(visit, node, demo):
    visit = visit(node)
    with demo.running():
        visit.open("Survey", "Top up the survey")
        visit.page.get_by_label("Target").select_option(label="About 8 m: halls and malls")
        visit.press("Start survey")
        visit.sees("Done")
        visit.press("Keep going")
        visit.sees("orange dot")
        scan(visit)


def test_a_part_with_no_door_is_still_pointed_out_when_the_survey_is_done(visit, node, demo):
    plan = node.site.plan(GROUND).to_geojson()
    wall = {"type": "LineString", "coordinates": [[24, 0], [24, 15]]}
    plan["features"].append({"type": "Feature", "properties": {"kind": "wall"}, "geometry": wall})
    node.site.set_plan(GROUND, Plan.from_geojson(plan))
    visit = visit(node)
    visit.open("Survey", "Top up the survey")
    visit.press("Start survey")
    visit.sees("Done")
    visit.reads("Is a door missing from the plan?")


def test_the_map_follows_a_device_to_another_floor(visit, node, demo):
    building, visit = Building(), visit(node)
    survey = building.survey(spacing_m=3, repeats=1)
    node.intake.take(node.tokens.issue()[1], list(survey[survey.floor == "1"]))
    assert node.learner.wait(30)
    visit.page.get_by_role("button", name="Tool cart").click()
    cart = next(each for each in node.tokens.listed() if each.device == "Tool cart")
    upstairs = building.scan(np.array([[15.0, 7.5]]), 1, np.random.default_rng(0))[0]
    node.intake.take(cart, [{"rssi": upstairs.rssi}])
    expect(visit.page.locator("#floor option:checked")).to_have_text("Floor 1")


def test_a_point_can_be_removed_and_comes_back_from_an_export(visit, node, demo):
    visit, total = visit(node, "desktop"), node.site.count()
    page = visit.page
    visit.open("Admin", "Tokens")
    with page.expect_download() as download:
        visit.press("Export")
    assert zipfile.is_zipfile(download.value.path())
    visit.open("Quality", "Quality")
    visit.press("Points")
    visit.reads("120 surveyed points")
    visit.tap(places(node)[40])
    visit.press("Remove point")
    visit.reads("119 surveyed points")
    visit.open("Admin", "Tokens")
    visit.upload("Import", "export.zip", download.value.path().read_bytes())
    visit.reads("Imported 2 scans")
    assert node.site.count() == total


def test_a_used_link_leads_to_the_sign_in_screen(visit, node):
    visit = visit(node)
    assert "link=" not in visit.page.url
    visit.open("Admin", "Tokens")
    visit.press("Sign out")
    visit.sees("Sign in")
    visit.page.goto(visit.link)
    visit.reads("That link was used")
    assert "401" in visit.faults.pop()
    visit.fill("Or paste", node.tokens.issue()[0])
    visit.press("Sign in")
    visit.sees("Welcome")


def test_an_admin_backs_up_and_removes_a_device_a_token_and_a_floor(visit, node, demo):
    visit = visit(node)
    visit.open("Admin", "Tokens")
    with visit.page.expect_download() as download:
        visit.press("Back up")
    assert download.value.path().read_bytes().startswith(b"SQLite")
    token = next(each.id for each in node.tokens.listed() if each.device == SCANNER)
    for name in ("Remove Tool cart", f"Revoke token {token}"):
        visit.press(name, name.split()[0])
        expect(visit.page.locator(f"[aria-label^='{name}']")).to_have_count(0)
    assert len(node.tokens.devices()) == 3
    visit.open("Set up", "Floor plan")
    visit.press("Delete this floor", "Delete floor")
    expect(visit.page.locator("#floor option")).to_have_text(["Floor 1"])
