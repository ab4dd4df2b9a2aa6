"""Holding the name of a room or a floor steady, while scans waver between it and another."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from heapq import nsmallest
from typing import Self

__all__ = ["FIRM", "HALF_FIRM", "LOOSE", "Latch", "in_range"]

_LARGEST = 1e13  # of any number in a track from elsewhere, so that no square overflows

_MOST_NAMES = 8
_SURE = 1e-5  # no scan counts as surer than this
_MEMORY = 100  # scans
_LEAST_NOISE, _FIRST_NOISE, _MOST_NOISE = 0.85, 2.8, 3.3
_FIRST_SCANS = 2  # what the first noise is worth
_SOON_S = 15.0
_BLIP = 2  # a name that is left again within so many scans did not start a new rest
_HALF_CALM, _MOST_CALM = 20, 250  # scans; the first makes a latch half firm

# In standard deviations of the noise.
_SLACK = 1.4
_CASE, _CASE_PER_LOG_S = 5.0, 0.45  # rarer scans have fewer chances of a false alarm
_POOLED, _POOLED_MARGIN = 3.0, 0.4


@dataclass(frozen=True, slots=True)
class Latch:
    """A name that follows the filter while the device moves, and the scans' pooled evidence while it rests.

    A scan's *doubt* of a name is its log odds against it. Its *surprise* is how far its doubts are from
    their means over the rest, away from the held name or toward the filter's, in units of their own noise.
    Surprises add up to a ``case`` for a move, as in Page's cumulative sum. The longer the device has been
    ``calm``, the stronger a case it takes. Without a move, only a clear gap in the means changes the name.
    """

    name: str = ""
    means: Mapping[str, float] = field(default_factory=dict)  # of the least doubted names, over the rest
    scans: float = 1  # of the rest
    case: float = 0
    calm: float = _MOST_CALM  # in scans; a surprising move cuts it
    doubt: float = 0  # the last scan's
    variance: float = _FIRST_NOISE**2  # of doubts, from one scan to the next
    samples: float = _FIRST_SCANS  # behind that variance
    left: str | None = None  # the name before this one

    def sound(self) -> bool:
        """Whether `after` can work on it, if it came from elsewhere."""
        counts = min(self.scans, self.samples, self.calm + 1, self.variance / _LEAST_NOISE**2)
        numbers = self.scans, self.case, self.calm, self.doubt, self.variance, self.samples
        return len(self.means) <= _MOST_NAMES and counts >= 1 and in_range(*numbers, *self.means.values())

    def after(self, believed: Mapping[str, float], heard: Mapping[str, float], seconds: float) -> Self:
        """``believed`` is the filter's probability for each name, and ``heard`` the scan's alone."""
        name, best = self.name, max(believed, key=believed.__getitem__)
        if len(believed) == 1 and self.means.keys() == {best}:  # nothing to choose between
            return self
        doubts = {each: _doubt(heard.get(each, 0)) for each in (best, *self.means)}
        doubts |= {each: _doubt(share) for each, share in heard.items() if share > _SURE}
        if name not in believed or name not in self.means:
            return type(self)(best, _least(doubts, best), calm=self.calm, doubt=doubts[best])

        noise, firm = math.sqrt(self.variance), self.calm / (self.calm + _HALF_CALM)
        surprise = self._shift(doubts, best) / noise
        if self.samples == _FIRST_SCANS and seconds < _SOON_S:  # two scans cannot tell a move from noise
            surprise *= 1 - firm
        case = max(self.case + surprise - firm * _SLACK, 0)
        scans, calm, left = min(self.scans + 1, _MEMORY), self.calm, self.left

        moved = best != name and case > firm * (_CASE - _CASE_PER_LOG_S * math.log(seconds))
        if moved and best != left:  # to and fro is no sign of a walk
            calm *= 2 ** min(1 - surprise, 0)
        if moved and (best != left or self.scans > _BLIP):
            scans = 1
        means = {
            each: _mean(self.means.get(each, _RULED_OUT), doubt, scans) for each, doubt in doubts.items()
        }
        if moved:
            name, case, left = best, 0, name
        elif means[name] - means[best] > noise * (_POOLED / math.sqrt(scans) + _POOLED_MARGIN):
            name, case = best, 0

        samples, calm = min(self.samples + 1, _MEMORY), min(calm + 1, _MOST_CALM)
        variance = _mean(self.variance, (doubts[self.name] - self.doubt) ** 2 / 2, samples)
        variance = min(max(variance, _LEAST_NOISE**2), _MOST_NOISE**2)
        return type(self)(name, _least(means, name), scans, case, calm, doubts[name], variance, samples, left)

    def _shift(self, doubts: Mapping[str, float], best: str) -> float:
        away = doubts[self.name] - self.means[self.name]
        return away if best == self.name else max(away, self.means.get(best, _RULED_OUT) - doubts[best])


FIRM, HALF_FIRM, LOOSE = Latch(), Latch(calm=_HALF_CALM), Latch(calm=0)
"""Before the first scan. A room, a floor, whose filter is slow already, and a room on a new floor."""


def in_range(*numbers: float | None) -> bool:
    return all(abs(number or 0) < _LARGEST for number in numbers)


def _doubt(probability: float) -> float:
    return math.log((max(1 - probability, 0) + _SURE) / (probability + _SURE))


_RULED_OUT = _doubt(0)


def _mean(before: float, value: float, count: float) -> float:
    return before + (value - before) / count


def _least(doubts: dict[str, float], held: str) -> dict[str, float]:
    if len(doubts) <= _MOST_NAMES:
        return doubts
    return {name: doubts[name] for name in (held, *nsmallest(_MOST_NAMES - 1, doubts, doubts.__getitem__))}
