"""A survey in progress, for a node or a page to drive. It reads and writes nothing."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hearabouts.arrays import Bools, Floats
from hearabouts.errors import HearaboutsError
from hearabouts.plan import Plan
from hearabouts.plan.values import positive
from hearabouts.scans import Scan, Scans
from hearabouts.survey.area import Area
from hearabouts.survey.costs import cost_s
from hearabouts.survey.floors import floor_key, on_floor
from hearabouts.survey.guidance import Guidance
from hearabouts.survey.steps import Point, Step, point
from hearabouts.survey.strategies import make_strategy
from hearabouts.survey.strategy import Goal, Situation
from hearabouts.survey.walking import Mark, Placed, checked_marks, place_between

__all__ = ["Survey"]

_STATE_VERSION = 1

_OneScan = Scan | Mapping[str, Any]


class Survey:
    """Guides one person over one floor. Call `guidance`, do what it says or something else, and repeat.

    ``scans`` are any that exist already; those of this floor count. With no plan, the floor is what lies
    within 3 m of the scans and the surveyor. ``floor`` and ``building`` default to the plan's, or else to the
    scans'. `Options` lists the further options. One thread at a time may use a survey.
    """

    def __init__(
        self,
        plan: Plan | None = None,
        scans: Scans | None = None,
        *,
        strategy: str = "auto",
        target_m: float | None = None,
        budget_s: float | None = None,
        stopping: bool = True,
        building: str | None = None,
        floor: str | None = None,
        start: ArrayLike | None = None,
        cell_m: float = 1.0,
        **options: Any,
    ) -> None:
        scans = Scans.from_records([]) if scans is None else scans
        self.plan, self.cell_m = plan, positive(cell_m, "the cell size")
        self.key = floor_key(plan, scans, building, floor)
        self.scans = on_floor(scans, self.key)
        self.steps: tuple[Step, ...] = ()
        self._goal = Goal(target_m, budget_s, stopping)
        self._name, self._strategy = strategy, make_strategy(strategy, **options)
        self._undone: set[str] = set()
        self._area = Area(plan, self.cell_m)
        self._situation: Situation | None = None
        self._guidance: Guidance | None = None
        self._start = None if start is None else self._standing(start)

    @property
    def here(self) -> Point:
        """Where the surveyor last stood. Until that is known, the latest scan's place or a corner."""
        return self._last_seen() or (point(self.scans.xy[-1]) if len(self.scans) else self._area.corner)

    @property
    def spent_s(self) -> float:
        return sum(step.seconds for step in self.steps)

    @property
    def made(self) -> Scans:
        """The scans that this survey has recorded."""
        return self.scans[self._ours()]

    def aim(
        self, *, target_m: float | None = None, budget_s: float | None = None, stopping: bool = True
    ) -> None:
        """Replace the goal, as when the surveyor wants to go on after "done"."""
        self._goal = Goal(target_m, budget_s, stopping)
        self._adopt(self.steps, self.scans)

    def guidance(self) -> Guidance:
        """The next stop and its route. It stays the same until the next step."""
        if self._guidance is None:
            self._guidance = Guidance.of(self._strategy.advise(self._now()), self._now(), self.here)
        return self._guidance

    def record(
        self,
        scans: Scans | _OneScan | Sequence[_OneScan],
        at: ArrayLike | None = None,
        *,
        seconds: float | None = None,
    ) -> Scans:
        """Take scans made at the next stop, or ``at`` another place, and return them labelled, to be stored.

        A scan whose id is known already is left out. ``seconds`` replaces the step's modelled cost.
        """
        given = _as_scans(scans)
        if not len(given):
            raise HearaboutsError("there is no scan to record")
        new = self._unseen(given)
        if not len(new):
            return new
        xy = self._stop("record at") if at is None else self._standing(at)
        new = self._labelled(new, np.tile(xy, (len(new), 1)))
        seconds = cost_s(len(new), self._metres_to(xy)) if seconds is None else seconds
        self._take(Step("record", xy, seconds, tuple(new.id)), new)
        return new

    def walk(self, scans: Scans | Sequence[_OneScan], marks: Sequence[Mark] | Floats) -> Placed:
        """Take scans made on the move. ``marks`` are (x, y, time) at the start, each turn and the end."""
        table, given = checked_marks(marks), _as_scans(scans)
        for mark in table:
            self._standing(mark[:2])
        placed, left_out = place_between(given, table, f"walk-{uuid.uuid4().hex[:8]}")
        new = self._unseen(placed)
        if len(new) or not len(placed):
            new = self._labelled(new, self.plan.nearest_inside(new.xy) if self.plan else new.xy)
            seconds = cost_s(0, self._metres_to(point(table[0, :2]))) + float(table[-1, 2] - table[0, 2])
            self._take(Step("walk", self._standing(table[-1, :2]), seconds, tuple(new.id)), new)
        return Placed(new, left_out)

    def move(self, to: ArrayLike) -> None:
        """Plan on from this position: the surveyor is here instead."""
        xy = self._standing(to)
        self._take(Step("move", xy, cost_s(0, self._metres_to(xy))))

    def skip(self) -> None:
        """Do not scan at the next stop. Routes may still pass through it."""
        self._take(Step("skip", self._stop("skip")))

    def block(self, at: ArrayLike | None = None, *, radius_m: float = 0.0) -> None:
        """Shut the next stop or the cell ``at``, and all within ``radius_m``, to scans and to routes."""
        self._take(Step("block", self._stop("shut") if at is None else self._standing(at), radius_m=radius_m))

    def undo(self, step: int = -1) -> tuple[str, ...]:
        """Take back the last of `steps`, or the one at this index. Returns the ids of the scans to forget."""
        if not -len(self.steps) <= step < len(self.steps):
            raise HearaboutsError(
                f"there is no step {step} to undo" if self.steps else "there is nothing to undo"
            )
        steps = list(self.steps)
        ids = steps.pop(step).ids
        self._undone.update(ids)
        self._adopt(steps, self._kept(self.scans))
        return ids

    def state(self) -> dict[str, Any]:
        """What `resume` needs besides the plan and the scans, for JSON."""
        settings = {
            "strategy": self._name,
            "building": self.key[0],
            "floor": self.key[1],
            "cell_m": self.cell_m,
            **asdict(self._goal),
            **asdict(self._strategy.options),
        }
        return {
            "version": _STATE_VERSION,
            "settings": settings,
            "start": self._start and list(self._start),
            "steps": [step.to_dict() for step in self.steps],
            "undone": sorted(self._undone),
        }

    @classmethod
    def resume(cls, state: Mapping[str, Any], plan: Plan | None, scans: Scans) -> Self:
        """Go on from `state`. ``scans`` are those now stored; any that were undone are ignored."""
        try:
            if state["version"] != _STATE_VERSION:
                raise HearaboutsError(f"it has version {state['version']!r:.20}, not {_STATE_VERSION}")
            survey = cls(plan, scans, **state["settings"])
            survey._start, survey._undone = state["start"] and point(state["start"]), set(state["undone"])
            survey._adopt([Step.from_dict(step) for step in state["steps"]], survey._kept(survey.scans))
        except (KeyError, TypeError, HearaboutsError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise HearaboutsError(f"cannot resume from the saved survey: {cause}") from None
        return survey

    def _take(self, step: Step, scans: Scans | None = None) -> None:
        self._adopt([*self.steps, step], self.scans if scans is None else Scans.concat([self.scans, scans]))
        self._undone.difference_update(step.ids)

    def _adopt(self, steps: Sequence[Step], scans: Scans) -> None:
        self.steps, self.scans = tuple(steps), scans
        self._situation = self._guidance = None

    def _now(self) -> Situation:
        if self._situation is None:
            grid, scannable, here = self._area.seen_from(self.here, self.scans.xy, self.steps)
            cells = grid.cell_of(self.scans.xy)
            earlier = int(np.append(self._ours(), True).argmax())
            self._situation = Situation(
                grid, scannable, here, self.scans, cells, self._goal, self.spent_s, earlier
            )
        return self._situation

    def _ours(self) -> Bools:
        ids = {each for step in self.steps for each in step.ids}
        return np.array([each in ids for each in self.scans.id], dtype=bool)

    def _last_seen(self) -> Point | None:
        return next((step.xy for step in reversed(self.steps) if step.moves), self._start)

    def _standing(self, at: ArrayLike) -> Point:
        return self._area.standing(at, self.scans.xy)

    def _stop(self, verb: str) -> Point:
        if (stop := self.guidance().stop) is None:
            raise HearaboutsError(f"there is no next stop to {verb}. {self.guidance().advice.message}")
        return stop

    def _metres_to(self, xy: Point) -> float:
        """By the route, or in a straight line if the surveyor found a way that the plan lacks."""
        if self._last_seen() is None:
            return 0.0
        situation, straight = self._now(), float(np.hypot(*np.subtract(xy, self.here)))
        walked = float(situation.metres[situation.grid.cell_of(xy)])
        return max(walked, straight) if np.isfinite(walked) else straight

    def _kept(self, scans: Scans) -> Scans:
        return scans[np.array([each not in self._undone for each in scans.id], dtype=bool)]

    def _unseen(self, scans: Scans) -> Scans:
        """With an id each, and less those delivered before."""
        ids = np.array([each or uuid.uuid4().hex for each in scans.id], dtype=object)
        known = set(self.scans.id)
        rows = sorted(row for row in np.unique(ids, return_index=True)[1].tolist() if ids[row] not in known)
        return replace(scans, id=ids)[np.array(rows, dtype=np.intp)]

    def _labelled(self, scans: Scans, xy: Floats) -> Scans:
        building, floor = (np.full(len(scans), name, dtype=object) for name in self.key)
        rooms = self.plan.room_at(xy) if self.plan else scans.room
        return replace(
            scans, building=building, floor=floor, xy=xy, room=np.where(rooms != "", rooms, scans.room)
        )


def _as_scans(scans: Scans | _OneScan | Sequence[_OneScan]) -> Scans:
    if isinstance(scans, Scans):
        return scans
    return Scans.from_records([scans] if isinstance(scans, Scan | Mapping) else scans)
