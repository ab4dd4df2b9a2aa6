"""Choosing among areas: a shortlist from their summaries, then a contest on comparable scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints, Texts, chunks
from hearabouts.locator.auto.area import Area, Match
from hearabouts.locator.auto.floor import AutoFloor
from hearabouts.locator.auto.ground import Lattice
from hearabouts.locator.auto.index import Index, Listing, Lookup, Shortlist
from hearabouts.locator.fix import NOTHING_HEARD, NOTHING_KNOWN, Fix
from hearabouts.locator.settings import Settings
from hearabouts.scans import FloorKey, Readings, floor_path
from hearabouts.threads import one_thread

__all__ = ["AutoSite", "Belief", "Evidence", "area_fixes", "cells", "chances", "unplaced"]

_SCANS_AT_ONCE = 256
_SHARPNESS = 6.0  # turns scores into log probabilities
_STRANGER_MISFIT = 0.12  # added in full when unknown transmitters have all of a scan's power
_NO_FIT = "the scan is unlike every surveyed place"
_SILENT, _UNHEARD_OF = Fix("unknown", reason=NOTHING_HEARD), Fix("unknown", reason=NOTHING_KNOWN)


@dataclass(frozen=True, eq=False)
class Belief:
    """A scan's posterior on one floor. ``xy`` and ``cell_m`` are None where the cells are whole rooms."""

    floor: FloorKey
    xy: Floats | None  # (cells, 2) centres
    cell_m: float | None
    rooms: Texts
    probability: Floats  # (cells,); all of a scan's beliefs together sum to 1
    area: Area  # the model that it came from, which is replaced whenever the floor learns


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that one scan says: its best guess alone, and its posterior on each floor that was a candidate."""

    fix: Fix
    beliefs: list[Belief]


@dataclass(frozen=True, eq=False)
class _Contest:
    matches: dict[int, tuple[Ints, Match, Floats]]  # for each area: its candidates' rows, match and misfit
    probability: Floats  # (scans, areas)
    shortlist: Shortlist


class AutoSite:
    def __init__(self, floors: Mapping[FloorKey, AutoFloor], settings: Settings) -> None:
        self._floors = [key for key, floor in floors.items() for _ in floor.areas]
        self._areas = [area for floor in floors.values() for area in floor.areas.values()]
        paths = np.array([floor_path(key) for key in self._floors], dtype=object)
        self._index = Index(
            [Listing(a.keys, a.peaks, a.tuning.ignored, a.learned, a.withheld) for a in self._areas],
            {radio: np.flatnonzero(paths == path).tolist() for radio, path in settings.node_radios.items()},
        )

    def locate(self, readings: Readings, partial: Bools) -> list[Fix]:
        lookup = self._index.lookup(readings)
        if len(readings) <= _SCANS_AT_ONCE:
            return self._locate(readings, lookup, partial)
        order = self._index.by_area(readings, lookup)
        fixes = []
        with one_thread():
            for part in chunks(len(order), _SCANS_AT_ONCE):
                fixes += self._locate(readings.take(order[part]), lookup, partial[order[part]])
        return [fixes[place] for place in np.argsort(order).tolist()]

    def weigh(self, readings: Readings, partial: Bools) -> Iterator[Evidence]:
        lookup = self._index.lookup(readings)
        for part in chunks(len(readings), _SCANS_AT_ONCE):
            some = readings.take(np.arange(part.start, part.stop))
            contest = self._contest(some, lookup, partial[part])
            posteriors = {n: self._areas[n].believe(match) for n, (_, match, _) in contest.matches.items()}
            found = [Evidence(fix, []) for fix in self._fixes(some, contest, posteriors)]
            for number, (rows, _, _) in contest.matches.items():
                area = self._areas[number]
                where = cells(area)
                shares = posteriors[number] * contest.probability[rows, number, None]
                for row, share in zip(rows.tolist(), shares, strict=True):
                    found[row].beliefs.append(Belief(self._floors[number], *where, share, area))
            yield from found

    def _contest(self, readings: Readings, lookup: Lookup, partial: Bools) -> _Contest:
        shortlist = self._index.shortlist(readings, lookup)
        scores, matches = np.full(shortlist.listed.shape, -np.inf), {}
        for number in np.flatnonzero(shortlist.listed.any(axis=0)).tolist():
            candidates, heard = shortlist.heard(number, partial)
            match = self._areas[number].match(heard)
            scores[candidates, number], misfit = match.judge()
            matches[number] = candidates, match, misfit
        return _Contest(matches, chances(scores), shortlist)

    def _locate(self, readings: Readings, lookup: Lookup, partial: Bools) -> list[Fix]:
        return self._fixes(readings, self._contest(readings, lookup, partial), {})

    def _fixes(self, readings: Readings, contest: _Contest, posteriors: Mapping[int, Floats]) -> list[Fix]:
        fixes = unplaced(readings)
        for number, (candidates, match, misfit) in contest.matches.items():
            won = (contest.probability[candidates].argmax(axis=1) == number).nonzero()[0]
            if not len(won):
                continue
            area, rows, match = self._areas[number], candidates[won], match.take(won)
            belief = posteriors[number][won] if posteriors else area.believe(match)
            facts = misfit[won], contest.shortlist.sums(rows, number)[2], contest.probability[rows, number]
            found = area_fixes(self._floors[number], area, match, belief, *facts)
            for row, fix in zip(rows.tolist(), found, strict=True):
                fixes[row] = fix
        return fixes


def unplaced(readings: Readings) -> list[Fix]:
    """Each scan's fix if no floor is a candidate for it."""
    return [_UNHEARD_OF if count else _SILENT for count in readings.counts.tolist()]


def chances(scores: Floats, sharpness: float = _SHARPNESS) -> Floats:
    """(scans, areas) probabilities, from scores that are −∞ where an area is no candidate."""
    odds = np.exp(sharpness * (scores - scores.max(axis=1, keepdims=True, initial=-1e9)))
    probability: Floats = odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)
    return probability


def cells(area: Area) -> tuple[Floats | None, float | None, Texts]:
    """The centres, size and rooms of an area's cells, as `Belief` holds them."""
    ground = area.ground
    if isinstance(ground, Lattice):
        return ground.xy + area.origin, ground.scales.cell_m, ground.rooms
    return None, None, ground.rooms


def area_fixes(
    key: FloorKey, area: Area, match: Match, belief: Floats, misfit: Floats, strangers: Floats, chance: Floats
) -> list[Fix]:
    """The fixes of scans that were made in this area with the probabilities ``chance``."""
    building, floor = (name or None for name in key)
    fixes = []
    for (x, y, radius_m), (room, in_room), on_floor, fits in zip(
        area.positions(match, belief, misfit),
        area.rooms(belief),
        chance.tolist(),
        (misfit + _STRANGER_MISFIT * strangers <= area.tuning.worst_misfit).tolist(),
        strict=True,
    ):
        place = building, floor, x, y, radius_m, room, on_floor * in_room
        fixes.append(Fix("ok", *place) if fits else Fix("unknown", *place, _NO_FIT))
    return fixes
