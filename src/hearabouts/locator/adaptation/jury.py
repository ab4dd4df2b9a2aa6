"""Deciding which transmitters have changed. Each device that moves about a floor has one vote on each.

A vote rests on a few running sums for each transmitter. They stay in memory, and hold no place or time.

In a mesh one device may vote under its own name and under pseudonyms from several series, one for each node
and hour. Only voters of one series are surely different devices, so each count is that of its largest series.
"""

from collections.abc import Mapping
from dataclasses import astuple
from itertools import compress

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints, indices_in
from hearabouts.locator.adaptation.anchor import Anchor
from hearabouts.locator.adaptation.footfall import Footfall
from hearabouts.locator.auto.tally import Tally, believable

__all__ = ["PSEUDONYM", "Jury"]

PSEUDONYM = "~"  # begins ~SERIES.DEVICE, the passing name of a device that sent its scans to another node

_LEAST = 15.0  # readings, heard or missed, before a device has an opinion
_MEMORY = 40.0
_SILENCE = 10.0  # misses in a row, over which the times that a transmitter was heard fade
_READINGS_A_SPOT = 2
_TERM = 25  # a device loses its vote when others have made this many runs since its last
_CLEARED = 0.6  # of the excess at which a transmitter counts as moved


class Jury:
    def __init__(self, anchor: Anchor, earlier: "Jury | None") -> None:
        """``earlier`` sat while the floor had fewer scans, and its sums are carried over."""
        self.transmitters = anchor.base.transmitters
        survey, size = anchor.scans, len(self.transmitters)
        readings = survey.readings.restrict(self.transmitters)
        self._vouched, hearers = set(survey.device.tolist()), survey.device[readings.rows]
        self._hears = {
            name: np.bincount(readings.columns[hearers == name], minlength=size) > 0 for name in self._vouched
        }
        self._usual, self._unruly = anchor.usual, anchor.usual.unruliness()
        self.footfall = Footfall(anchor)
        self._sums: dict[str, Floats] = {}
        self._last: dict[str, int] = {}
        self._runs = 0
        if earlier:
            self._take_over(earlier)

    def _take_over(self, earlier: "Jury") -> None:
        columns = indices_in(earlier.transmitters, self.transmitters)
        self._sums = {name: sums[:, columns] * (columns >= 0) for name, sums in earlier._sums.items()}
        for name, hears in earlier._hears.items():
            self._hears[name] = self.hears(name) | hears[columns] & (columns >= 0)
        self._vouched, self._last, self._runs = self._vouched | earlier._vouched, earlier._last, earlier._runs
        self.footfall.take_over(earlier.footfall, columns)

    def hear(self, device: str, tally: Tally) -> None:
        new = np.array(astuple(tally))
        old = self._sums.get(device, 0 * new)
        old[1] *= np.exp(-tally.due * (tally.heard == 0) / _SILENCE)
        room = _MEMORY - np.maximum(new[0], new[2])
        self._sums[device] = new + old * np.clip(room / np.maximum(np.maximum(old[0], old[2]), 1e-9), 0, 1)
        self._hears[device] = self.hears(device) | (tally.heard > 0)
        self._runs += 1
        self._last[device] = self._runs
        for name in [name for name, run in self._last.items() if run < self._runs - _TERM]:
            del self._sums[name], self._last[name]
        vanished, moved, _, judged = self._opinion(device)
        if judged.sum() >= 3 and not (vanished | moved).any():
            self._vouched.add(device)

    def dismiss(self, device: str) -> None:
        self._sums.pop(device, None)
        self._last.pop(device, None)
        self._hears.pop(device, None)
        self._vouched.discard(device)

    def hears(self, device: str) -> Bools:
        """The transmitters that a device has ever heard. It may be deaf to the others' channels."""
        return self._hears.get(device, np.zeros(len(self.transmitters), dtype=bool))

    def deaf_to(self, device: str) -> list[str]:
        return list(compress(self.transmitters, ~self.hears(device)))

    def silenced(self) -> Bools:
        """Those missed by a device that used to hear them, or by several devices."""
        missed = {device: self._opinion(device)[0] * (1 + self.hears(device)) for device in self._sums}
        return _counted(missed) >= 2

    def verdicts(self) -> tuple[Bools, Bools, Bools]:
        """Which transmitters most voters find vanished, which moved, and which as the survey found them."""
        accompanied = len(set(map(_series, self._sums))) < len(self._sums)
        ballots = {}
        for device in self._sums:
            vanished, moved, sound, judged = np.array(self._opinion(device), dtype=int)
            ballot = [vanished, moved, vanished + moved, judged - vanished - moved, sound, judged - sound]
            heeded = believable(vanished | moved, judged, accompanied or device in self._vouched)
            ballots[device] = np.array(ballot) * heeded
        votes = _counted(ballots) + np.zeros((6, len(self.transmitters)), dtype=int)
        vanished, moved, accusing, clearing, sound, unsure = votes
        changed = (accusing > clearing) & self.footfall.explored()
        return changed & (vanished > moved), changed & (vanished <= moved), sound > unsure

    def dissents(self, device: str, stale: frozenset[str]) -> bool:
        """Whether a device finds fault with transmitters that the others trust."""
        trusted = np.array([name not in stale for name in self.transmitters])
        vanished, moved, _, judged = self._opinion(device)
        return bool(((vanished & self.hears(device) | moved) & trusted).sum() > 0.1 * judged.sum())

    def _opinion(self, device: str) -> tuple[Bools, Bools, Bools, Bools]:
        tally = Tally(*self._sums[device])
        vanished, judged = tally.vanished(_LEAST), tally.judged(_LEAST)
        excess = tally.excess(_LEAST, tally.heard / _READINGS_A_SPOT, self._unruly)
        excess = np.maximum(excess, tally.culprit(_LEAST, self._usual))
        sound = (tally.heard >= _LEAST) & (excess < _CLEARED) & (tally.met >= 0.4 * tally.due)
        return vanished, (excess > 1) & ~vanished & ~tally.approached(self._usual), sound, judged


def _series(device: str) -> str:
    return device.partition(".")[0] if device.startswith(PSEUDONYM) else ""


def _counted(ballots: Mapping[str, Ints]) -> Ints:
    """The sums of the devices' ballots, with no device counted twice."""
    sums: dict[str, Ints] = {}
    for device, ballot in ballots.items():
        sums[_series(device)] = ballot + sums.get(_series(device), 0)
    return np.asarray(np.max(list(sums.values()), axis=0) if sums else 0)
