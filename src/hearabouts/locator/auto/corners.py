"""What each part of a room should hear, when no position tells the parts apart."""

import numpy as np

from hearabouts.arrays import Floats, Ints
from hearabouts.locator.auto.signals import MIDDLE, RANGE_DB, Heard, strengths
from hearabouts.scans import Readings

__all__ = ["Corners"]

_FAINT = 13 / RANGE_DB  # the level assumed in a room that never heard a transmitter: −92 dBm
_BLENDED = 1.4  # times the root of a room's exemplars: how many of them make one corner
_ROOM_SCANS = 1.5  # the whole room counts in a corner as this many scans
_NOISE_DB, _TAILS = 4.0, 16.0  # Student's t, and its degrees of freedom
_OFFSETS_DB = (10.0, 2.5)  # of any device, and of one like the surveyor's
_OFFSET_TAIL = 0.5  # past this, a larger offset costs little more
_STRAY, _LOST, _SHARED = 0.03, 0.15, 0.2  # no corner is sure to miss a transmitter, or to hear one
_WEAK, _CLEAR = 15 / RANGE_DB, 30 / RANGE_DB  # a duller radio misses all at −90 dBm, and none at −75
_HEARING = 0.4  # the weight of what was heard and missed, beside that of the levels
_SHARPNESS, _TEMPERING = 5.0, 0.6  # the errors of n radios are correlated, so they count as n^0.4


class Corners:
    """A room is a mixture of corners: its mean, and each exemplar blended with those most like it there.

    Blending removes a scan's own noise, and fills in its lost beacons. A corner holds each transmitter's
    level when heard, and the chance of hearing it.
    """

    def __init__(self, exemplars: Readings, rooms: Ints, scans: Floats, sums: Floats, share: Floats) -> None:
        """``scans`` and ``sums`` are those of `Places`. ``share`` is each transmitter's part in its radio."""
        room_chance = sums[0] / np.maximum(scans, 1).astype(np.float32)[:, None]
        room_level = (sums[1] - _FAINT * sums[0]) / (sums[0] + 0.3)  # all levels here are above the faint one
        level = np.zeros((len(exemplars), len(share)), dtype=np.float32)
        heard, entries = level.copy(), (exemplars.rows, exemplars.columns)
        level[entries], heard[entries] = strengths(exemplars.dbm) - _FAINT, 1
        filled = level + (1 - heard) * (room_level * room_chance)[rooms]

        order = np.argsort(rooms, kind="stable")
        counts = np.bincount(rooms, minlength=len(scans))
        self._starts, self._counts, self._share = np.cumsum(counts + 1) - counts - 1, counts + 1, share
        levels = np.repeat(room_level * np.sqrt(room_chance), counts + 1, axis=0)
        chance = np.repeat(room_chance, counts + 1, axis=0)
        for count in np.unique(counts[counts > 0]).tolist():  # rooms with equally many exemplars go together
            alike = np.flatnonzero(counts == count)[:, None]
            corners = self._starts[alike] + np.arange(count)
            rows = order[corners - alike]
            weights = _blend(filled[rows]) / _ROOM_SCANS
            times = weights @ heard[rows]
            levels[corners] = (levels[corners] + weights @ level[rows]) / (1 + times)
            chance[corners] = (chance[corners] + times) / (1 + weights.sum(axis=2, keepdims=True))

        chance = _STRAY + (1 - _STRAY - _LOST) * ((1 - _SHARED) * chance + _SHARED * chance.mean(axis=0))
        self._levels = np.ascontiguousarray(levels.T + (_FAINT - MIDDLE))
        clear = np.clip((levels + _FAINT - _WEAK) / (_CLEAR - _WEAK), 0, 1)
        self._heard = np.ascontiguousarray(np.log(chance).T)
        self._missed = np.ascontiguousarray(np.log1p(-chance * (1 + clear) / 2).T)
        self._silence = share.astype(np.float32) @ self._missed

    def levels(self, heard: Heard) -> tuple[Floats, Floats]:
        """(scans, rooms) log-likelihoods: from any device, and what it adds that the offset is small.

        A scan's levels are a corner's, plus one offset, plus noise. The offset is integrated out. A partial
        scan is not judged on what it missed.
        """
        weight = np.sign(heard.p) * self._share[heard.columns].astype(np.float32)
        radios = weight.sum(axis=1, keepdims=True)
        total2, squares = heard.against(self._levels, weight)
        missed = (self._silence - weight @ self._missed[heard.columns]) * ~heard.partial[:, None]
        hearing = _HEARING * (weight @ self._heard[heard.columns] + missed)

        def mixture(offset_db: float) -> Floats:
            scatter = np.maximum(squares - total2 / (radios + (_NOISE_DB / offset_db) ** 2), 0)
            log = hearing - (_TAILS + radios) / 2 * np.log1p(scatter * ((RANGE_DB / _NOISE_DB) ** 2 / _TAILS))
            return self._by_room(log * (_SHARPNESS / np.maximum(radios, 1) ** _TEMPERING)) / _SHARPNESS

        loose, tight = map(mixture, _OFFSETS_DB)
        return loose, -_OFFSET_TAIL * np.log1p(np.maximum(loose - tight, 0) / _OFFSET_TAIL)

    def _by_room(self, log: Floats) -> Floats:
        """The log of the mean over each room's corners."""
        best = np.maximum.reduceat(log, self._starts, axis=1)
        odds = np.exp(np.maximum(log - best.repeat(self._counts, axis=1), -30))
        mean: Floats = best + np.log(np.add.reduceat(odds, self._starts, axis=1) / self._counts)
        return mean


def _blend(levels: Floats) -> Floats:
    """(rooms, n, n) weights among each room's exemplars. They reach further where those are sparse."""
    lengths = np.vecdot(levels, levels)[:, None]
    squares = np.maximum(lengths + lengths.mT - 2 * levels @ levels.mT, 0)
    rank = min(int(_BLENDED * levels.shape[1] ** 0.5), levels.shape[1] - 1)
    reach = np.partition(squares, rank, axis=2)[..., rank, None] + RANGE_DB**-2
    weights: Floats = np.exp(-np.minimum(np.square(squares / reach), 20))
    return weights
