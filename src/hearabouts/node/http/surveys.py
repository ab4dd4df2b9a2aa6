"""Guided surveys."""

import time
from typing import Any

from fastapi import APIRouter, Request

from hearabouts.node.http import shapes
from hearabouts.node.http.guard import TheNode, needs
from hearabouts.node.http.shapes import SENT_AT, Name, sent_at
from hearabouts.node.intake import clock_offset_s
from hearabouts.node.surveying import Tap

__all__ = ["router"]

router = APIRouter(prefix="/api/surveys", tags=["surveys"], dependencies=needs())


@router.get("", response_model=list[shapes.SurveySummary])
def list_surveys(node: TheNode) -> Any:
    """Surveys under way, and those ended in the last day. Admin."""
    return node.surveys.listed()


@router.post("", status_code=201, response_model=shapes.Survey)
def start_survey(node: TheNode, wanted: shapes.SurveyRequest) -> Any:
    """Start to survey a floor with an enrolled scanner. Admin."""
    options = wanted.model_dump(exclude={"building", "floor"})
    return node.survey(node.surveys.start((wanted.building, wanted.floor), **options))


@router.get("/{survey_id}", response_model=shapes.Survey)
def get_survey(node: TheNode, survey_id: Name) -> Any:
    """The next stop, each tap's count of scans, and the scanner's state. Admin."""
    return node.survey(survey_id)


@router.post("/{survey_id}/taps", response_model=shapes.Survey, openapi_extra=SENT_AT)
def add_tap(request: Request, node: TheNode, survey_id: Name, tap: Tap) -> Any:
    """Say what the surveyor did: scan, walk, move, skip or block. Admin."""
    now = time.time()
    node.surveys.tap(survey_id, tap.shifted(clock_offset_s(sent_at(request), now), now))
    return node.survey(survey_id)


@router.delete("/{survey_id}/taps/{tap_id}", response_model=shapes.Survey)
def undo_tap(node: TheNode, survey_id: Name, tap_id: Name) -> Any:
    """Take back a tap, and delete its scans. Admin."""
    node.surveys.undo(survey_id, tap_id)
    node.learner.wait()
    return node.survey(survey_id)


@router.put("/{survey_id}/goal", response_model=shapes.Survey)
def set_goal(node: TheNode, survey_id: Name, goal: shapes.Goal) -> Any:
    """Replace the target error and the time budget. Admin."""
    node.surveys.aim(survey_id, **goal.model_dump())
    return node.survey(survey_id)


@router.post("/{survey_id}/end", status_code=204)
def end_survey(node: TheNode, survey_id: Name) -> None:
    """End a survey. Scans still queued on the scanner are labelled if they come within a day. Admin."""
    node.end_survey(survey_id)
