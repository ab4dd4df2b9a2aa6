"""Where on a floor all devices together have been, and how far off the survey each transmitter was there."""

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints
from hearabouts.locator.adaptation.anchor import Anchor, Run
from hearabouts.locator.auto.tally import CLEAR_DBM, WORST_DB

__all__ = ["Footfall"]

_VISITS_KEPT = 10.0  # at the average place
_EXPLORED = 0.6
_MEMORY, _FULL_VOICE = 8.0, 3.0  # readings at a place
_SHRINK, _FEW = 4.0, 10.0  # readings that count as agreeing: near each place, and in all
_SHIFTED_DB, _TIMES_USUAL = 2.15, 1.8


class Footfall:
    def __init__(self, anchor: Anchor) -> None:
        self._spots = spots = anchor.spots
        self._range = anchor.expected.chance * (anchor.expected.dbm > CLEAR_DBM)  # (places, transmitters)
        apart, blur = spots.apart(), max(1, anchor.usual_error_m / spots.spacing_m)
        self._nearby, self._smooth = np.exp(-apart), np.exp(-np.minimum(np.square(apart / blur) / 2, 25))
        self._visits = np.zeros(len(self._range))
        self._sums = np.zeros((2, *self._range.shape), dtype=np.float32)  # readings, and their Σ dB off

    def take_over(self, earlier: "Footfall", columns: Ints) -> None:
        """``columns`` are our transmitters' among those of ``earlier``, or −1."""
        places = self._spots.find(earlier._spots.xy, earlier._spots.rooms)
        share = (np.arange(len(self._visits))[:, None] == places).astype(np.float32)
        self._visits = share @ earlier._visits
        self._sums = share @ earlier._sums[:, :, columns] * (columns >= 0)

    def weigh(self, run: Run) -> Floats:
        """How much each scan counts. A desk that is visited again and again must not speak for the floor."""
        novelty = (2 * self._visits.mean() + 1) / np.maximum(run.places @ self._visits, 1e-9)
        weights: Floats = run.shares * np.minimum(novelty, 1)
        return weights

    def add(self, run: Run, off_db: Floats) -> None:
        tables = np.stack([~np.isnan(off_db), np.clip(np.nan_to_num(off_db), -WORST_DB, WORST_DB)])
        self._sums += (run.places * self.weigh(run)[:, None]).T @ tables
        self._sums *= np.minimum(_MEMORY / np.maximum(self._sums[0], 1e-9), 1)
        self._visits += run.shares @ run.places
        self._visits *= min(_VISITS_KEPT / max(self._visits.mean(), 1e-9), 1)

    def forget(self, column: int) -> None:
        self._sums[:, :, column] = 0

    def explored(self) -> Bools:
        """Whether devices have been through enough of each transmitter's range to speak of it."""
        visited = self._nearby @ self._visits >= 1
        explored: Bools = visited @ self._range >= _EXPLORED * self._range.sum(axis=0)
        return explored

    def shifts(self) -> Floats:
        """Above 1, a transmitter is stronger in some parts and weaker in others, as after a short move."""
        count, total = self._sums * np.minimum(_FULL_VOICE / np.maximum(self._sums[0], 1e-9), 1)
        heard = count.sum(axis=0)
        total -= count * total.sum(axis=0) / (heard + 1e-9)
        mean = self._smooth @ total / (self._smooth @ count + _SHRINK)
        rms = np.sqrt((count * mean**2).sum(axis=0) / (heard + _FEW))
        usual = np.median(rms[heard >= heard.max() / 4])
        shifts: Floats = self.explored() * rms / max(_SHIFTED_DB, _TIMES_USUAL * usual)
        return shifts
