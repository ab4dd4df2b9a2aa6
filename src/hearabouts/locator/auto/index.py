"""The shortlist: which areas a scan may be from, by one number for each area and transmitter."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints, members, ranges
from hearabouts.locator.auto.signals import Heard, name_keys, strengths
from hearabouts.scans import Readings

__all__ = ["Index", "Listing", "Lookup", "Shortlist", "best_of_each"]

_SHORTLIST, _MARGIN = 3, 0.5  # at most so many areas, with bounds this close to the best
_ZONES = 4  # of one area: as many as meet at a corner


class Listing(NamedTuple):
    """What the index needs of an area."""

    keys: Ints  # `name_keys` of its transmitters
    peaks: Floats
    ignored: Collection[str]  # by every area
    learned: Collection[str]  # among its transmitters, but no other area is expected to hear them
    withheld: Collection[str]  # ignored by this area alone


class Lookup(NamedTuple):
    """For each transmitter of some readings."""

    keys: Ints
    first: Ints  # entry in the index
    size: Ints  # how many entries it has, or −1 if it is to be ignored


@dataclass(frozen=True, eq=False)
class Shortlist:
    listed: Bools  # (scans, areas)
    # These are (scans, areas), or (scans, 1) while all areas count the same transmitters.
    squares: Floats  # Σp² over the transmitters that the site knows
    cubes: Floats  # Σp³, likewise
    strangers: Floats  # the share of Σp² from those that it does not
    entries: tuple[Ints, Ints, Ints, Floats]  # scan, area, column and p, for each area that knows a reading

    def sums(self, rows: Ints, area: int) -> tuple[Floats, Floats, Floats]:
        """Some scans' squares, cubes and strangers, as an area counts them."""
        column = area if self.squares.shape[1] > 1 else 0
        return self.squares[:, column][rows], self.cubes[:, column][rows], self.strangers[:, column][rows]

    def heard(self, area: int, partial: Bools) -> tuple[Ints, Heard]:
        """The rows of the scans that list an area, and those scans as it sees them."""
        rows, areas, columns, p = self.entries
        candidates = self.listed[:, area].nonzero()[0]
        mine = (areas == area) & self.listed[rows, area]
        sums = *self.sums(candidates, area)[:2], partial[candidates]
        return candidates, Heard.gather(candidates.searchsorted(rows[mine]), columns[mine], p[mine], *sums)


