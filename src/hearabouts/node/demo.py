"""A node's simulated inhabitants: people who walk about, and a scanner that goes where a survey says."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice

import numpy as np

from hearabouts.arrays import Floats
from hearabouts.errors import HearaboutsError
from hearabouts.node.devices import Device
from hearabouts.node.service import Node
from hearabouts.node.storage.site import Row
from hearabouts.plan import Plan
from hearabouts.scans import Scan
from hearabouts.simulation import Building

__all__ = ["SCANNER", "Demo"]

SCANNER = "Simulated scanner"
_PEOPLE = ("Guest phone", "Staff watch", "Spare laptop", "Tool cart")
_TICK_S, _TICKS_PER_STEP = 0.2, 5
_SCANS_UPSTAIRS = 15  # before anyone goes there
_STEPS_PER_FLOOR = 30
_STEPS_UNTIL_REWIRED = 90

_log = logging.getLogger(__name__)


class Demo:
    """Furnishes an empty node: plans for both floors, and a survey of the lower one."""

    def __init__(self, node: Node, building: Building) -> None:
        self._node, self._building, self._rng = node, building, np.random.default_rng(building.seed)
        node.simulated = True
        for floor in range(building.floors):
            node.site.set_plan((building.name, str(floor)), Plan.from_geojson(building.office.plan()))
        survey = building.survey(repeats=2)
        ground = survey[survey.floor == "0"]
        node.site.add([Row.of(_unique(scan.to_dict()), "import") for scan in ground])
        node.learner.wait(60)
        self._callers = {name: node.tokens.issue(name)[1] for name in (*_PEOPLE, SCANNER)}
        tour = building.office.tour()
        self._walks = {
            name: islice(cycle(tour), number * len(tour) // len(_PEOPLE), None)
            for number, name in enumerate(_PEOPLE)
        }
        self._scanner_at = (0, np.array([1.0, building.office.depth_m / 2]))
        self._answered: set[str] = set()
        self._steps = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()

        def run() -> None:
            for tick in cycle(range(_TICKS_PER_STEP)):
                try:
                    self.follow_survey()
                    if not tick:
                        self.step()
                except HearaboutsError as error:  # the visitor may delete anything at any moment
                    _log.debug("the simulation skips a turn: %s", error)
                if stop.wait(_TICK_S):
                    return

        thread = threading.Thread(target=run, name="demo", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def step(self) -> None:
        """Each person takes a stride and scans. The first also uses the upper floor, once it is surveyed."""
        node, self._steps = self._node, self._steps + 1
        if self._steps == _STEPS_UNTIL_REWIRED:
            self._building = _rewired(self._building)
        upstairs = node.learner.locator.floors.get((self._building.name, "1"), {}).get("scans", 0)
        climbs = upstairs >= _SCANS_UPSTAIRS and self._steps // _STEPS_PER_FLOOR % 2
        for name, walk in self._walks.items():
            floor = int(bool(climbs) and name == _PEOPLE[0])
            node.intake.take(self._callers[name], [self._scan(floor, next(walk), time.time())])
        # Between stops the scanner's place is unknown, so these readings are shown but offered to no survey.
        scan = self._scan(*self._scanner_at, now := time.time())
        if node.tokens.enrolled(SCANNER):
            node.devices.put(device := Device(SCANNER, node.locate([scan])[0], now, scan.rssi))
            node.devices.publish(device.describe(now, node.settings.away_after_s))

    def follow_survey(self) -> None:
        """Scan at the places and times of the taps that are new."""
        for survey in self._node.surveys.listed():
            known = survey["building"] == self._building.name and survey["floor"] in ("0", "1")
            if survey["device"] != SCANNER or survey["ended"] or not known:
                continue
            for tap in self._node.surveys.taps(survey["id"]):
                if tap.kind in ("scan", "walk") and tap.id not in self._answered:
                    self._answered.add(tap.id)
                    x, y = tap.at or (0, 0)
                    path = tap.marks or [(x, y, tap.time or 0)]
                    self._scan_along(int(survey["floor"]), path)

    def _scan_along(self, floor: int, marks: Sequence[Sequence[float]]) -> None:
        """Once a second between the marks, each x, y and time; or once, at a lone mark."""
        x, y, times = np.array(marks).T
        moments = np.linspace(times[0], times[-1], min(int(np.ptp(times)) + 1, 60), endpoint=False)
        moments += 1e-3  # a scan's time is rounded, and must not fall before the tap's
        places = np.column_stack([np.interp(moments, times, x), np.interp(moments, times, y)])
        scans = [self._scan(floor, xy, moment) for xy, moment in zip(places, moments.tolist(), strict=True)]
        self._scanner_at = floor, places[-1]
        self._node.intake.take(self._callers[SCANNER], scans)

    def _scan(self, floor: int, xy: Floats, moment: float) -> Scan:
        return Scan(self._building.scan(xy[None], floor, self._rng)[0].rssi, time=moment)


def _rewired(building: Building) -> Building:
    """Downstairs, the access point nearest one end moves to the other, and a middle one is replaced."""
    ground = np.flatnonzero(building.access_point_floor == 0)
    along = ground[building.access_point_xy[ground, 0].argsort()].tolist()
    return building.rewired({along[0]: (building.office.width_m - 2, 2)}, {along[len(along) // 2]})


def _unique(scan: dict[str, object]) -> Scan:
    return Scan.from_dict(scan | {"id": uuid.uuid4().hex})
