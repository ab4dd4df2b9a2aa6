"""One floor under the paper's methods: a regression from scan to position, and the scans' neighbours."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Self

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints
from hearabouts.errors import HearaboutsError
from hearabouts.locator.fix import RADIUS_COVERAGE
from hearabouts.locator.holdout import groups
from hearabouts.locator.method import State
from hearabouts.locator.paper.levels import SparseLevels
from hearabouts.locator.paper.selection import active_transmitters
from hearabouts.locator.paper.sgpri import PositionGP, fit_exact, fit_sgpri
from hearabouts.locator.settings import Settings
from hearabouts.scans import FloorKey, Readings, Scans, floor_label
from hearabouts.scans.readings import UNHEARD_DBM

if TYPE_CHECKING:
    from hearabouts.plan import Plan

__all__ = ["NEIGHBOURS", "PaperFloor"]

NEIGHBOURS = 7  # the k of the paper's floor choice
_TREES = 100
_CALIBRATION_SCANS = 128
_UNMEASURED_RADIUS_M = 10.0  # when the survey is too small to hold anything out


class PaperFloor:
    """The paper gives no radius, so it is taken from how far apart a scan's neighbours lie."""

    def __init__(
        self, key: FloorKey, scans: Scans, settings: Settings, plan: "Plan | None", state: State | None = None
    ) -> None:
        if not scans.positioned.all():
            raise HearaboutsError(
                f"{settings.method} needs x and y, which {np.count_nonzero(~scans.positioned):,} scans on "
                f"{floor_label(key)} lack; the method auto learns from room names alone"
            )
        self.key, self.scans, self.settings, self.plan = key, scans, settings, plan
        self.transmitters = active_transmitters(scans)
        readings = scans.readings.restrict(self.transmitters)
        self._strengths = readings.matrix(readings.dbm - UNHEARD_DBM)
        self._norms = self._strengths.power(2).sum(axis=1)
        self.mean_strengths: Floats = self._strengths.mean(axis=0)
        self.summary: Mapping[str, float] = {"scans": len(scans), "transmitters": len(self.transmitters)}
        if state:
            _check(state, len(scans), len(self.transmitters))
        self.state: State = state or {"radius": self._calibrate(readings)}
        self._regress = self._regression(SparseLevels(readings))

    def extended(self, more: Scans) -> Self:
        return type(self)(self.key, Scans.concat([self.scans, more]), self.settings, self.plan)

    def reduced(self, keep: Bools) -> Self:
        return type(self)(self.key, self.scans[keep], self.settings, self.plan)

    def replanned(self, plan: "Plan | None") -> Self:
        return type(self)(self.key, self.scans, self.settings, plan)

    def levels(self, readings: Readings) -> Floats:
        """Scans as (scans, this floor's transmitters) dBm."""
        return readings.restrict(self.transmitters).to_dense(UNHEARD_DBM).astype(float)

    def neighbours(self, dbm: Floats, k: int = NEIGHBOURS) -> tuple[Floats, Ints]:
        """The squared distances and rows of each scan's ``k`` nearest, both (scans, k).

        The distances leave out the scan's own squared norm, so they compare across floors.
        """
        return _nearest(self._distances(dbm), k)

    def place(self, dbm: Floats, neighbours: Ints) -> tuple[Floats, Floats]:
        """Each scan's position and radius."""
        xy = self._regress(dbm) if self.plan is None else self.plan.nearest_inside(self._regress(dbm))
        centre, spread = self._centre_and_spread(neighbours)
        offset_m, factor = self.state["radius"]
        return xy, np.hypot(np.hypot(*(xy - centre).T), factor * (spread + offset_m))

    def rooms(self, xy: Floats, neighbours: Ints) -> list[tuple[str | None, float]]:
        """Each scan's room, from the plan or else by its neighbours' vote, and the share of them in it."""
        if self.plan is not None and self.plan.rooms:
            named, votes = (
                self.plan.room_at(xy).tolist(),
                self.plan.room_at(self.scans.xy[neighbours]).tolist(),
            )
        else:
            votes = self.scans.room[neighbours].tolist()
            named = [max(rooms, key=rooms.count) for rooms in votes]
        return [
            (room, max(rooms.count(room), 1) / len(rooms)) if room else (None, 1.0)
            for room, rooms in zip(named, votes, strict=True)
        ]

    def _distances(self, dbm: Floats) -> Floats:
        distances: Floats = self._norms - 2 * (self._strengths @ (dbm - UNHEARD_DBM).T).T
        return distances

    def _centre_and_spread(self, neighbours: Ints) -> tuple[Floats, Floats]:
        xy = self.scans.xy[neighbours]
        return xy.mean(axis=1), np.sqrt(xy.var(axis=1).sum(axis=1))

    def _calibrate(self, readings: Readings) -> Floats:
        """(a, b) such that b × (spread + a) holds 9 in 10 held-out scans around their neighbours' centre."""
        group = groups(self.scans)
        if (k := min(NEIGHBOURS, len(group) - np.bincount(group).max())) == 0:
            return np.array([_UNMEASURED_RADIUS_M, 1.0])
        rows = np.arange(0, len(group), 1 + len(group) // _CALIBRATION_SCANS)
        found = []
        for part in np.array_split(rows, min(1 + len(group) // 8192, len(rows))):
            distances = self._distances(self.levels(readings.take(part)))
            distances[group[part, None] == group] = np.inf
            found.append(_nearest(distances, k)[1])
        centre, spread = self._centre_and_spread(np.concatenate(found))
        errors = np.hypot(*(centre - self.scans.xy[rows]).T)
        offset_m = max(float(errors.mean()), 0.1)
        return np.array([offset_m, np.quantile(errors / (spread + offset_m), RADIUS_COVERAGE)])

    def _regression(self, levels: SparseLevels) -> Callable[[Floats], Floats]:
        method, xy = self.settings.method, self.scans.xy
        if method == "knn" or not self.transmitters:
            return lambda dbm: xy[self.neighbours(dbm, self.settings.neighbours)[1]].mean(axis=1)
        if method == "forest":
            from sklearn.ensemble import RandomForestRegressor

            forest = RandomForestRegressor(_TREES, random_state=self.settings.seed)
            forest.fit(levels.readings.to_dense(UNHEARD_DBM), xy - (centre := xy.mean(axis=0)))
            return lambda dbm: centre + forest.predict(dbm)
        kernel = self.settings.kernel_for(self.key)
        if "weights" not in self.state:
            if method == "gp":
                gp, target = fit_exact(levels, xy, kernel, self.settings), len(self.transmitters)
            else:
                gp, _, target = fit_sgpri(levels, xy, kernel, self.settings)
            learned = {"rows": gp.rows, "columns": gp.columns, "weights": gp.weights}
            self.state = {**self.state, **learned, "target": np.array(target)}
        rows, columns, weights = (self.state[name] for name in ("rows", "columns", "weights"))
        if method != "gp":
            counts = {"kept": len(columns), "aimed": int(self.state["target"]), "inducing": len(rows)}
            self.summary = {**self.summary, **counts}
        return PositionGP.over(levels, kernel, rows, columns, xy.mean(axis=0), weights).predict


def _check(state: State, scans: int, transmitters: int) -> None:
    """Refuse a stored state that cannot be this floor's."""
    shapes: dict[str, tuple[int, ...]] = {"radius": (2,)}
    if "weights" in state:
        rows, columns = state["rows"], state["columns"]
        shapes |= {"rows": (rows.size,), "columns": (columns.size,), "weights": (rows.size, 2)}
        if not (np.isin(rows, np.arange(scans)).all() and np.isin(columns, np.arange(transmitters)).all()):
            raise ValueError("the model names scans or transmitters that its floor lacks")
    for name, shape in shapes.items():
        if state[name].shape != shape or not np.isfinite(state[name]).all():
            raise ValueError(f"the model's {name} must be {' × '.join(map(str, shape))} numbers")


def _nearest(distances: Floats, k: int) -> tuple[Floats, Ints]:
    k = min(k, distances.shape[1])
    rows = np.argpartition(distances, k - 1, axis=1)[:, :k]
    return np.take_along_axis(distances, rows, axis=1), rows
