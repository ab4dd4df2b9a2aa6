"""Splitting a large floor into zones, which overlap so that no place is near the edge of all of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hearabouts.arrays import Bools, Floats
from hearabouts.errors import HearaboutsError
from hearabouts.locator.fix import Fix
from hearabouts.scans import Scans

__all__ = ["MAX_ZONES", "Zone", "blend", "split_floor"]

MAX_ZONES = 64
_OVERLAP = 0.125  # each half reaches past a cut by this share of what was cut
_LEAST_TRUST, _MOST_TRUST = 0.05, 2.0  # limits on the distance from a fix to its zone's edge, in radii


@dataclass(frozen=True)
class Zone:
    """A rectangle, in the floor's metres, with its overlap included. A side that is None is open."""

    name: str
    left: float | None = None
    bottom: float | None = None
    right: float | None = None
    top: float | None = None

    def __post_init__(self) -> None:
        if not self.name:
            raise HearaboutsError("a zone needs a name")
        if not np.less(*self._corners()).all():
            raise HearaboutsError(f"zone {self.name}: left must be less than right, and bottom than top")

    def holds(self, xy: Floats | Sequence[float | None]) -> Bools:
        """For each (..., 2) position of a scan. Every zone learns from the scans that have none."""
        inside: Bools = ~(self.depth_m(xy) < 0)
        return inside

    def depth_m(self, xy: Floats | Sequence[float | None]) -> Floats:
        """How far inside the zone each (..., 2) position is."""
        (low, high), at = self._corners(), np.asarray(xy, dtype=float)
        depth: Floats = np.minimum(at - low, high - at).min(axis=-1)
        return depth

    def _corners(self) -> tuple[Floats, Floats]:
        low = [-math.inf if side is None else side for side in (self.left, self.bottom)]
        high = [math.inf if side is None else side for side in (self.right, self.top)]
        return np.array(low), np.array(high)


def split_floor(scans: Scans, count: int) -> list[Zone]:
    """Zones "1", "2", … with like shares of one floor's surveyed spots. Together they cover the plane."""
    if len(scans.floors()) > 1:
        raise HearaboutsError("zones are cut from one floor's scans, but these are from several floors")
    if not 1 <= count <= MAX_ZONES:
        raise HearaboutsError(f"a floor has from 1 to {MAX_ZONES} zones, not {count}")
    spots = np.unique(scans.xy[scans.positioned], axis=0)
    if len(spots) < 2 * count:
        raise HearaboutsError(f"{count} zones need scans from {2 * count} positions; there are {len(spots)}")
    return [replace(zone, name=str(n)) for n, zone in enumerate(_cut(Zone("all"), spots, count), 1)]


def _cut(zone: Zone, spots: Floats, count: int) -> list[Zone]:
    """Across the longer side, with each half reaching past the cut."""
    if count == 1:
        return [zone]
    axis, first = int(spots.std(axis=0).argmax()), count // 2
    spots = spots[np.argsort(spots[:, axis], kind="stable")]
    along, middle = spots[:, axis], len(spots) * first // count
    cut = float(along[middle - 1 : middle + 1].mean())
    reach = _OVERLAP * float(np.ptp(along))
    if axis == 0:
        before, after = replace(zone, right=cut + reach), replace(zone, left=cut - reach)
    else:
        before, after = replace(zone, top=cut + reach), replace(zone, bottom=cut - reach)
    return _cut(before, spots[:middle], first) + _cut(after, spots[middle:], count - first)


def blend(answers: Sequence[tuple[Zone | None, Fix]], chances: Floats) -> tuple[int, Fix]:
    """One fix from those of a floor's zones, and which of them leads. The leader gives its status and room.

    A zone cannot see past its edge, so its fix counts for less the nearer that is. Fixes whose circles miss
    the leader's are of a look-alike place: they widen the radius, but do not move the position.
    """
    weights = chances * [_trust(zone, fix) for zone, fix in answers]
    weights /= weights.sum()
    leader = int(weights.argmax())
    fix = answers[leader][1]
    if fix.room:
        shares = [(other.probability or 0) * (other.room == fix.room) for _, other in answers]
        fix = replace(fix, probability=min(float(weights @ shares), 1))
    table = np.array([(other.x, other.y, other.radius_m) for _, other in answers], dtype=float)
    if np.isnan(table).any():
        return leader, fix
    xy, radius_m = table[:, :2], table[:, 2]
    near = weights * (np.hypot(*(xy - xy[leader]).T) <= radius_m + radius_m[leader])
    x, y = (near @ xy / near.sum()).tolist()
    spread2 = radius_m[leader] ** 2 + weights @ np.square(xy - (x, y)).sum(axis=1)
    return leader, replace(fix, x=x, y=y, radius_m=math.sqrt(spread2))


def _trust(zone: Zone | None, fix: Fix) -> float:
    if zone is None or fix.x is None or fix.y is None or not fix.radius_m:
        return _MOST_TRUST
    return min(max(float(zone.depth_m((fix.x, fix.y))) / fix.radius_m, _LEAST_TRUST), _MOST_TRUST)
