"""Fitting an area: choosing its tuning, by locating held-out scans with the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hearabouts.arrays import Floats, Ints
from hearabouts.locator.auto import evidence, nuisance
from hearabouts.locator.auto.area import Area
from hearabouts.locator.auto.corners import Corners
from hearabouts.locator.auto.digest import Digest, Usable
from hearabouts.locator.auto.ground import Lattice, Scales
from hearabouts.locator.auto.likeness import Exemplars
from hearabouts.locator.auto.places import bin_size_m
from hearabouts.locator.auto.radio_map import RadioMap
from hearabouts.locator.auto.signals import Heard, scramble
from hearabouts.locator.auto.tuning import Radius, Tuning
from hearabouts.locator.auto.weights import Loss, distance_loss, room_loss, tune_sharpness, tune_weights
from hearabouts.locator.gaps import gaps_m, spot_numbers
from hearabouts.locator.holdout import groups
from hearabouts.scans import Readings, Scans

if TYPE_CHECKING:
    from hearabouts.plan import Plan

__all__ = ["HeldOut", "learn", "try_out"]

_FOLDS = 8
_HELD_OUT_SCANS = 800
_FEWEST_GROUPS = 4
_MOST_FORGIVEN = 0.85
_OFFSETS_DB = (0, -8, 0, 8, 0, -4, 4)
_FALSE_REVISITS = 0.02  # the share of scans from new places that are taken for a return to a surveyed spot
_REVISIT_PLACES = 10


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Where some surveyed scans were made, and how far off they were located without their block or track."""

    xy: Floats
    errors_m: Floats
    gaps_m: Floats  # from the scans that were left


def learn(scans: Scans, plan: "Plan | None", seed: int) -> tuple[Area, HeldOut | None] | None:
    """The tuned area for scans that all have positions, or all lack them, if they heard anything."""
    positioned = bool(scans.positioned[0])
    x, y = np.median(scans.xy, axis=0).tolist() if positioned else (0.0, 0.0)
    names = np.array(scans.transmitters, dtype=object)
    tuning = Tuning(
        scans=len(scans),
        origin=(x, y),
        bin_m=bin_size_m(scans.xy - (x, y)) if positioned else 1.0,
        ignored=frozenset(name for name, facts in scans.info.items() if nuisance.hotspot(facts)),
        passing=frozenset(names[nuisance.passing(scans.readings)].tolist()),
        weights=Tuning.weights if positioned else evidence.ROOM_WEIGHTS,
    )
    if not set(scans.readings.heard_transmitters()) - tuning.ignored - tuning.passing:
        return None
    digest = Digest.of(scans, tuning)
    if (carried := nuisance.carried(digest.places)).any() and not carried.all():
        found = np.array(digest.exemplars.transmitters, dtype=object)[carried]
        tuning = replace(tuning, ignored=tuning.ignored.union(found.tolist()))
        digest = Digest.of(scans, tuning)
    scales = Scales.of(digest.places.xy) if positioned else None
    tuning = replace(tuning, scales=scales, length=Exemplars(digest.exemplars).typical_distance())
    area = Area(digest, tuning, scans, plan)
    return area, _tune(area, scans, seed)


class _Trial(NamedTuple):
    """Scans that were judged without their fold. Each field has an entry for each."""

    rows: Ints
    groups: Ints
    places: Ints
    evidence: Floats  # (kinds, scans, cells)
    misfit: Floats
    doubt: Floats
    gaps_m: Floats


def try_out(area: Area, scans: Scans, surveyed: int, seed: int) -> float | None:
    """The loss on the first ``surveyed`` scans as they are held out, if there are enough to do so."""
    if not (trials := list(_hold_out(area, scans, surveyed, seed))):
        return None
    trial = _joined(trials)
    belief = evidence.posterior(trial.evidence, np.array(area.tuning.weights), area.ground.prior)
    return _loss(area, scans, trial)(belief)[0]


def _loss(area: Area, scans: Scans, trial: _Trial) -> Loss:
    if isinstance(area.ground, Lattice):
        return distance_loss(area.ground.xy, scans.xy[trial.rows] - area.origin)
    return room_loss(trial.places)


