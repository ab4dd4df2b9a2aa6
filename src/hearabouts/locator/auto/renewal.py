"""Letting newer labelled scans overrule older ones, for those transmitters that have changed between them.

Older scans near the newer ones get those transmitters' readings drawn from the newer ones' map. Their other
readings stay, so where nothing has changed the new scans only add to the old.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from hearabouts.arrays import Bools, Floats, Ints, factorize, indices_in, members
from hearabouts.locator.auto.expectation import Expectation, without
from hearabouts.locator.auto.ground import Lattice, Rooms, Scales
from hearabouts.locator.auto.places import Places, bin_size_m, place_keys
from hearabouts.locator.auto.radio_map import RadioMap
from hearabouts.locator.auto.tally import CLEAR_DBM, Tally, believable, centred
from hearabouts.locator.gaps import spacing_m, spot_numbers
from hearabouts.scans import Scans

__all__ = ["Renewal", "find_renewals", "renewed", "sittings"]

_PAUSE_S = 1800.0
_SITTINGS = 32  # the oldest are merged
_PROBES = 400  # newer scans that are compared with the older ones
_COMPARED = 4000  # older scans
_REACH_M = (1.0, 4.0)  # they are compared within the survey's spacing, kept to this range
_LEAST = 6.0  # readings, heard or missed, before a transmitter is judged
_OTHER_DEVICE = 2.0  # times the usual scatter, for a radio that has not heard the transmitter before
_SPOT_M, _ENOUGH_LATER, _RECENT = 0.5, 48, 4  # the latest sittings are always kept
_EXCESS_IF_DOUBTED = 0.6
_UNMAPPED_DBM = -95.0
_ROOMS_APART_M = 1e4


@dataclass(frozen=True)
class Renewal:
    sitting: int  # the first that shows the change
    transmitters: frozenset[str]
    spots: int  # how many different places have been scanned since
    everywhere: frozenset[str] = frozenset()  # those whose older readings go even far from the newer scans


def sittings(scans: Scans, marks: Collection[int]) -> Ints:
    """A number for each scan that rises with a new period, after a pause, and at the rows ``marks``."""
    periods = factorize(scans.period.tolist())[0]
    timed = not np.isnan(scans.time).any()
    order = np.argsort(scans.time if timed else periods, kind="stable")
    starts = np.diff(periods[order], prepend=periods[order[0]]) != 0
    starts[1:] |= np.abs(np.diff(scans.time[order])) >= _PAUSE_S
    if not timed:  # a node dates every scan, so its first after an undated import begins a sitting
        marks = [*marks, int(np.flatnonzero(np.isnan(scans.time[order]))[-1]) + 1]
    starts[[mark for mark in marks if 0 < mark < len(scans)]] = True
    sitting = np.empty(len(scans), dtype=np.intp)
    sitting[order] = np.maximum(starts.cumsum() - max(starts.sum() + 1 - _SITTINGS, 0), 0)
    return sitting


def find_renewals(scans: Scans, sitting: Ints, doubted: frozenset[str] = frozenset()) -> list[Renewal]:
    """Each changed transmitter, under the sitting from which the evidence for the change is strongest.

    Less evidence is asked of the ``doubted``, which other scans showed to have changed before a resurvey.
    """
    if not sitting.any():
        return []
    xy = _positions(scans)
    strength, spots = zip(*_evidence(scans, sitting, xy, doubted), strict=True)
    changed = np.max(strength, axis=0) > 0
    best = len(strength) - 1 - np.argmax(strength[::-1], axis=0)  # the later of equals
    names = np.array(scans.transmitters, dtype=object)
    found = {n: frozenset(names[changed & (best == n)].tolist()) for n in np.unique(best[changed]).tolist()}
    return [Renewal(number + 1, each, spots[number], each & doubted) for number, each in found.items()]


def renewed(scans: Scans, sitting: Ints, renewals: Collection[Renewal], seed: int) -> Scans:
    """The same rows, brought up to date. Those that are superseded hear nothing."""
    for renewal in renewals:
        newer = scans[(sitting >= renewal.sitting) & (scans.readings.counts > 0)]
        older = np.flatnonzero(sitting < renewal.sitting)
        expected, cells = _map_of(newer, scans[older], renewal.transmitters)
        if renewal.everywhere:
            scans = without(scans, renewal.everywhere, older)
        older, cells = older[cells >= 0], cells[cells >= 0]
        scans = expected.fill(without(scans, renewal.transmitters, older), older, cells, seed)
    if sitting.any() and scans.positioned[0] and len(rows := _superseded(scans, sitting)):
        return without(scans, set(scans.transmitters), rows)
    return scans


def _superseded(scans: Scans, sitting: Ints) -> Ints:
    """Scans whose own spot has so many later ones that they add nothing but slow drift."""
    spot = np.unique(place_keys(scans.xy, scans.room, _SPOT_M), return_inverse=True)[1]
    counts = np.zeros((spot.max() + 1, sitting.max() + 1), dtype=np.int32)
    np.add.at(counts, (spot, sitting), 1)
    later = counts.sum(axis=1, keepdims=True) - counts.cumsum(axis=1)
    return np.flatnonzero((later[spot, sitting] >= _ENOUGH_LATER) & (sitting <= sitting.max() - _RECENT))


def _positions(scans: Scans) -> Floats:
    """Rooms without positions are put far from each other."""
    if scans.positioned[0]:
        return scans.xy
    return np.outer(factorize(scans.room.tolist())[0], (_ROOMS_APART_M, 0))


def _evidence(
    scans: Scans, sitting: Ints, xy: Floats, doubted: frozenset[str]
) -> Iterator[tuple[Floats, int]]:
    """For each sitting but the first: how strongly each transmitter changed there, and the spots since."""
    groups = members(sitting, int(sitting.max()) + 1)
    share = max(_PROBES // len(groups), 24)
    probes = np.concatenate([rows[:: -(-len(rows) // share)] for rows in groups[1:]])
    sound = scans.readings.counts > 0  # a scan that heard nothing has failed, and is no evidence of silence
    probes, whole = probes[sound[probes]], np.flatnonzero(sound & ~scans.partial)
    dbm, spot = scans.readings.take(probes).to_dense(), spot_numbers(xy.round())
    device = factorize(scans.device.tolist())[0]
    heard, levels = (scans.readings.matrix(v) for v in (np.ones_like(scans.readings.dbm), scans.readings.dbm))
    reach_m = float(np.clip(spacing_m(xy), *_REACH_M)) if scans.positioned[0] else 1.0
    suspect = np.array([name in doubted for name in scans.transmitters], dtype=bool)
    for number in range(1, len(groups)):
        older, mine = whole[sitting[whole] < number], np.flatnonzero(sitting[probes] >= number)
        older = older[:: 1 + len(older) // _COMPARED]
        weights = _nearby(xy[older], xy[probes[mine]], reach_m)
        near = weights.sum(axis=1) > 0
        mine, weights = mine[near], weights[near]
        chance, total = weights @ heard[older], weights @ levels[older]
        expected = (total + 0.02 * _UNMAPPED_DBM) / (chance + 0.02)
        rows = probes[mine]
        # Some radios are deaf to whole channels, so silence counts only from one that has heard it before.
        hearing = {name: heard[older[device[older] == name]].sum(axis=0) > 0 for name in set(device[rows])}
        able = np.array([hearing[name] for name in device[rows]], dtype=bool).reshape(chance.shape)
        able = (able | suspect) & ~scans.partial[rows, None]
        strength = _strength(dbm[mine], expected, chance, able, spot[rows], suspect)
        if 2 * np.count_nonzero(sitting >= number) > np.count_nonzero(sitting < number):
            strength *= suspect | chance.any(axis=0)  # so many newer scans can carry a newcomer themselves
        yield strength, len(np.unique(spot[sitting >= number]))


def _strength(
    dbm: Floats, expected: Floats, chance: Floats, able: Bools, spot: Ints, suspect: Bools
) -> Floats:
    known = chance.any(axis=0)
    off_db = np.where(known, dbm - expected, np.nan)
    due = chance * (expected > CLEAR_DBM) * able
    tally = Tally.of(np.ones(len(dbm)), centred(off_db), due)
    spots = (~np.isnan(off_db)).T @ (1 / np.bincount(spot)[spot])
    excess = tally.excess(_LEAST, spots, np.where(able.any(axis=0), 1, _OTHER_DEVICE))
    excess[suspect] /= _EXCESS_IF_DOUBTED
    vanished = tally.vanished(_LEAST)
    arrivals = np.count_nonzero(dbm > CLEAR_DBM, axis=0) * ~known
    strength: Floats = tally.heard * np.maximum(excess - 1, 0) + tally.due * vanished
    strength += arrivals * (arrivals >= _LEAST)
    changed, vouched = (vanished | (excess > 1)) & ~suspect, bool(able[:, ~suspect].any())
    return strength if believable(changed, tally.judged(_LEAST), vouched) else strength * suspect


def _nearby(older: Floats, probes: Floats, reach_m: float) -> Floats:
    """(probes, older) weights that sum to 1, or to 0 where the older scans do not surround the probe."""
    squared = np.square(probes[:, :1] - older[:, 0]) + np.square(probes[:, 1:] - older[:, 1])
    weights = np.exp(-np.minimum(squared / reach_m**2, 20)) * (squared <= (1.5 * reach_m) ** 2)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    shares: Floats = weights * (np.hypot(*(weights @ older - probes).T) <= 0.4 * reach_m)[:, None]
    return shares


def _map_of(newer: Scans, older: Scans, names: Collection[str]) -> tuple[Expectation, Ints]:
    """What the newer scans say of these transmitters, and each older scan's cell in that, or −1."""
    placed = bool(newer.positioned[0])
    origin = np.median(newer.xy, axis=0)
    xy, readings = newer.xy - origin, newer.readings.restrict(sorted(names))
    keys = place_keys(xy, newer.room, bin_size_m(xy) if placed else 1.0)
    places = Places.of(keys, xy, newer.room, readings)
    ground = Lattice(places, Scales.of(places.xy), origin, None) if placed else Rooms(places)
    if isinstance(ground, Lattice):
        gaps_m, cells = scipy.spatial.KDTree(ground.xy).query(older.xy - origin)
        cells[gaps_m > ground.scales.cell_m] = -1
    else:
        cells = indices_in(ground.rooms.tolist(), older.room.tolist())
    radio = RadioMap(ground.smoother(), places.scans, places.sums)
    return Expectation.of(readings.transmitters, places, ground, radio), cells
