"""One floor under the default locator: its areas, and when they must be tuned again."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints
from hearabouts.errors import naming
from hearabouts.locator.auto.area import Area
from hearabouts.locator.auto.digest import Digest, Usable
from hearabouts.locator.auto.ground import Lattice
from hearabouts.locator.auto.learning import HeldOut, learn
from hearabouts.locator.auto.peaks import kept_peaks, peak_entries
from hearabouts.locator.auto.renewal import Renewal, find_renewals, renewed, sittings
from hearabouts.locator.auto.tuning import Tuning
from hearabouts.locator.method import State
from hearabouts.locator.settings import Settings
from hearabouts.scans import FloorKey, Scans, floor_label
from hearabouts.scans.trimming import trimmed
from hearabouts.threads import one_thread

if TYPE_CHECKING:
    from hearabouts.plan import Plan

__all__ = ["AutoFloor", "SignalMap"]

_GROWTH = 0.2  # an area is tuned again when it has grown by this share,
_MOST_UNTUNED = 200  # or by this many scans
_SPOTS_OF_A_SURVEYED_ROOM = 3
_BATCH, _MARKS = 10, 32
_FEWEST_TO_OVERRULE = 6


@dataclass(frozen=True, eq=False)
class SignalMap:
    xy: Floats  # (cells, 2) centres
    cell_m: float
    dbm: Floats


class AutoFloor:
    """Scans with positions make the area ``positions``, and those with only a room make ``rooms``.

    The two compete for a scan as floors do. A room that has been surveyed with positions leaves the second.
    """

    @one_thread()
    def __init__(
        self,
        key: FloorKey,
        scans: Scans,
        settings: Settings,
        plan: "Plan | None",
        state: State | None = None,
        *,
        marks: tuple[int, ...] = (),
        doubted: frozenset[str] = frozenset(),
    ) -> None:
        """``marks`` are the rows at which batches began, which stand in for the times that scans may lack."""
        self.key, self.settings, self.plan, state = key, settings, plan, state or {}
        self.scans = trimmed(scans)
        self.marks = tuple(state["marks"].tolist()) if "marks" in state else marks
        self.doubted = frozenset(state["doubted"].tolist()) if "doubted" in state else doubted
        self.areas: dict[str, Area] = {}
        self.renewals: dict[str, list[Renewal]] = {}
        measured = [state[name].astype(float) for name in ("xy", "errors_m", "gaps_m") if name in state]
        self.held_out = HeldOut(*measured) if measured else None
        with naming(floor_label(key)):
            for name, rows in _split(self.scans).items():
                self._add_area(name, rows, state)

    def _add_area(self, name: str, rows: Ints, state: State) -> None:
        tuning = Tuning.from_json(str(state[name])) if name in state else None
        if tuning and bool(tuning.scales) != (name == "positions"):
            raise ValueError("a floor's tuning is for another kind of survey")
        tuned_on = rows[: tuning.scans] if tuning else rows
        self.renewals[name] = find_renewals(*self._sittings(tuned_on), self.doubted)
        part = self._renewed(rows, self.renewals[name], tuning)
        if tuning:
            digest = Digest.of(part, tuning)
            peaks = kept_peaks(state, name, digest, self.plan)
            self.areas[name] = Area(digest, tuning, part, self.plan, peaks=peaks)
        elif learned := learn(part, self.plan, self.settings.seed):
            self.areas[name], self.held_out = learned[0], learned[1] or self.held_out
        if name in self.areas and self.renewals[name]:
            self._note_renewals(name, rows)

    @property
    def state(self) -> State:
        tunings = {name: area.tuning.to_json() for name, area in self.areas.items()}
        return (
            {name: np.array(text) for name, text in tunings.items()}
            | peak_entries(self.areas, tunings)
            | (vars(self.held_out) if self.held_out else {})
            | ({"marks": np.array(self.marks)} if self.marks else {})
            | ({"doubted": np.array(sorted(self.doubted))} if self.doubted else {})
        )

    def taught(self, name: str) -> Scans:
        """The scans from which an area was made, with their readings brought up to date."""
        return self._renewed(_split(self.scans)[name], self.renewals[name], self.areas[name].tuning)

    @property
    def summary(self) -> Mapping[str, float]:
        areas = self.areas.values()
        figures: dict[str, float] = {
            "scans": len(self.scans),
            "transmitters": len({name for area in areas for name in area.transmitters}),
            "ignored": len({name for area in areas for name in area.tuning.ignored | area.tuning.passing}),
        }
        return figures | ({"held_out_error_m": float(self.held_out.errors_m.mean())} if self.held_out else {})

    def signal_map(self, transmitter: str) -> SignalMap | None:
        area = self.areas.get("positions")
        if area is None or not isinstance(area.ground, Lattice) or transmitter not in area.transmitters:
            return None
        dbm = area.radio.dbm(area.transmitters.index(transmitter))
        return SignalMap(area.ground.xy + area.origin, area.ground.scales.cell_m, dbm)

    @one_thread()
    def extended(self, more: Scans) -> Self:
        more = trimmed(more)
        floor = self.marked() if len(more) >= _BATCH or not self.marks else copy(self)
        scans = floor.scans = Scans.concat([self.scans, more])
        name = "positions" if more.positioned[0] else "rooms"
        area = self.areas.get(name)
        if area is None or not self._can_add(area, scans, more) or floor._shows_change(len(more)):
            return floor._afresh()
        floor.areas = {
            name: Area(Digest.of(more, area.tuning, area.digest), area.tuning, scans, self.plan, area)
        }
        return floor

    def reduced(self, keep: Bools) -> Self:
        return self._afresh(
            scans=self.scans[keep], marks=tuple(int(keep[:mark].sum()) for mark in self.marks)
        )

    def replanned(self, plan: "Plan | None") -> Self:
        return self._afresh(plan=plan)

    def doubting(self, names: frozenset[str]) -> Self:
        """The floor, told that these transmitters changed and were then resurveyed."""
        return self if names <= self.doubted else self._afresh(doubted=self.doubted | names)

    def sittings(self, name: str) -> tuple[Scans, Ints]:
        """An area's scans as they are stored, in the order of `taught`, and each one's sitting."""
        return self._sittings(_split(self.scans)[name])

    def marked(self) -> Self:
        """The same floor, which will take the next scans for a new sitting whatever their times."""
        floor = copy(self)
        floor.marks = tuple(sorted({*self.marks, len(self.scans)}))
        return floor

    def _afresh(self, **changed: Any) -> Self:
        """Tuned again. Only then may old marks go, since that renumbers the sittings."""
        kept = {
            name: getattr(self, name) for name in ("key", "scans", "settings", "plan", "marks", "doubted")
        }
        given = kept | changed
        return type(self)(**given | {"marks": given["marks"][-_MARKS:]})

    def _sittings(self, rows: Ints) -> tuple[Scans, Ints]:
        part = self.scans if len(rows) == len(self.scans) else self.scans[rows]
        return part, sittings(part, rows.searchsorted(self.marks).tolist())

    def _renewed(self, rows: Ints, renewals: list[Renewal], tuning: Tuning | None) -> Scans:
        tuned = tuning.scans if tuning else len(rows)
        first = renewed(*self._sittings(rows[:tuned]), renewals, self.settings.seed)
        return Scans.concat([first, self.scans[rows[tuned:]]]) if tuned < len(rows) else first

    def _note_renewals(self, name: str, rows: Ints) -> None:
        area, (scans, sitting) = self.areas[name], self._sittings(rows)
        changed = frozenset().union(*(renewal.transmitters for renewal in self.renewals[name]))
        area.withheld = changed.difference(area.transmitters)
        area.learned = changed.difference(area.withheld, scans[sitting == 0].readings.heard_transmitters())

    def _shows_change(self, added: int) -> bool:
        """Whether the latest sitting overrules older scans, tested each time that it grows by a fifth."""
        scans, sitting = self._sittings(np.arange(len(self.scans)))
        size = int(np.count_nonzero(sitting == sitting.max()))
        steps = np.log([max(size - added, _FEWEST_TO_OVERRULE - 1), max(size, 1)]) // np.log(1 + _GROWTH)
        return bool(steps[1] > steps[0]) and any(
            renewal.sitting == sitting.max() for renewal in find_renewals(scans, sitting, self.doubted)
        )

    def _can_add(self, area: Area, scans: Scans, more: Scans) -> bool:
        """Whether the tuning still holds, on a floor with one kind of scan."""
        tuning = area.tuning
        return (
            len(scans) - tuning.scans <= min(_GROWTH * tuning.scans, _MOST_UNTUNED)
            and np.count_nonzero(scans.positioned) in (0, len(scans))
            and len(Usable.of(more, tuning).rows) > 0
        )


def _split(scans: Scans) -> dict[str, Ints]:
    positioned = scans.positioned
    if positioned.all():
        return {"positions": np.arange(len(scans))}
    spots = set(zip(scans.room[positioned].tolist(), *scans.xy[positioned].T.tolist(), strict=True))
    rooms, counts = np.unique(np.array([spot[0] for spot in spots], dtype=object), return_counts=True)
    loose = ~positioned & ~np.isin(scans.room, rooms[counts >= _SPOTS_OF_A_SURVEYED_ROOM])
    return {
        name: rows.nonzero()[0] for name, rows in (("positions", positioned), ("rooms", loose)) if rows.any()
    }
