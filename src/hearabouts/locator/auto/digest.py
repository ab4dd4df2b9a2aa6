"""Reducing an area's scans to what its model is made from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hearabouts.arrays import Floats, Ints
from hearabouts.locator.auto.likeness import choose_exemplars
from hearabouts.locator.auto.places import Places, place_keys
from hearabouts.locator.auto.tuning import Tuning
from hearabouts.scans import Readings, Scans

__all__ = ["Digest", "Usable"]


@dataclass(frozen=True, eq=False)
class Usable:
    """The scans that heard something worth learning."""

    rows: Ints  # among all the scans
    readings: Readings
    xy: Floats  # from the area's origin
    keys: Ints  # of their places

    @classmethod
    def of(cls, scans: Scans, tuning: Tuning, known: tuple[str, ...] = ()) -> Self:
        """Over the transmitters ``known``, and then any new ones."""
        new = set(scans.readings.heard_transmitters()).difference(known, tuning.ignored, tuning.passing)
        readings = scans.readings.restrict([*known, *sorted(new)])
        rows = readings.counts.nonzero()[0]
        readings = replace(readings, starts=np.append(readings.starts[rows], readings.starts[-1]))
        xy = scans.xy[rows] - tuning.origin
        return cls(rows, readings, xy, place_keys(xy, scans.room[rows], tuning.bin_m))

    def exemplars(self, tuning: Tuning) -> Ints:
        """A choice among the scans that were tuned on, and then all the later ones."""
        tuned, total = int(self.rows.searchsorted(tuning.scans)), len(self.rows)
        first = self.readings if tuned == total else self.readings.take(np.arange(tuned))
        return np.concatenate([choose_exemplars(first, self.keys[:tuned]), np.arange(tuned, total)])


@dataclass(frozen=True, eq=False)
class Digest:
    """All that an area keeps of its scans: sums for each place, and exemplars."""

    places: Places
    exemplars: Readings
    exemplar_places: Ints  # as keys

    @classmethod
    def of(cls, scans: Scans, tuning: Tuning, earlier: "Digest | None" = None) -> Self:
        """From scans, which come after those of ``earlier`` if it is given."""
        usable = Usable.of(scans, tuning, earlier.exemplars.transmitters if earlier else ())
        places = Places.of(usable.keys, usable.xy, scans.room[usable.rows], usable.readings)
        if earlier:
            return cls(
                earlier.places.plus(places),
                Readings.concat([earlier.exemplars, usable.readings]),
                np.concatenate([earlier.exemplar_places, usable.keys]),
            )
        chosen = usable.exemplars(tuning)
        return cls(places, usable.readings.take(chosen), usable.keys[chosen])
