"""Gathering unlabelled scans into runs, one device on one floor, and learning from each run that moved."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hearabouts.arrays import Bools, Ints, chunks
from hearabouts.locator.adaptation.anchor import Anchor, Run
from hearabouts.locator.adaptation.calibration import Calibration, calibrated
from hearabouts.locator.adaptation.floor import AdaptedFloor, main_area, spots_of
from hearabouts.locator.adaptation.jury import Jury
from hearabouts.locator.adaptation.review import judged, reviewed
from hearabouts.locator.adaptation.state import Adaptation
from hearabouts.locator.adaptation.traffic import Traffic
from hearabouts.locator.auto.expectation import without
from hearabouts.locator.auto.floor import AutoFloor
from hearabouts.locator.auto.nuisance import hotspot
from hearabouts.locator.auto.site import Evidence
from hearabouts.scans import FloorKey, Readings, Scans
from hearabouts.threads import one_thread

__all__ = ["Observer"]

_RUN = 40  # scans
_KEPT_OF_A_STILL_RUN = 4  # so that a device that sits in one room after another is still seen to move
_QUEUES = 2000
_ON_THE_FLOOR = 0.8

_Waiting = tuple[Readings, Bools]


class _Panel(NamedTuple):
    """What judges a floor's runs."""

    anchor: Anchor
    jury: Jury
    basis: object  # the renewals that the jury began with


