"""A short survey that repairs a floor's open changes: a thin lattice, only where they are heard well."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from hearabouts.arrays import Floats, Ints
from hearabouts.errors import HearaboutsError
from hearabouts.locator import Locator
from hearabouts.locator.adaptation.repair import MATTERS, closed, covered, footprints, shares
from hearabouts.scans import FloorKey, Scans, floor_label
from hearabouts.survey.costs import METRE_S, SCAN_S
from hearabouts.survey.strategy import Advice, Situation
from hearabouts.survey.sweeps import Lattice

__all__ = ["TopUp", "finish_top_up", "top_up_options"]

_EFFORT = 0.32  # of the time that the floor's scans took, for each square metre
_WINDING, _THIN_WINDING = 1.2, 2.0  # a route over a straight walk; doors cost more between stops far apart
_WIDEST = 2.8  # of the survey's spacing; scans further apart would leave places between them unrepaired
_FEWEST_STOPS = 16  # fewer could not show that a transmitter has changed


class TopUp(Lattice):
    """A lattice over ``region``, or over the whole floor, for which earlier surveys' scans do not count."""

    def advise(self, situation: Situation) -> Advice:
        made = np.arange(len(situation.scans)) >= situation.earlier
        advice = super().advise(replace(situation, scans=situation.scans[made], cells=situation.cells[made]))
        if advice.verdict == "nothing-left":
            return Advice("reached", "Done: the top-up has no stop left.")
        return advice

    def _round(self, situation: Situation) -> Ints:
        # A skipped stop is left out, where a plain lattice would ask for the cell beside it.
        cells = super()._round(replace(situation, scannable=np.isfinite(situation.metres)))
        cells = cells[situation.scannable[cells]]
        if not self.options.region:
            return cells
        gaps_m = scipy.spatial.KDTree(self.options.region).query(situation.grid.xy[cells])[0]
        near: Ints = cells[gaps_m <= 0.75 * max(self.options.spacing_m, situation.grid.cell_m)]
        return near


def top_up_options(locator: Locator, floor: FloorKey) -> dict[str, Any]:
    """The options of the `Survey` that repairs a floor's changes. Minor ones count only if all are minor."""
    adaptation = locator.adaptations.get(floor)
    names = sorted(change.transmitter for change in adaptation.changes if change.open) if adaptation else []
    if not (adaptation and names):
        raise HearaboutsError(f"{floor_label(floor)} has no open change to repair")
    scans, traffic = locator.models[floor].scans, adaptation.traffic
    if np.isnan(traffic.spots.xy).any():
        raise HearaboutsError(
            f"{floor_label(floor)} has no surveyed positions; teach its rooms again instead"
        )
    major = [
        name for name, share in zip(names, shares(scans, traffic, names), strict=True) if share >= MATTERS
    ]
    region = traffic.spots.xy[footprints(scans, traffic, major or names).any(axis=1)]
    spacing_m = _spacing_m(scans.xy[scans.positioned], traffic.spots.xy, traffic.spots.spacing_m, len(region))
    return {"strategy": "top-up", "region": region.round(2).tolist(), "spacing_m": round(spacing_m, 2)}


def finish_top_up(locator: Locator, floor: FloorKey, made: Scans) -> None:
    """Once the locator has the scans ``made``, close the changes that they cover and relearn the floor."""
    if not (adaptation := locator.adaptations.get(floor)) or not len(made):
        return
    names = {change.transmitter for change in adaptation.changes if change.open}
    if repaired := covered(locator.models[floor].scans, adaptation.traffic, names, made):
        locator.set_adaptation(floor, closed(adaptation, repaired))
    # Scans that came one at a time were added to the model, but the last few have yet to overrule old ones.
    locator.set_plan(floor, locator.plans.get(floor))


def _spacing_m(scans: Floats, places: Floats, surveyed_m: float, wanted: int) -> float:
    """The s at which a lattice's seconds a square metre, SCAN_S / s² + walk / s, are the effort allowed."""
    took_s = SCAN_S * len(scans) / len(places) / surveyed_m**2 + _WINDING * METRE_S / surveyed_m
    walk_s, allowed_s = _THIN_WINDING * METRE_S, _EFFORT * took_s
    spacing_m = (walk_s + np.sqrt(walk_s**2 + 4 * allowed_s * SCAN_S)) / (2 * allowed_s)
    return float(max(surveyed_m * min(_WIDEST, spacing_m / surveyed_m, np.sqrt(wanted / _FEWEST_STOPS)), 1))
