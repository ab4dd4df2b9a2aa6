"""From the notice that the demo's building has changed, through the top-up, to a quiet page."""

import time
from functools import partial

import pytest
from playwright.sync_api import expect

from hearabouts.node.surveying import Tap

_ON_THE_PAGE = 2  # stops; the rest are tapped through the node, which is quicker


@pytest.mark.parametrize(("size", "scheme"), [("phone", "light"), ("desktop", "dark")])
def test_a_change_is_noticed_shown_and_repaired(visit, node, demo, audit, size, scheme):
    for _ in range(249):
        demo.step()
    node.learner.absorb()
    user = visit(node, size)
    page = user.page
    check = partial(audit, user, scheme=scheme)
    user.reads("Transmitters have changed on this floor.")
    check("changes-notice")
    user.press("See where")
    for text in ("has moved", "was replaced", "Its likely replacement is", "Hears down to about"):
        user.reads(text)
    check("changes")

    user.press("Start the top-up")
    user.sees("Go to the orange dot")
    user.shoot("changes-top-up")
    with demo.running():
        for number in range(_ON_THE_PAGE):
            user.press("Scan here")
            expect(page.locator(".stats dd").last).to_have_text(str(number + 1))
    (survey,) = node.surveys.listed()
    while node.surveys.describe(survey["id"])["guidance"]["stop"]:
        node.surveys.tap(survey["id"], Tap(kind="scan", time=time.time()))
        demo.follow_survey()
    user.press("Finish and go live")
    user.sees("Live")
    user.open("Quality", "Quality")
    user.reads("No change is open on this floor.")
    page.get_by_text("closed changes").click()
    user.reads("Repaired by a survey.")
    check("changes-closed")
    assert node.status()["changes"] == []

    user.press("Revert to the survey", "Revert")
    user.reads("None has moved enough yet.")
