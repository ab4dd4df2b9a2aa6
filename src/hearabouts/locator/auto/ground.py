"""The cells among which a scan is placed, and how what is known of surveyed places reaches them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from hearabouts.arrays import Floats, Ints, Texts
from hearabouts.errors import HearaboutsError
from hearabouts.gp import ExactGP, Matern
from hearabouts.locator.auto.places import Places

if TYPE_CHECKING:
    from hearabouts.plan import Plan

__all__ = ["Ground", "Lattice", "Rooms", "Scales", "Smoother"]

MAX_ROOMS = 4000  # on one floor, without positions
_CELLS = 700  # or 1.4 for each place, if that is more
_REACH = 1.5  # cells lie within this many spacings of a place
_LONE_SPACING_M = 2.0
_LANDMARKS = 128
_LINGERING = 3.0  # a room counts as taught at most this many times more, or less, than the usual one
_PLACE_NOISE, _SCAN_NOISE = 0.03, 0.5  # as shares of a signal's variance over the floor


class Smoother(Protocol):
    nearby: Floats  # (places, places) weights that fall with distance

    def smooth(self, means: Floats, scans: Floats) -> Floats:
        """(n, cells) estimates from (places, n) means, each of so many scans. Empty places say nothing."""


class Ground(Protocol):
    rooms: Texts  # (cells,)
    prior: Floats  # (cells,) log probability, up to a constant
    scatter: csr_array  # (cells, places): where a scan like one from that place may be; columns sum to 1
    code: Floats  # (places, k): a short description of where each place is
    decode: Floats  # (k, cells): from a code, nearness to each cell, from 0 to 1

    def smoother(self) -> Smoother:
        """It is large, and the ground does not keep it."""


class Rooms:
    """Rooms without positions: each is one place and one cell, and tells nothing of the others."""

    def __init__(self, places: Places) -> None:
        if len(places.keys) > MAX_ROOMS:
            raise HearaboutsError(f"a floor has {len(places.keys):,} rooms; the limit is {MAX_ROOMS:,}")
        self.rooms = places.rooms
        # As on a lattice, people go a little more where the survey lingered.
        lingered = np.clip(places.scans / np.median(places.scans), 1 / _LINGERING, _LINGERING)
        self.prior: Floats = np.log(lingered, dtype=np.float32) / 2
        self.code: Floats = np.eye(len(places.keys), dtype=np.float32)
        self.decode, self.nearby, self.scatter = self.code, self.code, csr_array(self.code)

    def smoother(self) -> Smoother:
        return self

    def smooth(self, means: Floats, scans: Floats) -> Floats:
        return np.ascontiguousarray(means.T)


@dataclass(frozen=True)
class Scales:
    """The lengths that describe a survey."""

    spacing_m: float  # from a place to its third neighbour
    spread_m: float  # from a place to the middle of the floor
    cell_m: float

    @classmethod
    def of(cls, xy: Floats) -> "Scales":
        gaps = np.sort(_distances(xy, xy), axis=1)[:, min(3, len(xy) - 1)]
        spacing_m = max(float(np.median(gaps)), 0.25) if len(xy) > 1 else _LONE_SPACING_M
        from_middle = np.hypot(*(xy - np.median(xy, axis=0)).T)
        tamed = np.minimum(from_middle, 3 * np.median(from_middle))  # one mistyped position must not count
        cell_m = spacing_m / 2
        for _ in range(2):
            cell_m *= (len(_cells(xy, spacing_m, cell_m)) / max(_CELLS, 1.4 * len(xy))) ** 0.5
        return cls(spacing_m, max(float(np.sqrt(np.mean(tamed**2))), spacing_m), min(cell_m, 1.5 * spacing_m))


class Lattice:
    """Square cells around the surveyed places, and only on walkable floor if there is a plan."""

    def __init__(self, places: Places, scales: Scales, origin: Floats, plan: "Plan | None") -> None:
        self.scales = scales
        self._places = places.xy
        cells = _cells(self._places, scales.spacing_m, scales.cell_m)
        if plan is not None:
            cells = cells[plan.contains(cells + origin)]
            if not len(cells):
                raise HearaboutsError("no scan lies on the plan; check its scale and its origin")
        self.xy = cells.astype(np.float32)
        between = _distances(self._places, self._places) / scales.spacing_m
        to_cells = _distances(self._places, cells) / scales.spacing_m
        if plan is not None and plan.rooms:
            self.rooms = plan.room_at(cells + origin)
        else:
            self.rooms = places.rooms[to_cells.argmin(axis=0)]
        near = to_cells <= to_cells.min(axis=1, keepdims=True) + 3
        scatter, (place, cell) = _fall(2 * to_cells) * near, np.divmod(np.flatnonzero(near), len(cells))
        shares = scatter[place, cell] / scatter.sum(axis=1)[place]
        self.scatter = csr_array((shares, (cell, place)), shape=near.T.shape)

        # People go where the survey went: an even layer over the surveyed area, a little thicker where it
        # lingered, and falling away outside.
        weight = np.sqrt(places.scans).astype(np.float32) / _fall(2 * between**2).sum(axis=1)
        self.prior: Floats = np.log(weight @ _fall(2 * to_cells**2))

        landmarks = self._places[:_LANDMARKS]  # places are in a scrambled order
        length_m = 0.7 * scales.spread_m
        self.code = _fall(_distances(self._places, landmarks) / length_m)
        blend = ExactGP.fit(Matern(length_m, nu=0.5), landmarks, np.eye(len(landmarks)), noise=1e-3)
        self.decode: Floats = blend.mean(cells).T.astype(np.float32)

    def smoother(self) -> Smoother:
        return _Kriging(self._places, self.xy, self.scales)

    def nearest(self, xy: Floats) -> tuple[Ints, Floats]:
        """For each point, its nearest cell and the (points, cells) squared distances."""
        squared = np.square(xy[:, :1] - self.xy[:, 0]) + np.square(xy[:, 1:] - self.xy[:, 1])
        return squared.argmin(axis=1), squared


class _Kriging:
    """A Gaussian process from places to cells. The covariances are kept for maps of other scans."""

    def __init__(self, places: Floats, cells: Floats, scales: Scales) -> None:
        kernel, places = Matern(0.6 * scales.spread_m, nu=0.5), places.astype(np.float32)
        self.nearby = _fall(_distances(places, places) / scales.spacing_m)
        self._between, self._to_cells = kernel(places, places), kernel(places, cells)

    def smooth(self, means: Floats, scans: Floats) -> Floats:
        K, middle = self._between.copy(), means[scans > 0].mean(axis=0)
        np.fill_diagonal(K, 1 + (_PLACE_NOISE + _SCAN_NOISE / np.maximum(scans, 1e-12)))
        factor = cho_factor(K.T, lower=True, overwrite_a=True, check_finite=False)
        estimates: Floats = cho_solve(factor, means - middle, check_finite=False).T @ self._to_cells
        estimates += middle[:, None]
        return estimates


def _cells(xy: Floats, spacing_m: float, cell_m: float) -> Floats:
    reach = _REACH * spacing_m / cell_m
    steps = np.arange(-round(reach) - 1, round(reach) + 2)
    spots = (xy[:, :1] + 1j * xy[:, 1:]) / cell_m + (0.137 + 0.137j)
    around = np.rint(spots) + (steps + 1j * steps[:, None]).ravel()
    near = around[np.abs(around - spots) <= reach]
    _, first = np.unique((near.real.astype(np.int64) << 32) + near.imag.astype(np.int64), return_index=True)
    cells: Floats = (near[first].view(float).reshape(-1, 2) - 0.137) * cell_m
    return cells


def _distances(a: Floats, b: Floats) -> Floats:
    a, b = a.astype(np.float32), b.astype(np.float32)
    across, along = (np.subtract.outer(a[:, axis], b[:, axis].copy()) for axis in (0, 1))
    across *= across  # in place, since making such large arrays costs more than the arithmetic
    across += np.square(along, out=along)
    distances: Floats = np.sqrt(across, out=across)
    return distances


def _fall(distance: Floats) -> Floats:
    """e^−distance, but never so small that arithmetic on it turns subnormal and slow."""
    weight: Floats = np.negative(distance)
    return np.exp(np.maximum(weight, -25, out=weight), out=weight)
