"""The model of one area: a floor's scans with positions, or those with only a room."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hearabouts.arrays import Floats, Ints, factorize
from hearabouts.locator.auto import evidence
from hearabouts.locator.auto.corners import Corners
from hearabouts.locator.auto.digest import Digest
from hearabouts.locator.auto.drawn_rooms import DrawnRooms
from hearabouts.locator.auto.ground import Ground, Lattice, Rooms
from hearabouts.locator.auto.likeness import Exemplars, Likeness
from hearabouts.locator.auto.nuisance import radio_shares
from hearabouts.locator.auto.radio_map import RadioMap
from hearabouts.locator.auto.signals import Heard, name_keys
from hearabouts.locator.auto.tuning import Tuning
from hearabouts.scans import Scans
from hearabouts.threads import one_thread

if TYPE_CHECKING:
    from hearabouts.plan import Plan

__all__ = ["Area", "Match"]

_NEAREST = 3


@dataclass(frozen=True, eq=False)
class Match:
    """The part of the evidence on which areas compete. No tuning enters it."""

    heard: Heard
    distances: Floats  # (scans, exemplars)
    shares: Floats  # (scans, cells)

    def judge(self) -> tuple[Floats, Floats]:
        """Each scan's score, which compares across areas, and its misfit: its least distance."""
        k = min(_NEAREST, self.distances.shape[1])
        nearest = np.partition(self.distances, k - 1, axis=1)[:, :k]
        misfit = nearest.min(axis=1)
        nearest = np.minimum(nearest, 1.5 * misfit[:, None])  # or a place with one scan would always lose
        return self.shares.max(axis=1) - np.log(nearest.sum(axis=1) / k + 0.02), misfit

    def take(self, rows: Ints) -> "Match":
        if len(rows) == len(self.shares):
            return self
        return Match(self.heard.take(rows), self.distances[rows], self.shares[rows])


class _Maps(NamedTuple):
    """The parts of an area that take time to make, and most of its memory."""

    ground: Ground
    radio: RadioMap
    expected: RadioMap | Corners
    exemplars: Exemplars
    likeness: Likeness
    rooms: tuple[list[str], Ints, Ints]  # their names, the cells in order of room, and where each room starts


class Area:
    learned: frozenset[str] = frozenset()
    """Its transmitters that came after the first survey. Other areas may simply not have met them yet."""
    withheld: frozenset[str] = frozenset()
    """Transmitters that it knew and no longer trusts. Their readings count neither for it nor against it."""

    def __init__(
        self,
        digest: Digest,
        tuning: Tuning,
        scans: Scans,
        plan: "Plan | None",
        earlier: "Area | None" = None,
        *,
        peaks: Floats | None = None,
    ) -> None:
        """``earlier`` is the same area with fewer scans, whose factorisation is then extended.

        Given its ``peaks``, which are all that a site's index needs, it draws its maps on first use.
        """
        self.digest, self.tuning, self.plan = digest, tuning, plan
        places, self.transmitters = digest.places, digest.exemplars.transmitters
        if earlier:
            self.learned, self.withheld = earlier.learned, earlier.withheld.difference(self.transmitters)
        self.keys = name_keys(self.transmitters)
        self.origin = np.array(tuning.origin)
        self.drawn = DrawnRooms(places.rooms, plan) if plan and plan.rooms and not tuning.scales else None
        self._spots = places.xy
        self.radio_share = radio_shares(self.transmitters, scans.info)
        self._ready = self._draw(earlier) if peaks is None else None
        self.peaks = self.radio.peaks if peaks is None else peaks

    @property
    def _maps(self) -> _Maps:
        # With no lock, which a node's learning thread could hold while it gives way to a waiting request.
        if self._ready is None:
            with one_thread():
                self._ready = self._draw(None)
        return self._ready

    def _draw(self, earlier: "Area | None") -> _Maps:
        digest, places, tuning = self.digest, self.digest.places, self.tuning
        ground = Lattice(places, tuning.scales, self.origin, self.plan) if tuning.scales else Rooms(places)
        radio, exemplars = RadioMap(ground.smoother(), places.scans, places.sums), Exemplars(digest.exemplars)
        L = exemplars.factor(tuning.length, earlier.likeness.L if earlier else None)
        exemplar_places = places.keys.searchsorted(digest.exemplar_places)
        likeness = Likeness(ground, exemplar_places, L, tuning.length)
        expected = (
            radio
            if tuning.scales
            else Corners(digest.exemplars, exemplar_places, places.scans, places.sums, self.radio_share)
        )
        rooms, names = factorize(ground.rooms.tolist())
        by_room = np.argsort(rooms, kind="stable")
        starts = np.searchsorted(rooms[by_room], np.arange(len(names)))
        return _Maps(ground, radio, expected, exemplars, likeness, (names, by_room, starts))

    @property
    def ground(self) -> Ground:
        return self._maps.ground

    @property
    def radio(self) -> RadioMap:
        return self._maps.radio

    @property
    def exemplars(self) -> Exemplars:
        return self._maps.exemplars

    @property
    def likeness(self) -> Likeness:
        return self._maps.likeness

    def match(self, heard: Heard) -> Match:
        return Match(heard, self.exemplars.distances(heard), self.radio.shares(heard))

    def believe(self, match: Match, weights: Floats | None = None) -> Floats:
        """(scans, cells) probabilities, given that the scans were made in this area."""
        kinds = evidence.gather(
            match.heard, match.distances, match.shares, self._maps.expected, self.likeness, self.radio_share
        )
        return evidence.posterior(
            kinds, np.array(self.tuning.weights) if weights is None else weights, self.ground.prior
        )

    def positions(self, match: Match, belief: Floats, misfit: Floats) -> list[list[float | None]]:
        """Each scan's x, y and radius."""
        if not isinstance(self.ground, Lattice):
            return self.drawn.positions(belief) if self.drawn else [[None] * 3] * len(belief)
        local, spread_m = evidence.estimate(belief, self.ground)
        spot = local.astype(float)
        if self.tuning.revisit:
            place, doubt = self.likeness.closest(match.distances)
            spot = np.where(doubt[:, None] < self.tuning.revisit, self._spots[place], spot)
        spread_m = np.hypot(spread_m, np.hypot(*(spot - local).T))
        xy = spot + self.origin
        if self.plan is not None:
            xy = self.plan.nearest_inside(xy)
        found: list[list[float | None]] = np.column_stack([xy, self.tuning.radius(spread_m, misfit)]).tolist()
        return found

    def rooms(self, belief: Floats) -> list[tuple[str | None, float]]:
        """Each scan's likeliest room and its probability, or no room and certainty."""
        names, by_room, starts = self._maps.rooms
        if names == [""]:
            return [(None, 1.0)] * len(belief)
        mass = np.add.reduceat(belief.take(by_room, axis=1), starts, axis=1)
        best = zip(mass.argmax(axis=1).tolist(), np.minimum(mass.max(axis=1), 1).tolist(), strict=True)
        return [(names[room], share) if names[room] else (None, 1.0) for room, share in best]