class Observer:
    """What is not yet a whole run waits in memory, with no time, id or place, and is never stored."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[FloorKey, str, bool], _Waiting] = {}
        self._panels: dict[FloorKey, _Panel] = {}

    def forget_floor(self, floor: FloorKey) -> None:
        self._waiting = {key: scans for key, scans in self._waiting.items() if key[0] != floor}
        self._panels.pop(floor, None)

    def forget_device(self, device: str) -> None:
        self._waiting = {key: scans for key, scans in self._waiting.items() if key[1] != device}
        for panel in self._panels.values():
            panel.jury.dismiss(device)

    @one_thread()
    def observe(
        self,
        scans: Scans,
        evidence: Iterable[Evidence],
        floors: Mapping[FloorKey, AutoFloor],
        calibrations: dict[str, Calibration],
    ) -> dict[FloorKey, AdaptedFloor]:
        """The floors that learned something. ``calibrations`` is brought up to date."""
        scans = without(scans, {name for name, facts in scans.info.items() if hotspot(facts)})
        time = None if np.isnan(scans.time).all() else float(np.nanmax(scans.time))
        runs: dict[FloorKey, list[tuple[str, _Waiting]]] = defaultdict(list)
        for (key, device), rows in _sorted(scans, evidence, floors).items():
            more = scans.readings.take(rows), scans.partial[rows]
            runs[key] += [(device, run) for run in self._queue((key, device, False), more)]
        learned = {
            key: self._learn(floors[key], each, calibrations, time) for key, each in runs.items() if each
        }
        return {key: floor for key, floor in learned.items() if floor}

    def _queue(self, key: tuple[FloorKey, str, bool], more: _Waiting) -> list[_Waiting]:
        """Add scans, and take away the whole runs that there now are."""
        parts = [self._waiting.pop(key), more] if key in self._waiting else [more]
        readings = Readings.concat(
            [readings.restrict(readings.heard_transmitters()) for readings, _ in parts]
        )
        partial = np.concatenate([partial for _, partial in parts])
        *runs, rest = (
            np.arange(part.start, min(part.stop, len(partial))) for part in chunks(len(partial) + 1, _RUN)
        )
        if len(rest):
            self._waiting[key] = readings.take(rest), partial[rest]
        if len(self._waiting) > _QUEUES:
            del self._waiting[next(iter(self._waiting))]
        return [(readings.take(rows), partial[rows]) for rows in runs]

    def _placed(
        self, anchor: Anchor, key: FloorKey, device: str, scans: _Waiting, known: Calibration | None
    ) -> Run | None:
        """The run, if the device moved about this floor in it or in the still runs before it."""
        run = anchor.place(*scans, known)
        if run is None:
            few = np.arange(0, _RUN, _RUN // _KEPT_OF_A_STILL_RUN)
            for slow in self._queue((key, device, True), (scans[0].take(few), scans[1][few])):
                run = anchor.place(*slow, known)
        return run if run and len(run.readings) else None

    def _learn(
        self,
        floor: AutoFloor,
        waiting: list[tuple[str, _Waiting]],
        calibrations: dict[str, Calibration],
        time: float | None,
    ) -> AdaptedFloor | None:
        name, key = main_area(floor), floor.key
        assert name  # or no scan would have been found on it
        if isinstance(floor, AdaptedFloor):
            before, floor = floor.adaptation, floor.surveyed
        else:
            before = Adaptation(Traffic.none(spots_of(floor.areas[name])))
        anchor, jury, _ = self._panel(floor, name, before.stale)
        adaptation = before = replace(before, traffic=before.traffic.moved_to(anchor.spots))
        for device, scans in _in_turns(waiting):
            run = self._placed(anchor, key, device, scans, calibrations.get(device))
            if run is None:
                continue
            off_db, tally = anchor.compare(run, jury.footfall.weigh(run))
            if not anchor.recognises(tally):
                continue
            jury.hear(device, tally)
            jury.footfall.add(run, off_db)
            adaptation = judged(adaptation, jury, anchor, key, time)
            if not (adaptation.stale ^ anchor.stale).isdisjoint(jury.transmitters):
                anchor, floor = self._panel(floor, name, adaptation.stale).anchor, floor.marked()
            if run.calibration and device:
                calibrations[device] = run.calibration
            if not jury.dissents(device, adaptation.stale):
                readings = calibrated(run.readings, [device] * len(run.readings), calibrations)
                traffic = adaptation.traffic.plus(
                    run.weights, readings, run.partial, jury.transmitters, jury.deaf_to(device)
                )
                adaptation = replace(adaptation, traffic=traffic)
        if adaptation is before:
            return None
        return AdaptedFloor(floor, reviewed(adaptation, anchor, key, time))

    def _panel(self, floor: AutoFloor, name: str, stale: frozenset[str]) -> _Panel:
        """Votes outlast new labelled scans, unless those have overruled what the votes were about."""
        old = self._panels.get(floor.key)
        if old and old.anchor.base is floor.areas[name]:
            panel = old if old.anchor.stale == stale else old._replace(anchor=Anchor(floor, name, stale))
        else:
            anchor = Anchor(floor, name, stale)
            basis = [(renewal.sitting, renewal.transmitters) for renewal in floor.renewals[name]]
            panel = _Panel(anchor, Jury(anchor, old.jury if old and old.basis == basis else None), basis)
        self._panels[floor.key] = panel
        return panel


def _sorted(
    scans: Scans, evidence: Iterable[Evidence], floors: Mapping[FloorKey, AutoFloor]
) -> dict[tuple[FloorKey, str], Ints]:
    """The rows of each floor and device, oldest first, leaving out scans whose floor is in doubt."""
    found: dict[tuple[FloorKey, str], list[int]] = defaultdict(list)
    mains = {key: floor.areas[name] for key, floor in floors.items() if (name := main_area(floor))}
    for row, (each, device) in enumerate(zip(evidence, scans.device.tolist(), strict=True)):
        for belief in each.beliefs:
            if belief.probability.sum() >= _ON_THE_FLOOR and belief.area is mains[belief.floor]:
                found[belief.floor, device].append(row)
    return {key: np.array(rows)[np.argsort(scans.time[rows], kind="stable")] for key, rows in found.items()}


def _in_turns(runs: list[tuple[str, _Waiting]]) -> list[tuple[str, _Waiting]]:
    """Each device's runs in order, spread evenly among the others'."""
    devices = np.array([device for device, _ in runs], dtype=object)
    progress = np.zeros(len(runs))
    for device in set(devices):
        progress[devices == device] = np.linspace(0, 1, np.count_nonzero(devices == device), endpoint=False)
    return [runs[number] for number in np.argsort(progress, kind="stable")]
