"""For each method: which areas to ask about a scan, and how their answers make one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints, factorize
from hearabouts.locator.auto.index import Index, Listing, Shortlist, best_of_each
from hearabouts.locator.auto.signals import Heard, name_keys, strengths
from hearabouts.locator.auto.site import chances
from hearabouts.locator.fix import Fix
from hearabouts.locator.paper.floor import NEIGHBOURS
from hearabouts.locator.paper.site import Homes, vote
from hearabouts.locator.shards.messages import Outline, Part, Request, Summary
from hearabouts.locator.shards.sketch import DOUBT, StandIn, paper_distances
from hearabouts.locator.shards.zones import blend
from hearabouts.scans import FloorKey, Readings, floor_path

__all__ = ["AutoRanking", "Candidate", "PaperRanking", "Result", "Verdict"]

_NO_RIVAL = 100.0  # no score is as low as minus this


@dataclass(frozen=True)
class Verdict:
    """All that the mesh says of one scan."""

    fix: Fix  # the best guess, as with ``force``: call `Fix.unforced` for the usual answer
    part: Part | None  # the shard that won, whether it answered or not
    floors: Mapping[FloorKey, float]  # each candidate floor's probability


class Candidate(NamedTuple):
    """One area of one shard."""

    summary: Summary
    outline: Outline


class Result(NamedTuple):
    """What one candidate says of one scan. Where its node is absent, that is only a `guess`."""

    scores: Floats
    fix: Fix | None


class AutoRanking:
    """An area scores as its best zone does, so that being split gives it no advantage."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._candidates, radios = candidates, dict[str, list[int]]()
        self._wholes, wholes = factorize((summary.floor, outline.name) for summary, outline in candidates)
        for number, (summary, _) in enumerate(candidates):
            for radio in summary.radios:
                radios.setdefault(radio, []).append(number)
        self._index = Index(
            [
                Listing(name_keys(o.transmitters), o.weights, o.ignored, o.learned, o.withheld)
                for _, o in candidates
            ],
            radios,
            self._wholes if len(wholes) < len(candidates) else None,
        )
        self._stand_in = cache(lambda number: StandIn(candidates[number].outline))

    def shortlist(self, readings: Readings) -> tuple[Bools, Shortlist | None]:
        """(scans, candidates) which to ask, and the sums to send with the scans."""
        shortlist = self._index.shortlist(readings, self._index.lookup(readings))
        return shortlist.listed, shortlist

    def guess(self, candidate: int, request: Request, readings: Readings) -> Floats:
        """An absent candidate's scores. ``readings`` are the whole of the request's scans."""
        outline = self._candidates[candidate].outline
        return self._stand_in(candidate).scores(request.heard(outline.name, outline.transmitters))

    def judge(self, results: Mapping[int, Result]) -> Verdict:
        summaries = [self._candidates[number].summary for number in results]
        fixes = [result.fix for result in results.values()]
        if len(results) == 1:
            return _verdict(summaries[0].part, fixes[0], 1.0, {summaries[0].floor: 1.0})
        scores = np.array([[result.scores[0] for result in results.values()]])
        wholes: Ints = factorize(self._wholes[list(results)].tolist())[0]
        chance, best = chances(best_of_each(scores, wholes))[0], int(scores.argmax())
        floors: dict[FloorKey, float] = {}
        for whole, key in dict(zip(wholes.tolist(), (s.floor for s in summaries), strict=True)).items():
            floors[key] = floors.get(key, 0) + float(chance[whole])
        fix = fixes[best]
        rivals = [n for n, each in enumerate(fixes) if each and wholes[n] == wholes[best]]
        if fix and len(rivals) > 1:
            zones = [(summaries[n].zone, each) for n in rivals if (each := fixes[n])]
            leader, fix = blend(zones, chances(scores[:, rivals])[0])
            best = rivals[leader]
        return _verdict(summaries[best].part, fix, float(chance[wholes[best]]), floors)


class PaperRanking:
    """A sketch votes worse than its floor's scans would. So whether a scan is an absent floor's is decided by
    comparing the candidates' sketches, like with like, and the vote only tips that. If it is not, the floors
    that answered vote again.
    """

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._candidates = candidates
        self._homes = Homes(
            {summary.floor: (outline.transmitters, outline.weights) for summary, outline in candidates},
            {radio: floor_path(summary.floor) for summary, _ in candidates for radio in summary.radios},
        )
        self._known = {name for _, outline in candidates for name in outline.transmitters}
        self._stand_in = cache(lambda number: StandIn(candidates[number].outline))

    def shortlist(self, readings: Readings) -> tuple[Bools, Shortlist | None]:
        listed = np.zeros((len(readings), len(self._candidates)), dtype=bool)
        for row, home in enumerate(self._homes.of(readings).tolist()):
            if home >= 0:
                listed[row, self._homes.beside[home]] = True
        return listed, None

    def guess(self, candidate: int, request: Request, readings: Readings) -> Floats:
        """For each scan, by how much an absent candidate's sketch leads the others, then its distances."""
        readings = readings.restrict(name for name in readings.transmitters if name in self._known)
        listed, site = self.shortlist(readings)[0], Heard.of(readings)
        scores = np.full(listed.shape, -_NO_RIVAL)
        for number in np.flatnonzero(listed.any(axis=0)).tolist():
            own = readings.restrict(self._candidates[number].outline.transmitters)
            sums = site.squares, site.cubes, request.partial
            heard = Heard.gather(own.rows, own.columns, strengths(own.dbm), *sums)
            np.copyto(scores[:, number], self._stand_in(number).scores(heard), where=listed[:, number])
        lead = scores[:, candidate] - np.delete(scores, candidate, axis=1).max(axis=1, initial=-_NO_RIVAL)
        return np.column_stack([lead, paper_distances(self._candidates[candidate].outline, readings)])

    def judge(self, results: Mapping[int, Result]) -> Verdict:
        ballots = {number: result.scores[0 if result.fix else 1 :] for number, result in results.items()}
        number, share = _elected(ballots)
        if absent := [n for n, result in results.items() if not result.fix]:
            lead, leader = max((results[n].scores[0] + 2 * DOUBT * (n == number), n) for n in absent)
            if lead >= 0 or len(absent) == len(results):
                number, share = leader, float(chances(np.array([[lead, 0]]))[0, 0])
            else:
                number, share = _elected({n: each for n, each in ballots.items() if n not in absent})
        part = self._candidates[number].summary.part
        return _verdict(part, results[number].fix, share, {part.key: share})


def _elected(distances: Mapping[int, Floats]) -> tuple[int, float]:
    winners, shares = vote([each[None, :NEIGHBOURS] for each in distances.values()])
    return list(distances)[winners[0]], float(shares[0])


def _verdict(part: Part, fix: Fix | None, chance: float, floors: Mapping[FloorKey, float]) -> Verdict:
    """Places are named by the summary, so a reply cannot speak for another floor."""
    fix = fix or Fix("unknown", probability=1.0, reason=f"the node for {part.label} is not answering")
    probability = chance * (fix.probability or 0)
    building, floor = part.building or None, part.floor or None
    if (fix.building, fix.floor, fix.probability) != (building, floor, probability):
        fix = replace(fix, building=building, floor=floor, probability=probability)
    return Verdict(fix, part, floors)
