"""The paper's choice of building and floor (its section IV-B)."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints, chunks
from hearabouts.locator.fix import NOTHING_HEARD, NOTHING_KNOWN, Fix
from hearabouts.locator.paper.floor import NEIGHBOURS, PaperFloor
from hearabouts.locator.settings import Settings
from hearabouts.scans import FloorKey, Readings, floor_path

__all__ = ["Homes", "PaperSite", "floor_fixes", "vote"]

_DISTANCES_AT_ONCE = 1 << 20
_LEVEL_NUMBER = re.compile(r"(?:floor|level|f|l)?\s*(-?\d+(?:\.\d+)?)f?", re.IGNORECASE)


class Homes:
    """The floors that vote on a scan: the one that its strongest node radio names, and those beside it.

    Where no node radio is heard, the strongest transmitter stands in. Its home is the floor where its mean
    reading, unheard included, is highest. ``floors`` gives each floor's transmitters and those means.
    """

    def __init__(
        self, floors: Mapping[FloorKey, tuple[Sequence[str], Floats]], node_radios: Mapping[str, str]
    ) -> None:
        self.beside = [_beside(key, list(floors)) for key in floors]
        loudest: dict[str, tuple[float, int]] = {}
        for number, (transmitters, means) in enumerate(floors.values()):
            for name, strength in zip(transmitters, means.tolist(), strict=True):
                loudest[name] = max(loudest.get(name, (0.0, 0)), (strength, number))
        self._transmitters = {name: number for name, (_, number) in loudest.items()}
        numbers = {floor_path(key): number for number, key in enumerate(floors)}
        self._nodes = {radio: numbers[path] for radio, path in node_radios.items() if path in numbers}

    def of(self, readings: Readings) -> Ints:
        """Each scan's home floor, or −1."""
        homes = _strongest(readings, self._transmitters)
        if self._nodes:
            nodes = _strongest(readings, self._nodes)
            homes = np.where(nodes >= 0, nodes, homes)
        return homes


class PaperSite:
    """The 7 nearest scans on a scan's home floor and the floors beside it vote."""

    def __init__(self, floors: Mapping[FloorKey, PaperFloor], settings: Settings) -> None:
        self._floors = list(floors.values())
        means = {key: (floor.transmitters, floor.mean_strengths) for key, floor in floors.items()}
        self._homes = Homes(means, settings.node_radios)

    def locate(self, readings: Readings, partial: Bools) -> list[Fix]:
        fixes = [Fix("unknown", reason=NOTHING_KNOWN if n else NOTHING_HEARD) for n in readings.counts]
        starts = self._homes.of(readings)
        for start in np.unique(starts[starts >= 0]):
            rows = np.flatnonzero(starts == start)
            candidates = [self._floors[number] for number in self._homes.beside[start]]
            for part in chunks(len(rows), 1 + _DISTANCES_AT_ONCE // max(len(f.scans) for f in candidates)):
                for row, fix in _contest(candidates, readings.take(rows[part])):
                    fixes[rows[part][row]] = fix
        return fixes


def vote(distances: Sequence[Floats]) -> tuple[Ints, Floats]:
    """Each scan's floor and its share of the votes, from each floor's (scans, k) least distances."""
    owners = np.repeat(np.arange(len(distances)), [each.shape[1] for each in distances])
    voters = owners[np.argsort(np.hstack(distances), axis=1, kind="stable")[:, :NEIGHBOURS]]  # nearest first
    shares = (voters[:, :, None] == voters[:, None, :]).mean(axis=2)
    return voters[np.arange(len(voters)), shares.argmax(axis=1)], shares.max(axis=1)  # a tie: the nearest


def floor_fixes(floor: PaperFloor, levels: Floats, neighbours: Ints, chance: Floats) -> list[Fix]:
    """The fixes of scans that were made on this floor with the probabilities ``chance``."""
    xy, radius = floor.place(levels, neighbours)
    building, level = (name or None for name in floor.key)
    places = zip(xy.tolist(), radius.tolist(), floor.rooms(xy, neighbours), chance.tolist(), strict=True)
    return [
        Fix("ok", building, level, x, y, radius_m, room, on_floor * in_room)
        for (x, y), radius_m, (room, in_room), on_floor in places
    ]


def _contest(candidates: list[PaperFloor], readings: Readings) -> Iterator[tuple[int, Fix]]:
    levels = [floor.levels(readings) for floor in candidates]
    distances, neighbours = zip(*map(PaperFloor.neighbours, candidates, levels), strict=True)
    winners, shares = vote(distances)
    for number in np.unique(winners):
        rows = np.flatnonzero(winners == number)
        fixes = floor_fixes(candidates[number], levels[number][rows], neighbours[number][rows], shares[rows])
        yield from zip(rows.tolist(), fixes, strict=True)


def _strongest(readings: Readings, floors: Mapping[str, int]) -> Ints:
    """For each scan, the floor of its strongest transmitter in ``floors``, or −1. Ties go to the lowest."""
    floor = np.array([floors.get(name, -1) for name in readings.transmitters], dtype=int)[readings.columns]
    known = floor >= 0
    rows, dbm, floor = readings.rows[known], readings.dbm[known], floor[known]
    order = np.lexsort((floor, -dbm, rows))
    heard, first = np.unique(rows[order], return_index=True)
    strongest = np.full(len(readings), -1)
    strongest[heard] = floor[order[first]]
    return strongest


def _beside(key: FloorKey, keys: list[FloorKey]) -> list[int]:
    """A floor and those above and below it. Where names give no order, all of its building's floors."""
    same = {
        n: _LEVEL_NUMBER.fullmatch(floor) for n, (building, floor) in enumerate(keys) if building == key[0]
    }
    heights = {number: float(match[1]) for number, match in same.items() if match}
    if len(heights) < len(same):
        return list(same)
    stack = sorted(heights, key=heights.__getitem__)
    place = stack.index(keys.index(key))
    return stack[max(place - 1, 0) : place + 2]
