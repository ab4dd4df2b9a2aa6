"""Turning a floor's traffic and its jury's verdicts into changes, and checking them against the survey."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from hearabouts.arrays import Floats
from hearabouts.locator.adaptation.anchor import Anchor
from hearabouts.locator.adaptation.changes import Change, Place
from hearabouts.locator.adaptation.floor import area_of, made_up
from hearabouts.locator.adaptation.jury import Jury
from hearabouts.locator.adaptation.state import Adaptation
from hearabouts.locator.adaptation.traffic import Spots
from hearabouts.locator.auto.expectation import Expectation
from hearabouts.locator.auto.learning import try_out
from hearabouts.locator.auto.tally import CLEAR_DBM
from hearabouts.scans import FloorKey, Scans

__all__ = ["judged", "reviewed"]

_CLOSED_KEPT = 100
_SETTLED = 0.7  # of the shift at which a move is suspected
_FEWEST_TRUSTED = 3  # transmitters; with fewer, nothing could be judged from the others
_COVERED = 0.8  # of the floor's places; a transmitter known in one corner only would draw every scan there
_OFTEN, _SELDOM = 0.5, 0.2  # chances of being heard at its best place, to be taken up and to be dropped
_TIMES_HEARD = 10.0
_VARIES_DB = 2.0  # one that sounds the same everywhere is carried by the device
_UNHEARD_DBM = -100.0
_ALIKE = 0.8  # the correlation of two maps, for one transmitter to be the other's replacement
_SCANS_A_PLACE, _DRIFT = 6.0, 0.15  # the mean change in how often a transmitter is heard, as a share


def judged(old: Adaptation, jury: Jury, anchor: Anchor, key: FloorKey, time: float | None) -> Adaptation:
    """With changes opened for transmitters that have gone stale, and closed for those that are back."""
    changes, fresh = {change.transmitter: change for change in old.changes}, []
    vanished, moved, sound = jury.verdicts()
    spare = len(anchor.area.transmitters) - _FEWEST_TRUSTED
    silenced, shifts = jury.silenced() & vanished, jury.footfall.shifts()
    loudness = _loudness(anchor.expected)
    for column, name in enumerate(jury.transmitters):
        change = changes.get(name)
        change = change if change and change.open else None
        hinted = change is not None and (change.kind, change.state) == ("moved", "suspected")
        if change and (shifts[column] < _SETTLED and not moved[column] if hinted else sound[column]):
            changes[name] = replace(change, state="withdrawn", now=None)
            jury.footfall.forget(column)
        elif vanished[column] or moved[column] or (not change and shifts[column] > 1):
            kind: Literal["vanished", "moved"] = "vanished" if vanished[column] else "moved"
            if not change or change.kind not in (kind, "appeared"):
                changes.pop(name, None)
                was = _best_place(anchor.spots, loudness[:, column])
                change = Change(*key, name, kind, "suspected", time, was)
                fresh.append(name)
            acted = change.state == "suspected" and (moved[column] or silenced[column]) and spare > 0
            spare -= acted
            changes[name] = replace(change, state="ignored") if acted else change
    return replace(old, traffic=old.traffic.forgetting(fresh), changes=tuple(changes.values()))


def reviewed(old: Adaptation, anchor: Anchor, key: FloorKey, time: float | None) -> Adaptation:
    """With the traffic's map in use if it passes its check, and new and moved transmitters taken from it."""
    expected = old.traffic.expectation(anchor.trusted)
    checked = _checked(old, anchor, expected)
    adaptation = replace(old, checked=checked, outdated=checked and _outdated(old, anchor, expected))
    changes = list(_mapped(adaptation, anchor, expected, key, time))
    twins = {change.replaces for change in changes if change.open}  # deafness would not bring a twin
    changes = [
        replace(c, state="ignored") if c.state == "suspected" and c.transmitter in twins else c
        for c in changes
    ]
    closed = [change for change in changes if not change.open][:-_CLOSED_KEPT]
    return replace(adaptation, changes=tuple(change for change in changes if change not in closed))


