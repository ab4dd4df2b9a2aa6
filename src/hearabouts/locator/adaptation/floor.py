"""A surveyed floor with what its traffic has taught laid over it. The survey underneath never changes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hearabouts.arrays import Bools
from hearabouts.locator.adaptation.repair import closed, covered
from hearabouts.locator.adaptation.state import Adaptation
from hearabouts.locator.adaptation.traffic import Spots
from hearabouts.locator.auto.area import Area
from hearabouts.locator.auto.digest import Digest
from hearabouts.locator.auto.evidence import USUAL_WEIGHTS
from hearabouts.locator.auto.expectation import Expectation, without
from hearabouts.locator.auto.floor import AutoFloor
from hearabouts.locator.auto.ground import Lattice
from hearabouts.locator.method import State
from hearabouts.scans import Scans
from hearabouts.threads import one_thread

if TYPE_CHECKING:
    from hearabouts.plan import Plan

__all__ = ["AdaptedFloor", "area_of", "made_up", "main_area", "spots_of", "surveyed_map"]

_MADE_UP = 12  # scans at a place, at most, so that no amount of traffic drowns the survey
_THIN = 0.45  # of the places; a resurvey of more maps a transmitter better than the traffic does
_NOISE_DB = 6.0
_WHILE_OUTDATED = {"regression": 2.0, "levels": 0.5, "offset": 0.5}  # levels drift more than a scan's shape


class AdaptedFloor(AutoFloor):
    """Its scans, state and held-out errors are those of ``surveyed``. Only its main area differs."""

    @one_thread()
    def __init__(self, surveyed: AutoFloor, adaptation: Adaptation) -> None:
        surveyed = surveyed.doubting(adaptation.named("resurveyed"))
        vars(self).update(vars(surveyed))
        self.surveyed, self.adaptation = surveyed, adaptation
        ignored, learned = adaptation.named("ignored"), adaptation.named("learned")
        name = main_area(surveyed)
        thin = _thinly_resurveyed(surveyed, name, adaptation) if name else {}
        if not (name and (ignored or learned or thin or adaptation.outdated)):
            return
        base, traffic, seed = surveyed.areas[name], adaptation.traffic, self.settings.seed
        trusted = set(base.transmitters) - ignored - learned
        mapped = surveyed_map(base, traffic.spots).only(trusted)
        scans, expected = without(surveyed.taught(name), ignored | learned), traffic.expectation(mapped)
        rows = np.flatnonzero((spots := traffic.spots.find(scans.xy, scans.room)) >= 0)
        scans = expected.only(learned).fill(scans, rows, spots[rows], seed)
        for sitting, names in thin.items():
            older = rows[(surveyed.sittings(name)[1] < sitting)[rows] & (scans.readings.counts > 0)[rows]]
            pooled = mapped.only(names).halfway_to(expected)
            scans = pooled.fill(without(scans, names, older), older, spots[older], seed)
        if adaptation.outdated and scans.positioned[0] != np.isnan(traffic.spots.xy[0, 0]):
            scans = Scans.concat([scans, made_up(adaptation, expected.only(trusted | learned), seed)])
        if trusted:
            area = area_of(scans, base, _WHILE_OUTDATED if adaptation.outdated else {})
            area.learned = base.learned.union(learned.difference(base.transmitters)).intersection(
                area.transmitters
            )
            area.withheld = (base.withheld | ignored).difference(area.transmitters)
            self.areas = surveyed.areas | {name: area}

    @property
    def state(self) -> State:
        return self.surveyed.state

    @property
    def summary(self) -> Mapping[str, float]:
        return {**self.surveyed.summary, "changes": sum(change.open for change in self.adaptation.changes)}

    def extended(self, more: Scans) -> "AdaptedFloor":
        surveyed = self.surveyed.extended(more)
        repaired = _resurveyed(surveyed, self.adaptation) - _resurveyed(self.surveyed, self.adaptation)
        return AdaptedFloor(surveyed, closed(self.adaptation, {name for name, _ in repaired}))

    def reduced(self, keep: Bools) -> "AdaptedFloor":
        return AdaptedFloor(self.surveyed.reduced(keep), self.adaptation)

    def replanned(self, plan: "Plan | None") -> "AdaptedFloor":
        return AdaptedFloor(self.surveyed.replanned(plan), self.adaptation)


def main_area(floor: AutoFloor) -> str | None:
    """The one that adapts: that of the scans with positions, if there are any."""
    return next(iter(floor.areas), None)


def spots_of(area: Area) -> Spots:
    places, scales = area.digest.places, area.tuning.scales
    return Spots(places.xy + area.origin, places.rooms, scales.spacing_m if scales else 1.0)


def surveyed_map(area: Area, spots: Spots) -> Expectation:
    ground = area.ground
    if isinstance(ground, Lattice):
        cells = ground.nearest(np.nan_to_num(spots.xy - area.origin))[0]
    else:
        cells = spots_of(area).find(spots.xy, spots.rooms)
    return Expectation.of(area.transmitters, area.digest.places, ground, area.radio).at(cells)


def area_of(scans: Scans, like: Area, factors: Mapping[str, float] = {}) -> Area:
    """An area of other scans, tuned as ``like`` is but for ``factors`` on its weights."""
    weights = zip(USUAL_WEIGHTS, like.tuning.weights, strict=True)
    tuning = replace(
        like.tuning, scans=len(scans), weights=tuple(w * factors.get(kind, 1) for kind, w in weights)
    )
    return Area(Digest.of(scans, tuning), tuning, scans, like.plan)


def made_up(adaptation: Adaptation, expected: Expectation, seed: int) -> Scans:
    """Scans drawn from the traffic's map, as many at each spot as it has seen."""
    traffic = adaptation.traffic
    ends = np.minimum(traffic.scans, _MADE_UP).cumsum().round().astype(np.intp)
    spots = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
    return Scans.build(
        expected.draw(spots, _NOISE_DB, seed + 1), xy=traffic.spots.xy[spots], room=traffic.spots.rooms[spots]
    )


def _resurveyed(floor: AutoFloor, adaptation: Adaptation) -> set[tuple[str, int]]:
    """The open changes that newer labelled scans both show and cover, each with its sitting."""
    names = {change.transmitter for change in adaptation.changes if change.open}
    found: set[tuple[str, int]] = set()
    for area, renewals in floor.renewals.items():
        for renewal in (each for each in renewals if each.transmitters & names):
            scans, sitting = floor.sittings(area)
            newer = scans[sitting >= renewal.sitting]
            repaired = covered(floor.scans, adaptation.traffic, renewal.transmitters & names, newer)
            found |= {(name, renewal.sitting) for name in repaired}
    return found


def _thinly_resurveyed(floor: AutoFloor, name: str, adaptation: Adaptation) -> dict[int, frozenset[str]]:
    """By sitting, the repaired transmitters whose few new scans are best pooled with the traffic's map."""
    area = floor.areas[name]
    mapped = {change.transmitter for change in adaptation.changes if change.now and not change.open}
    mapped &= {*area.transmitters} & {*adaptation.traffic.transmitters}
    return {
        renewal.sitting: renewal.transmitters & mapped
        for renewal in floor.renewals[name]
        if adaptation.checked
        and renewal.transmitters & mapped
        and renewal.spots < _THIN * len(area.digest.places.keys)
    }
