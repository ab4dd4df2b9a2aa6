"""Keeping each area's peaks in its floor's state, so that a site can be opened without drawing any map.

A state may be handed to a floor with other scans, so the peaks carry a hash of all that they follow from.
"""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hearabouts.arrays import Floats
from hearabouts.locator.auto.area import Area
from hearabouts.locator.auto.digest import Digest
from hearabouts.locator.method import State

if TYPE_CHECKING:
    from hearabouts.plan import Plan

__all__ = ["kept_peaks", "peak_entries"]


def peak_entries(areas: Mapping[str, Area], tunings: Mapping[str, str]) -> dict[str, NDArray[Any]]:
    """``tunings`` has each area's tuning as the state holds it."""
    entries = {}
    for name, area in areas.items():
        entries[f"{name}-peaks"] = area.peaks
        entries[f"{name}-hash"] = np.array(_hash(area.peaks, tunings[name], area.digest, area.plan))
    return entries


def kept_peaks(state: State, name: str, digest: Digest, plan: "Plan | None") -> Floats | None:
    """Those of the area ``name``, if they were made from this digest and plan."""
    peaks = state.get(f"{name}-peaks")
    if peaks is None or peaks.dtype != np.float32 or peaks.shape != (len(digest.exemplars.transmitters),):
        return None
    return peaks if str(state.get(f"{name}-hash")) == _hash(peaks, str(state[name]), digest, plan) else None


def _hash(peaks: Floats, tuning: str, digest: Digest, plan: "Plan | None") -> str:
    places, drawn = digest.places, plan and plan.to_geojson()["features"]
    hashed = sha256(json.dumps([tuning, digest.exemplars.transmitters, drawn], sort_keys=True).encode())
    for array in (peaks, places.scans, places.xy_sum, places.sums):
        hashed.update(array.tobytes())
    return hashed.hexdigest()
