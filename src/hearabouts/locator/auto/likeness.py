"""How like a scan is to exemplars from the survey, and where that puts it."""

from copy import copy
from itertools import pairwise

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from hearabouts.arrays import Bools, Floats, Ints
from hearabouts.locator.auto.ground import Ground
from hearabouts.locator.auto.signals import Heard, name_keys, scramble, strengths
from hearabouts.scans import Readings

__all__ = ["Exemplars", "Likeness", "choose_exemplars"]

_EXEMPLARS, _MOST_EXEMPLARS = 750, 1800
_LOUDNESS_REMOVED = 0.4  # 1 would compare only the shapes of scans, and 0 would trust every phone's levels
_CLOSEST = 0.01  # scans nearer than this are the same but for rounding
_NOISE = 0.1


def choose_exemplars(readings: Readings, place: Ints) -> Ints:
    """Rows that take turns among the places. The choice follows a scan's content, and skips exact repeats."""
    odd = 2 * (readings.dbm * 16).astype(np.int32) + 1
    mixed = name_keys(readings.transmitters)[readings.columns] * odd
    content = scramble(np.add.reduceat(mixed, readings.starts[:-1]))
    order = np.lexsort((content, place))
    order = order[np.r_[True, (np.diff(content[order]) != 0) | (np.diff(place[order]) != 0)]]
    turn = np.arange(len(order)) - np.searchsorted(place[order], place[order])
    count = int(np.clip(1.5 * np.count_nonzero(turn == 0), _EXEMPLARS, _MOST_EXEMPLARS))
    return np.sort(order[np.lexsort((scramble(content[order]), turn))[:count]])


class Exemplars:
    """Whole scans, compared by the Sørensen distance d = Σ|a − b| / Σ(a + b), with a = p² / (Σp²)^0.4."""

    def __init__(self, readings: Readings) -> None:
        self.readings = readings
        rows, squares = readings.rows, np.square(strengths(readings.dbm))
        total = np.bincount(rows, squares, len(readings)).astype(np.float32)
        self._table = np.zeros((len(readings.transmitters), len(readings)), dtype=np.float32)
        self._table[readings.columns, rows] = squares / total[rows] ** _LOUDNESS_REMOVED
        self._mass = total ** (1 - _LOUDNESS_REMOVED)

    def distances(self, heard: Heard) -> Floats:
        """(scans, exemplars), from 0 to 1. A partial scan is compared on what it heard alone."""
        scale = heard.squares**-_LOUDNESS_REMOVED
        rows, used = heard.p.nonzero()
        values = (np.square(heard.p[rows, used]) * scale[rows])[:, None]
        columns, ones = heard.columns[used], np.ones(len(heard.columns), dtype=np.float32)
        common = np.empty((len(scale), len(self._mass)), dtype=np.float32)  # Σ min(a, b)
        for row, (start, stop) in enumerate(pairwise(rows.searchsorted(np.arange(len(scale) + 1)).tolist())):
            block = self._table.take(columns[start:stop], axis=0)
            np.dot(ones[: stop - start], np.minimum(block, values[start:stop], out=block), out=common[row])
        mass = self._mass
        if heard.partial.any():
            mass = np.where(heard.partial[:, None], np.sign(heard.p) @ self._table[heard.columns], mass)
        common /= mass + (heard.squares * scale)[:, None]
        return np.maximum(1 - 2 * common, 0)

    def typical_distance(self) -> float:
        sample = self.readings.take(np.arange(0, len(self.readings), 1 + len(self.readings) // 48))
        return max(float(np.median(self.distances(Heard.of(sample)))), 5 * _CLOSEST)

    def factor(self, length: float, known: Floats | None = None) -> Floats:
        """L, with L Lᵀ = e^(−d / length) + σ²I. ``known`` is L for the first exemplars, and is extended."""
        done, size = 0 if known is None else len(known), len(self.readings)
        K = np.exp(self.distances(Heard.of(self.readings.take(np.arange(done, size)))) / -length)
        K[:, done:] += _NOISE * np.eye(size - done, dtype=np.float32)
        L = np.zeros((size, size), dtype=np.float32, order="F")
        if known is not None:
            L[:done, :done] = known
            L[done:, :done] = solve_triangular(known, K[:, :done].T, lower=True, check_finite=False).T
            K = K[:, done:] - L[done:, :done] @ L[done:, :done].T
        L[done:, done:] = cholesky(K, lower=True, check_finite=False)
        return L


class Likeness:
    """Two readings of a scan's distances to the exemplars, made at these ``places``."""

    def __init__(self, ground: Ground, places: Ints, L: Floats, length: float) -> None:
        self._ground, self._length = ground, length
        # L is the largest thing that a floor keeps, and packing halves it.
        self._packed, _ = lapack.strttp(L, uplo="L")
        self._set_places(places)
        self._weights = cho_solve((L, True), ground.code[places] - self._mean_code, check_finite=False)

    def _set_places(self, places: Ints) -> None:
        self._places, self._mean_code = places, self._ground.code[places].mean(axis=0)
        self._by_place = np.argsort(places, kind="stable")
        self._present, self._starts = np.unique(places[self._by_place], return_index=True)

    @property
    def L(self) -> Floats:
        L: Floats = lapack.stpttr(len(self._places), self._packed, uplo="L")[0]
        return L

    def precision(self) -> Floats:
        """A = (L Lᵀ)⁻¹"""
        lower, _ = lapack.spotri(self.L, lower=True, overwrite_c=True)
        A: Floats = lower + lower.T
        np.fill_diagonal(A, lower.diagonal())
        return A

    def among(self, keep: Bools, A: Floats) -> "Likeness":
        """As it would be with only some exemplars, but with no `L`. ``A`` is the `precision` of them all.

        Without those in S, the weights w become w − A[:, S] A[S, S]⁻¹ w[S], which needs no new factor.
        """
        fewer, out = copy(self), A[~keep]
        fewer._set_places(self._places[keep])
        weights = self._weights + np.outer(A.sum(axis=0), self._mean_code - fewer._mean_code)
        fewer._weights = (weights - out.T @ np.linalg.solve(out[:, ~keep], weights[~keep]))[keep]
        return fewer

    def regression(self, distances: Floats) -> Floats:
        """(scans, cells) expected nearness to each cell, by Gaussian-process regression on the scan."""
        nearness: Floats = (
            np.exp(distances / -self._length) @ self._weights + self._mean_code
        ) @ self._ground.decode
        return nearness

    def closest(self, distances: Floats) -> tuple[Ints, Floats]:
        """Each scan's most alike place, and the doubt: its distance over that of the next most alike."""
        nearest = self._places[distances.argmin(axis=1)]
        rival = distances.min(axis=1, where=self._places != nearest[:, None], initial=1)
        return nearest, (distances.min(axis=1) + _CLOSEST) / (rival + _CLOSEST)

    def neighbours(self, distances: Floats) -> Floats:
        """(scans, cells) log density of the exemplars' places, each weighted by d⁻⁸."""
        distances = np.maximum(distances.take(self._by_place, axis=1), _CLOSEST)
        weights = np.maximum(distances.min(axis=1, keepdims=True) / distances, 0.05)
        for _ in range(3):
            weights *= weights
        by_place = np.zeros((len(self._ground.code), len(weights)), dtype=np.float32)
        by_place[self._present] = np.add.reduceat(weights, self._starts, axis=1).T
        density: Floats = np.log(self._ground.scatter @ by_place + 1e-8).T
        return density