def _tune(area: Area, scans: Scans, seed: int) -> HeldOut | None:
    """Set the area's weights and radius, if the survey is large enough to hold parts out."""
    if not (trials := list(_hold_out(area, scans, len(scans), seed))):
        return None
    trial = _joined(trials)
    count, ground = len(np.unique(trial.groups)), area.ground
    kinds = trial.evidence
    # A thin or noisy survey must forgive more, or it would not know its own floor.
    worst = np.clip(np.quantile(trial.misfit, 0.99) + 0.03, Tuning.worst_misfit, _MOST_FORGIVEN)
    loss, usual = _loss(area, scans, trial), np.array(area.tuning.weights)
    if isinstance(ground, Lattice):
        weights = tune_weights(kinds, ground.prior, loss, usual, count)
    else:
        weights = usual * tune_sharpness(kinds, ground.prior, loss, usual)
    area.tuning = replace(area.tuning, worst_misfit=float(worst), weights=tuple(weights.tolist()))
    if not isinstance(ground, Lattice):
        return None
    xy = scans.xy[trial.rows] - area.origin
    found, spread_m = evidence.estimate(evidence.posterior(kinds, weights, ground.prior), ground)
    errors_m = np.hypot(*(found - xy).T)
    area.tuning = replace(
        area.tuning,
        radius=Radius.calibrate(errors_m, spread_m, trial.misfit, count),
        revisit=float(np.quantile(trial.doubt, _FALSE_REVISITS)) if _stood_still(area, scans) else 0.0,
    )
    return HeldOut(scans.xy[trial.rows], errors_m, trial.gaps_m)


def _joined(trials: list[_Trial]) -> _Trial:
    """Empties ``trials`` as it goes, since the evidence is the largest thing that a fit holds."""
    fields = {name: [getattr(each, name) for each in trials] for name in _Trial._fields if name != "evidence"}
    joined = {name: np.concatenate(parts) for name, parts in fields.items()}
    end, (kinds, _, cells) = len(joined["rows"]), trials[0].evidence.shape
    table = np.empty((kinds, end, cells), dtype=np.float32)
    while trials:
        part = trials.pop().evidence
        table[:, end - part.shape[1] : end] = part
        end -= part.shape[1]
    return _Trial(evidence=table, **joined)


def _stood_still(area: Area, scans: Scans) -> bool:
    """Whether places are single spots with several scans each, which a later scan could be recognised at."""
    spots, places = int(spot_numbers(scans.xy).max()) + 1, len(area.digest.places.keys)
    return _REVISIT_PLACES <= spots <= min(1.5 * places, len(scans) / 3)


def _hold_out(area: Area, scans: Scans, surveyed: int, seed: int) -> Iterator[_Trial]:
    """Scans after the first ``surveyed`` are never held out."""
    usable, places = Usable.of(scans, area.tuning, area.transmitters), area.digest.places
    readings, rows, xy = usable.readings, usable.rows, usable.xy
    real = int(rows.searchsorted(surveyed))
    labels = groups(scans if surveyed == len(scans) else scans[:surveyed], spacings=1)[rows[:real]]
    group = np.unique(scramble(labels + seed), return_inverse=True)[1]
    if group.max(initial=0) + 1 < _FEWEST_GROUPS:
        return
    place, exemplars = places.keys.searchsorted(usable.keys), usable.exemplars(area.tuning)
    fold = np.append(group % _FOLDS, [_FOLDS] * (len(rows) - real))
    sampled = np.arange(real) % (1 + (real - 1) // _HELD_OUT_SCANS) == 0
    positioned = isinstance(area.ground, Lattice)
    smoother, precision = area.ground.smoother(), area.likeness.precision()
    for number in np.unique(fold[:real][sampled]):
        out, keep = (fold == number).nonzero()[0], fold[exemplars] != number
        remaining, sums = places.without(place[out], readings.take(out))
        test = out[sampled[out] & (positioned | (remaining[place[out]] > 0))]
        if not len(test) or not keep.any():
            continue
        heard = Heard.of(readings.take(test) if positioned else _as_other_phones(readings.take(test)))
        radio, likeness = RadioMap(smoother, remaining, sums), area.likeness.among(keep, precision)
        distances = area.exemplars.distances(heard)[:, keep]
        left = exemplars[keep]
        expected = (
            radio
            if positioned
            else Corners(readings.take(left), place[left], remaining, sums, area.radio_share)
        )
        kinds = evidence.gather(heard, distances, radio.shares(heard), expected, likeness, area.radio_share)
        gaps = gaps_m(xy[test], places.xy[remaining > 0], np.ptp(xy).item()) if positioned else xy[test, 0]
        fit = distances.min(axis=1), likeness.closest(distances)[1]
        yield _Trial(rows[test], group[test], place[test], kinds, *fit, gaps)


def _as_other_phones(readings: Readings) -> Readings:
    """Shift some scans' levels. With only rooms, held-out scans are too easy a test for a new phone."""
    offsets = np.resize(np.array(_OFFSETS_DB, dtype=np.float32), len(readings))
    return replace(readings, dbm=readings.dbm + offsets[readings.rows])
