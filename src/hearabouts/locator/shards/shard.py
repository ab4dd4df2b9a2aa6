"""The owner's side: one floor or zone, which describes itself and answers requests."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from hearabouts.arrays import Floats
from hearabouts.errors import HearaboutsError
from hearabouts.locator.auto.area import Area, Match
from hearabouts.locator.auto.floor import AutoFloor
from hearabouts.locator.auto.site import Belief, area_fixes, cells, chances
from hearabouts.locator.method import Floor
from hearabouts.locator.paper.floor import PaperFloor
from hearabouts.locator.paper.site import floor_fixes
from hearabouts.locator.shards.messages import (
    MAX_TRANSMITTERS,
    Answer,
    Outline,
    Part,
    Reply,
    Request,
    Summary,
)
from hearabouts.locator.shards.sketch import paper_sketch, sketch
from hearabouts.locator.shards.zones import Zone
from hearabouts.scans import floor_path
from hearabouts.threads import one_thread

__all__ = ["Shard"]


class Shard:
    """One of `Locator.models`. It never changes: when the floor learns, make a shard of the new model.

    Give the ``zone`` if the model was fitted only on the scans that it holds.
    """

    def __init__(self, model: Floor, zone: Zone | None = None) -> None:
        assert isinstance(model, AutoFloor | PaperFloor)
        self.model, self.zone, self._method = model, zone, model.settings.method
        self.part = Part(*model.key, zone.name if zone else "")
        if zone and isinstance(model, PaperFloor):
            raise HearaboutsError(f"{self.part.label}: only the method auto has zones, not {self._method}")
        if model.summary["transmitters"] > MAX_TRANSMITTERS:
            raise HearaboutsError(
                f"{self.part.label}: a mesh takes at most {MAX_TRANSMITTERS:,} transmitters"
            )

    @cached_property
    def summary(self) -> Summary:
        """Made on first use, which takes some tens of milliseconds."""
        key, placed = self.model.key, self.model.settings.node_radios
        radios = tuple(sorted(name for name, path in placed.items() if path == floor_path(key)))
        with one_thread():
            areas = tuple(self._outlines())
        return Summary(floor=key, zone=self.zone, method=self._method, radios=radios, areas=areas)

    def answer(self, request: Request) -> Reply:
        """The request may have been made from an older summary. Any thread may call this."""
        return Reply(part=self.part, method=self._method, answers=tuple(self._answers(request)))

    def beliefs(self, request: Request, here: Sequence[float]) -> list[list[Belief]]:
        """Each scan's posterior on this shard, for a tracker. ``here`` is each one's chance of the floor.

        A tracker needs the floor's own model, so its step is taken on the node that a `Verdict` names.
        """
        found: list[list[Belief]] = [[] for _ in range(len(request))]
        if not (asked := self._matches(request)):
            return found
        areas, matches = zip(*asked.values(), strict=True)
        shares = chances(np.column_stack([match.judge()[0] for match in matches])) * np.array(here)[:, None]
        for area, match, share in zip(areas, matches, shares.T, strict=True):
            where = cells(area)
            for beliefs, probability in zip(found, area.believe(match) * share[:, None], strict=True):
                beliefs.append(Belief(self.model.key, *where, probability, area))
        return found

    def _outlines(self) -> Iterator[Outline]:
        model = self.model
        if isinstance(model, AutoFloor):
            for name, area in model.areas.items():
                yield Outline(
                    name=name,
                    transmitters=area.transmitters,
                    weights=area.peaks,
                    ignored=tuple(sorted(area.tuning.ignored)),
                    learned=tuple(sorted(area.learned)),
                    withheld=tuple(sorted(area.withheld)),
                    sketch=sketch(area),
                )
        elif model.transmitters:
            names = tuple(model.transmitters)
            yield Outline(
                name="", transmitters=names, weights=model.mean_strengths, sketch=paper_sketch(model)
            )

    def _matches(self, request: Request) -> dict[str, tuple[Area, Match]]:
        areas = self.model.areas if isinstance(self.model, AutoFloor) else {}
        return {
            name: (area, area.match(request.heard(name, area.transmitters)))
            for name, area in areas.items()
            if name in request.sums
        }

    def _answers(self, request: Request) -> Iterator[Answer]:
        model = self.model
        sure: Floats = np.ones(len(request))
        for name, (area, match) in self._matches(request).items():
            (scores, misfit), strangers = match.judge(), request.sums[name].strangers
            fixes = area_fixes(model.key, area, match, area.believe(match), misfit, strangers, sure)
            yield Answer(area=name, scores=scores, fixes=tuple(fixes))
        if isinstance(model, PaperFloor):
            levels = model.levels(request.scans.over(request.transmitters))
            distances, neighbours = model.neighbours(levels)
            yield Answer(area="", scores=distances, fixes=tuple(floor_fixes(model, levels, neighbours, sure)))