class Index:
    """It needs no area's model, so a node can make it from other nodes' summaries.

    ``radios`` gives the areas of each node's own radio. Where areas are zones, ``wholes`` numbers the area
    that each is a zone of, and the zones of one area take one place on a shortlist.
    """

    def __init__(
        self, areas: Sequence[Listing], radios: Mapping[str, Sequence[int]], wholes: Ints | None = None
    ) -> None:
        keys = [area.keys for area in areas]
        ignored = frozenset(name for area in areas for name in area.ignored)
        self._areas, self._ignored, self._radios, self._wholes = len(keys), ignored, radios, wholes
        self._zones = [] if wholes is None else [z for z in members(wholes, len(keys)) if len(z) > _ZONES]
        # One entry for each area's each transmitter, sorted by the transmitter.
        sizes = np.array([len(each) for each in keys], dtype=int)
        joined = np.concatenate([sizes[:0], *keys])
        order = np.argsort(joined, kind="stable")
        order = order[~np.isin(joined[order], name_keys(ignored))]
        self._keys = joined[order]
        self._area = np.repeat(np.arange(len(sizes)), sizes)[order]
        self._column = ranges(0 * sizes, sizes)[order]
        self._peak = np.concatenate([[], *(area.peaks for area in areas)])[order]
        surveyed = [a.keys[~np.isin(a.keys, name_keys(a.learned))] if a.learned else a.keys for a in areas]
        known = np.concatenate([sizes[:0], *surveyed])
        self._known = np.append(np.isin(self._keys, known), False)  # for each entry: the site knows it
        self._exceptions = _exceptions(areas, known, ignored)

    def lookup(self, readings: Readings) -> Lookup:
        keys = name_keys(readings.transmitters)
        first = self._keys.searchsorted(keys)
        count = self._keys.searchsorted(keys, side="right") - first
        if self._ignored:
            count[[name in self._ignored for name in readings.transmitters]] = -1
        return Lookup(keys, first, count)

    def by_area(self, readings: Readings, lookup: Lookup) -> Ints:
        """An order that keeps an area's scans together. Any area of the strongest transmitter will do."""
        home = np.append(self._area, 0)[lookup.first][readings.columns]
        loudest = np.zeros(len(readings), dtype=np.int64)
        np.maximum.at(loudest, readings.rows, ((readings.dbm + 200).astype(np.int64) << 32) + home)
        return np.argsort(loudest & 0xFFFFFFFF, kind="stable")

    def shortlist(self, readings: Readings, lookup: Lookup) -> Shortlist:
        scans, areas = len(readings), self._areas
        rows, p = readings.rows, strengths(readings.dbm)
        first, count = lookup.first[readings.columns], lookup.size[readings.columns]
        square, known, excepted = p * p, count > 0, len(self._exceptions[0]) > 0
        if excepted:
            known &= self._known[first]
        counted = square * known
        sums = [
            np.bincount(rows, each, scans)
            for each in (counted, counted * p, (square - counted) * (count >= 0))
        ]
        table = np.array(sums, dtype=float if excepted else np.float32)[:, :, None]
        if excepted:
            table = table + self._corrections(readings, lookup.keys[readings.columns], p)
            table = np.maximum(table, 0).astype(np.float32)
        squares, cubes, strange = table[0], table[1], table[2]
        count = np.maximum(count, 0)
        entries = ranges(first, count)
        rows, p, area = rows.repeat(count), p.repeat(count), self._area[entries]
        totals = np.bincount(rows * areas + area, p * p * p * self._peak[entries], scans * areas)
        bound = totals.reshape(scans, areas) / np.maximum(cubes, 1e-30)  # on the share evidence
        listed = _leading(bound, _SHORTLIST) if self._wholes is None else self._zoned(bound, self._wholes)
        if self._radios:
            listed |= self._hinted(readings) & (bound > 0)
        strangers = strange / np.maximum(strange + squares, 1e-30)
        return Shortlist(listed, squares, cubes, strangers, (rows, area, self._column[entries], p))

    def _corrections(self, readings: Readings, keys: Ints, p: Floats) -> Floats:
        """(3, scans, areas) what learned and withheld transmitters add to each area's sums."""
        first = self._exceptions[0].searchsorted(keys)
        count = self._exceptions[0].searchsorted(keys, side="right") - first
        _, area, known, strange = self._exceptions[:, ranges(first, count)]
        slots, p = readings.rows.repeat(count) * self._areas + area, p.repeat(count)
        terms = p * p * known, p * p * p * known, p * p * strange
        sums = [np.bincount(slots, each, len(readings) * self._areas) for each in terms]
        return np.reshape(sums, (3, len(readings), self._areas))

    def _zoned(self, bound: Floats, wholes: Ints) -> Bools:
        best = best_of_each(bound, wholes)
        listed: Bools = _leading(best, _SHORTLIST)[:, wholes] & (bound > 0)
        listed &= bound >= best[:, wholes] - _MARGIN
        for zones in self._zones:
            listed[:, zones] &= _leading(bound[:, zones], _ZONES)
        return listed

    def _hinted(self, readings: Readings) -> Bools:
        """(scans, areas): those of each scan's strongest node radio. They must still win on their score."""
        radio = np.array([name in self._radios for name in readings.transmitters], dtype=bool)
        rows, entries = readings.rows, radio[readings.columns].nonzero()[0]
        strongest = np.full(len(readings), -np.inf, dtype=np.float32)
        np.maximum.at(strongest, rows[entries], readings.dbm[entries])
        hinted = np.zeros((len(readings), self._areas), dtype=bool)
        for entry in entries[readings.dbm[entries] == strongest[rows[entries]]].tolist():
            hinted[rows[entry], self._radios[readings.transmitters[readings.columns[entry]]]] = True
        return hinted


def best_of_each(values: Floats, wholes: Ints) -> Floats:
    """(scans, wholes) the greatest of (scans, areas) values among each whole's zones."""
    best = np.full((len(values), wholes.max(initial=-1) + 1), -np.inf)
    np.maximum.at(best.T, wholes, values.T)
    return best


def _exceptions(areas: Sequence[Listing], known: Ints, ignored: frozenset[str]) -> Ints:
    """(4, n) by key: a key, an area, and the change there in how it counts as known and as a stranger."""
    found, site = [], set(known.tolist()) if any(area.learned or area.withheld for area in areas) else set()
    for number, area in enumerate(areas):
        learned, withheld = (
            name_keys(set(each) - ignored).tolist() for each in (area.learned, area.withheld)
        )
        found += [(key, number, 1, -1) for key in learned if key not in site]
        found += [(key, number, -1, 0) if key in site else (key, number, 0, -1) for key in withheld]
    return np.array(sorted(found), dtype=np.int64).reshape(-1, 4).T.copy()


def _leading(bound: Floats, most: int) -> Bools:
    best = np.sort(bound, axis=1)[:, -most:]
    listed: Bools = (bound > 0) & (bound >= np.maximum(best[:, :1], best[:, -1:] - _MARGIN))
    return listed
