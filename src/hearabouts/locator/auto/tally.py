"""Comparing what was heard with what was expected, and naming the transmitters that no longer agree."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hearabouts.arrays import Bools, Floats

__all__ = ["CLEAR_DBM", "WORST_DB", "Tally", "believable", "centred"]

CLEAR_DBM = -83.0  # stronger than this, any receiver should hear a transmitter
WORST_DB = 25.0  # one wild reading must not count for more

_SILENT = 0.1  # of the times that it should have been heard
_TIMES_USUAL, _BEYOND_USUAL_DB = 2.0, 6.5
_FADING_DB = 12.0  # by this much one spot may differ from the map, though nothing has changed
_FEW = (4, 10)  # transmitters
_BLAME_USUAL, _BLAME_OTHERS, _LEAST_BLAME = 2.4, 1.4, 0.3  # times the survey's, and times the median one's
_LOUDER, _OTHERS_OFF = 0.12, 1.3  # of its squares, and times the survey's scatter
_ALL_OFF = 2.2  # times the survey's scatter
_ANY_LOUDER = 0.3  # of the survey's scatter
_ONE_DEVICE_SHARE = 0.35


@dataclass(frozen=True, eq=False)
class Tally:
    """Sums for each transmitter, over some scans."""

    due: Floats  # how often it should have been heard clearly
    met: Floats  # how often it was heard then
    heard: Floats
    squares: Floats  # Σ (dB off the map)²
    blame: Floats  # Σ of how much better, in log-likelihood, a scan fits its best place without it
    louder: Floats  # the part of ``squares`` that is above the loudest place on its map

    @classmethod
    def of(
        cls,
        weights: Floats,
        off_db: Floats,
        due: Floats,
        blame: Floats | float = 0,
        louder_db: Floats | float = 0,
    ) -> Self:
        """From (scans, transmitters) tables. ``off_db`` is NaN where nothing was heard."""
        heard = ~np.isnan(off_db)
        squares = np.minimum(np.square(np.nan_to_num(off_db)), WORST_DB**2)
        louder = np.minimum(np.square(louder_db), squares)
        tables = due, heard * (due > 0), heard, squares, heard * blame, louder
        return cls(*(weights @ table for table in tables))

    def judged(self, least: float) -> Bools:
        return (self.due >= least) | (self.heard >= least)

    def vanished(self, least: float) -> Bools:
        return (self.due >= least) & (self.met < _SILENT * self.due)

    def scatter(self) -> float:
        """The mean square of a typical transmitter."""
        often = self.heard >= self.heard.max(initial=1e-9) / 4
        return float(np.median(self.squares[often] / self.heard[often])) if often.any() else 0.0

    def unruliness(self) -> Floats:
        """Each one's mean square over the usual one, where it is more."""
        usual = self.squares.sum() / max(self.heard.sum(), 1) + 1
        times: Floats = np.maximum((self.squares + 5 * usual) / (self.heard + 5) / usual, 1)
        return times

    def approached(self, usual: "Tally") -> Bools:
        """Those that the device seems to have left the surveyed area for.

        They are louder than anywhere in it, and the other transmitters are off too, which a move would spare.
        """
        return (self.louder > _LOUDER * self.squares) & (self.scatter() > _OTHERS_OFF * usual.scatter())

    def culprit(self, least: float, usual: "Tally") -> Floats:
        """As `excess`, for a floor with so few transmitters that a moved one makes all the others look off.

        Leaving it out mends the scans, and leaving out any other does not. So only one is ever named, and
        none if the typical one is far off too, or any is louder than its map, as outside the surveyed area.
        """
        enough = self.heard >= least
        if (
            not _FEW[0] <= enough.sum() <= len(enough) <= _FEW[1]
            or self.scatter() > _ALL_OFF * usual.scatter()
            or (self.louder > _ANY_LOUDER * usual.scatter() * self.heard)[enough].any()
        ):
            return np.zeros(len(enough))
        mean = self.blame / np.maximum(self.heard, 1e-9) * enough
        most = np.maximum(
            _BLAME_USUAL * np.maximum(usual.blame / np.maximum(usual.heard, 1), _LEAST_BLAME),
            _BLAME_OTHERS * np.median(mean[enough]),
        )
        return np.where(mean == mean.max(), mean / most, 0)

    def excess(self, least: float, spots: Floats, unruliness: Floats | float = 1) -> Floats:
        """Each one's mean square over the most that an unchanged one would show. Above 1, it has moved."""
        enough = self.heard >= least
        if enough.sum() < 3:
            return np.zeros(len(enough))
        mean = self.squares / np.maximum(self.heard, 1e-9)
        usual = np.median(mean[enough])
        most = _TIMES_USUAL * usual * unruliness + _BEYOND_USUAL_DB**2 + _FADING_DB**2 / np.maximum(spots, 1)
        return np.where(enough, mean / most, 0)


def centred(off_db: Floats) -> Floats:
    """Less each scan's own offset, as far as its readings can show one: the median of them and two zeros."""
    padded = np.sort(np.pad(off_db, ((0, 0), (0, 2))), axis=1)  # NaN sorts last
    rows, count = np.arange(len(padded)), np.count_nonzero(~np.isnan(padded), axis=1)
    middle: Floats = (padded[rows, (count - 1) // 2] + padded[rows, count // 2]) / 2
    return off_db - middle[:, None]


def believable(changed: Bools, judged: Bools, vouched: bool) -> bool:
    """A device that has never agreed with the survey, and finds much of it wrong, is likelier at fault."""
    return vouched or bool(changed.sum() <= max(_ONE_DEVICE_SHARE * judged.sum(), 2))
