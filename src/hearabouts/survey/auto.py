"""Our strategy: forecast the error from held-out places, and walk the quickest route to the target."""

from dataclasses import dataclass, replace

import numpy as np

from hearabouts.arrays import Floats, Ints
from hearabouts.locator.gaps import GAP_WEIGHTS
from hearabouts.survey.forecast import USUAL_SLOPE, Forecast
from hearabouts.survey.locating import fitted
from hearabouts.survey.outlook import Layout, Outlook
from hearabouts.survey.routing import Demand, plan_route
from hearabouts.survey.strategy import Advice, Options, Situation
from hearabouts.survey.tiles import spread_out

__all__ = ["Auto"]

_GROWTH = 0.1  # the forecast is measured again when the scans have grown by this share
_FEWEST_SPOTS = 20  # before any verdict
_GUESSED_BASE, _GUESS_SPOTS = 0.65, 20  # until measured, the base is this share of the target; and its weight
_SEEN = 1.5  # the floor is seen when few gaps are over this multiple of those that the forecast rests on
_CAUTION = 0.6  # of the forecast's standard error, added before claiming success
_GOOD_ENOUGH = 1.15  # with no target and no budget, aim for this multiple of a full survey's error
_AIM = 0.93  # of the target: falling just short would cost a second walk round the floor
_RETHINK = 1.2  # a route is kept until the gap that is wanted differs from its own by this factor
_NEXT_PASS = 0.85  # the gap to aim for, as a share of the present one, when going on past the target
_PLANNED_CELLS = 700


@dataclass(frozen=True, eq=False)
class _Route:
    start: Situation
    stops: Ints
    legs_m: Floats
    gap_m: float  # what it was planned to leave

    def ahead(self, now: Situation) -> slice:
        """The stops still to come, which are none if the surveyor has left the route."""
        done = now.cells[len(self.start.scans) :]
        done = done[np.diff(done, prepend=-1) != 0]
        last = done[-1] if len(done) else self.start.here
        on_course = (
            _continues(self.start, now)
            and np.array_equal(done, self.stops[: len(done)])
            and now.here in (last, *self.stops[len(done) :][:1])  # or at the next stop, and about to scan
            and now.scannable[self.stops[len(done) :]].all()
        )
        return slice(len(done) if on_course else len(self.stops), None)


class Auto:
    def __init__(self, options: Options) -> None:
        self.options = options
        self._outlook: Outlook | None = None
        self._route: _Route | None = None

    def advise(self, situation: Situation) -> Advice:
        if not len(situation.sections):
            return situation.follow([], [])
        at_end = self._route is not None and situation.here in self._route.stops[-1:]
        self._outlook = outlook = _updated(self._outlook, situation, growth=0 if at_end else _GROWTH)
        nearest = outlook.layout.nearest_m(np.unique(situation.scans.xy, axis=0))
        gaps, forecast, cells = nearest @ GAP_WEIGHTS, outlook.forecast, outlook.layout.cells
        error_map_m = forecast.error_map_m(gaps) * outlook.hardness if forecast else None
        error_m = None if error_map_m is None else float(error_map_m[cells].mean())
        advice = _verdict(situation, outlook, gaps[cells], error_m)
        if advice is None:
            self._route = route = _next_route(self._route, situation, outlook, nearest)
            ahead = route.ahead(situation)
            advice = situation.follow(route.stops[ahead], route.legs_m[ahead])
        return replace(advice, predicted_error_m=error_m, error_map_m=error_map_m)


def _updated(old: Outlook | None, situation: Situation, growth: float) -> Outlook:
    """The forecast is measured again when the scans have changed, or grown by more than this share."""
    grid, sections, xy = situation.grid, situation.sections, situation.scans.xy
    if old is not None:
        if grid is not old.layout.grid or not np.array_equal(sections, old.layout.sections):
            old = replace(old, layout=Layout(grid, sections))
        if _extends(old.measured_on, xy) and len(xy) - len(old.measured_on) <= growth * len(old.measured_on):
            return old
    return Outlook(old.layout if old else Layout(grid, sections), Forecast.measure(fitted(situation)), xy)


def _next_route(route: _Route | None, situation: Situation, outlook: Outlook, nearest: Floats) -> _Route:
    """The same route if it still serves, or else a new one."""
    cells, gaps, wanted_m = outlook.layout.cells, nearest @ GAP_WEIGHTS, _wanted_gap_m(situation, outlook)
    if route is None or not len(ahead := route.stops[route.ahead(situation)]):
        gap_m = float(gaps[cells].mean())
        return _plan(situation, outlook, cells, nearest, wanted_m if wanted_m < gap_m else _NEXT_PASS * gap_m)
    if 1 / _RETHINK <= (wanted_m + 1e-9) / (route.gap_m + 1e-9) <= _RETHINK:
        return route
    # Only what the route has yet to cover is planned again: going back is for a later pass.
    to_come = outlook.layout.nearest_m(situation.grid.xy[ahead])[:, 0]
    rest = cells[(to_come < nearest[:, 0])[cells]]
    if len(rest) and gaps[rest].mean() > _RETHINK * max(wanted_m, route.gap_m):
        return _plan(situation, outlook, rest, nearest, wanted_m)
    return route