def _checked(adaptation: Adaptation, anchor: Anchor, expected: Expectation) -> bool:
    """Whether held-out surveyed scans are placed better with the traffic's map than without it."""
    more = made_up(adaptation, expected.only(set(anchor.area.transmitters)), anchor.seed)
    scans, before = Scans.concat([anchor.scans, more]), len(more) and anchor.held_out_loss
    after = before and try_out(area_of(scans, anchor.base), scans, len(anchor.scans), anchor.seed)
    return bool(before and after and after < before)


def _outdated(adaptation: Adaptation, anchor: Anchor, expected: Expectation) -> bool:
    """A map from guessed places is blurred, so it replaces a sound survey only at a loss."""
    scans, surveyed = adaptation.traffic.scans, anchor.trusted
    _, ours, theirs = np.intersect1d(expected.transmitters, surveyed.transmitters, return_indices=True)
    now, then = scans @ expected.chance[:, ours], scans @ surveyed.chance[:, theirs]
    drift = 2 * np.abs(now - then).sum() / max((now + then).sum(), 1e-9)
    return bool(np.median(scans) >= _SCANS_A_PLACE and drift >= _DRIFT * (0.7 if adaptation.outdated else 1))


def _mapped(
    adaptation: Adaptation, anchor: Anchor, expected: Expectation, key: FloorKey, time: float | None
) -> Iterator[Change]:
    traffic, tuning, loudness = adaptation.traffic, anchor.base.tuning, _loudness(expected)
    sound = (traffic.coverage() >= _COVERED) & (loudness.std(axis=0) >= _VARIES_DB) & adaptation.checked
    sound &= traffic.sums[1].sum(axis=0) >= _TIMES_HEARD
    best = expected.chance.max(axis=0) * sound
    columns = {name: column for column, name in enumerate(expected.transmitters)}
    known = {*anchor.base.transmitters, *tuning.ignored, *adaptation.stale}
    clear = ((expected.dbm > CLEAR_DBM) & (expected.chance >= _OFTEN)).any(axis=0) & sound
    arrivals = {name for name, column in columns.items() if clear[column] and name not in known}
    gone = anchor.expected.only(
        {each.transmitter for each in adaptation.changes if each.open and each.kind == "vanished"}
    )
    for change in [
        *(change for change in adaptation.changes if change.transmitter not in arrivals),
        *(Change(*key, name, "appeared", "ignored", time) for name in sorted(arrivals)),
    ]:
        column = columns.get(change.transmitter)
        now = None if column is None or not best[column] else _best_place(traffic.spots, loudness[:, column])
        if not change.open or change.kind == "vanished":
            yield change
        elif change.state == "suspected":
            yield replace(change, now=now)
        elif column is not None and best[column] >= _SELDOM:
            like = _likest(gone, loudness[:, column]) if change.kind == "appeared" else None
            yield replace(change, state="learned", now=now, replaces=like)
        else:
            yield replace(change, state="withdrawn" if change.kind == "appeared" else "ignored", now=None)


def _loudness(expected: Expectation) -> Floats:
    """(places, transmitters) mean dBm, silence included."""
    return _UNHEARD_DBM + expected.chance * (expected.dbm - _UNHEARD_DBM)


def _best_place(spots: Spots, loudness: Floats) -> Place:
    best = int(loudness.argmax())
    x, y = (None, None) if np.isnan(spots.xy[best]).any() else spots.xy[best].round(2).tolist()
    return Place(x, y, spots.rooms[best] or None)


def _likest(gone: Expectation, loudness: Floats) -> str | None:
    if not gone.transmitters:
        return None
    theirs, ours = (each - each.mean(axis=0) for each in (_loudness(gone), loudness))
    alike = ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs, axis=0) + 1e-9)
    return gone.transmitters[alike.argmax()] if alike.max() >= _ALIKE else None
