"""What each cell should hear, and how well a scan agrees with that."""

import numpy as np

from hearabouts.arrays import Floats
from hearabouts.locator.auto.ground import Smoother
from hearabouts.locator.auto.signals import MIDDLE, RANGE_DB, Heard

__all__ = ["RadioMap"]

_FAINT = 10 / RANGE_DB  # the level assumed far from anywhere that heard a transmitter: −95 dBm
_NOISE_DB = 5.0
_OFFSET_DB = 5.0
_STRAY_SHARE = 3e-4  # of a scan's power, from a transmitter that the cell is not known to hear


class RadioMap:
    """Two smooth maps of each transmitter: its level when heard, and its share of a scan's power."""

    def __init__(self, smoother: Smoother, scans: Floats, sums: Floats) -> None:
        heard, level, share = sums / np.maximum(scans, 1).astype(np.float32)[:, None]
        level -= _FAINT * heard
        # A lost beacon is not a weak one: stand in for it with the level heard nearby, fading to faint.
        nearby, surveyed = smoother.nearby, (scans > 0)[:, None]
        stand_in = 1.1 * (nearby @ (level * surveyed)) / (nearby @ ((heard + 0.1) * surveyed) + 1e-9)
        level += (1 - heard) * stand_in + (_FAINT - MIDDLE)
        self._levels, shares = np.split(smoother.smooth(np.hstack([level, share]), scans), 2)
        self.log_shares = np.log(np.maximum(shares, 0, out=shares) / _STRAY_SHARE + 1, out=shares)

    @property
    def peaks(self) -> Floats:
        """Each transmitter's best log share. Weighted by a scan's shares, they bound `shares` from above."""
        peaks: Floats = self.log_shares.max(axis=1)
        return peaks

    def dbm(self, column: int | slice) -> Floats:
        """(cells,) the level at which a transmitter is heard, or a row for each of several."""
        dbm: Floats = (self._levels[column] + MIDDLE - 1) * RANGE_DB
        return dbm

    def shares(self, heard: Heard) -> Floats:
        """(scans, cells) multinomial log-likelihood of each scan's shares p³ / Σp³."""
        fit: Floats = (heard.p * heard.p * heard.p / heard.cubes[:, None]) @ self.log_shares[heard.columns]
        return fit

    def levels(self, heard: Heard) -> tuple[Floats, Floats]:
        """(scans, cells) log-likelihoods of the differences from the map, of their scatter and of their mean.

        Only what was heard counts. Both are heavy-tailed, so another phone's offset costs little.
        """
        weight = np.sign(heard.p)
        weight /= np.maximum(weight.sum(axis=1, keepdims=True), 1)
        offset2, scatter2 = heard.against(self._levels, weight)
        scatter2 += (_NOISE_DB / RANGE_DB) ** 2
        scatter2 -= offset2
        return -np.log(scatter2), -np.log(offset2 + (_OFFSET_DB / RANGE_DB) ** 2)