def _extends(then: Floats, now: Floats) -> bool:
    return np.array_equal(now[: len(then)], then)


def _continues(then: Situation, now: Situation) -> bool:
    return now.grid is then.grid and now.goal == then.goal and _extends(then.scans.xy, now.scans.xy)


def _plan(situation: Situation, outlook: Outlook, cells: Ints, nearest: Floats, gap_m: float) -> _Route:
    """A route that leaves ``cells`` with a mean gap of ``gap_m``."""
    grid, points = situation.grid, spread_out(situation.grid, cells, _PLANNED_CELLS)
    weights = outlook.hardness[points]
    demand = Demand(outlook.layout.visitors[points], weights / weights.sum(), nearest[points])
    free = np.flatnonzero(situation.least_scanned)
    among = np.intersect1d(free, cells)
    candidates = spread_out(grid, among if len(among) else free, _PLANNED_CELLS)
    stops, legs_m = plan_route(
        grid, situation.here, candidates, demand, gap_m=gap_m, budget_s=situation.budget_left_s
    )
    if not len(stops):  # out of budget or out of cells, which `follow` will say
        stops, legs_m = candidates[:1], situation.metres[candidates[:1]]
    return _Route(situation, stops, legs_m, gap_m)


def _target_m(situation: Situation, outlook: Outlook) -> float | None:
    goal = situation.goal
    if goal.target_m is None and goal.budget_s is None and outlook.forecast:
        return _GOOD_ENOUGH * outlook.best_m
    return goal.target_m


def _wanted_gap_m(situation: Situation, outlook: Outlook) -> float:
    forecast, target_m = outlook.forecast, _target_m(situation, outlook)
    least_m, far_m = outlook.layout.least_gap_m, outlook.layout.far_m
    if target_m is None:
        return 0.0 if situation.goal.budget_s else 2 * least_m
    wanted_m = (1 - _GUESSED_BASE) * target_m / USUAL_SLOPE
    if forecast:
        trust = forecast.spots / (forecast.spots + _GUESS_SPOTS)
        wanted_m += trust * (forecast.gap_for(_AIM * target_m) - wanted_m)
    if situation.goal.stopping and outlook.hopeless(target_m, sigmas=3):
        wanted_m = far_m / 16  # just a look at the rest of the floor, to be sure
    # Never so thin that nothing can be held out, nor, on a forecast alone, nearly every cell.
    return min(max(wanted_m, 1.3 * least_m), far_m / 8)


def _verdict(situation: Situation, outlook: Outlook, gaps: Floats, error_m: float | None) -> Advice | None:
    forecast, target_m, cells = outlook.forecast, _target_m(situation, outlook), outlook.layout.cells
    if not situation.goal.stopping:
        return None
    if len(situation.scans) >= _FEWEST_SPOTS and not situation.scans.readings.counts.any():
        message = f"None of the {len(situation.scans):,} scans heard anything; check the scanner."
        return Advice("out-of-reach", message, poor_cells=cells)
    complete = not (situation.scannable & (situation.counts == 0)).any()
    if forecast is None or target_m is None or (forecast.spots < _FEWEST_SPOTS and not complete):
        return situation.follow([], []) if complete and situation.goal.budget_s is None else None
    # Judge the floor only once all of it has been seen: one corner may be much better or worse than the rest.
    if not complete and np.quantile(gaps, 0.95) > _SEEN * max(forecast.gap_m, outlook.layout.far_m / 20):
        return None
    margin_m = 0 if complete else _CAUTION * forecast.standard_error_m
    if error_m is not None and error_m + margin_m <= target_m:
        return Advice(
            "reached", f"Done: the error is about {error_m:.1f} m; the target was {target_m:.1f} m."
        )
    if not complete and not outlook.hopeless(target_m, sigmas=2.5):
        return None
    hardness = outlook.hardness[cells]
    x, y = situation.grid.xy[worst := cells[hardness.argmax()]]
    where = f"({x:.1f}, {y:.1f})" + (f" in {room}" if (room := situation.grid.rooms[worst]) else "")
    message = (
        f"This floor's transmitters cannot give {target_m:.1f} m: a scan in every cell gives about "
        f"{outlook.best_m:.1f} m. Coverage is poorest around {where}, "
        "where another transmitter should help most."
    )
    return Advice("out-of-reach", message, poor_cells=cells[hardness >= np.quantile(hardness, 0.8)])
