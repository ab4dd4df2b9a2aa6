"""The asker's side: from everybody's summaries, whom to ask about a scan, and what their replies come to."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints
from hearabouts.errors import HearaboutsError
from hearabouts.locator.auto.site import unplaced
from hearabouts.locator.fix import NO_SURVEY, Fix
from hearabouts.locator.shards.messages import MAX_SCANS, Answer, Part, Reply, Request, Summary, Sums
from hearabouts.locator.shards.ranking import AutoRanking, Candidate, PaperRanking, Result, Verdict
from hearabouts.locator.shards.wire import Packed
from hearabouts.scans import Readings, Scans

__all__ = ["Inquiry", "Router"]


@dataclass(frozen=True, eq=False)
class Inquiry:
    """Some scans on their way. Send each request to a node that holds its part."""

    requests: dict[Part, Request]
    rows: dict[Part, Ints]  # the scans in each request
    listed: dict[int, list[bool]]  # for each area that is asked: which of its request's scans list it
    unplaced: list[Fix]
    readings: Readings  # whole, and never sent


class Router:
    """The whole site, as its summaries describe it. It never changes: make another when a summary does.

    Keep an absent node's last summary in it, or that node's scans will be put on the next floor.
    """

    def __init__(self, summaries: Iterable[Summary]) -> None:
        self.summaries: dict[Part, Summary] = {}
        for summary in sorted(summaries, key=lambda summary: summary.part):
            if self.summaries.setdefault(summary.part, summary) is not summary:
                raise HearaboutsError(f"{summary.part.label} has two summaries; keep only the newer")
        methods = sorted({summary.method for summary in self.summaries.values()}) or ["auto"]
        if len(methods) > 1:
            raise HearaboutsError(
                f"a site's nodes must use one method, but these use {' and '.join(methods)}"
            )
        self._method = methods[0]
        self._candidates = [Candidate(each, area) for each in self.summaries.values() for area in each.areas]
        ignored = {name for candidate in self._candidates for name in candidate.outline.ignored}
        self._wanted = {
            part: {name for area in summary.areas for name in area.transmitters} - ignored
            for part, summary in self.summaries.items()
        }
        self._ranking = (AutoRanking if self._method == "auto" else PaperRanking)(self._candidates)

    def ask(self, scans: Scans) -> Inquiry:
        """Only the readings of ``scans``, and whether each is partial, go into the requests."""
        return self.inquire(scans.readings, scans.partial)

    def inquire(self, readings: Readings, partial: Bools) -> Inquiry:
        """The requests are checked where they are read, and not here, which would only cost time."""
        if len(readings) > MAX_SCANS:
            raise HearaboutsError(f"an inquiry takes at most {MAX_SCANS} scans, not {len(readings):,}")
        fixes = unplaced(readings) if self.summaries else [Fix("unknown", reason=NO_SURVEY)] * len(readings)
        listed, shortlist = self._ranking.shortlist(readings)
        asked: dict[Part, list[int]] = {}
        for number in np.nonzero(listed.any(axis=0))[0].tolist():
            asked.setdefault(self._candidates[number].summary.part, []).append(number)
        inquiry = Inquiry({}, {}, {}, fixes, readings)
        for part, numbers in asked.items():
            rows = inquiry.rows[part] = np.nonzero(listed[:, numbers].any(axis=1))[0]
            inquiry.listed.update({number: listed[:, number][rows].tolist() for number in numbers})
            some = readings if len(rows) == len(readings) else readings.take(rows)
            heard = (readings.transmitters[column] for column in sorted(set(some.columns.tolist())))
            some, sums = some.restrict(name for name in heard if name in self._wanted[part]), {}
            if shortlist:
                sums = {self._candidates[n].outline.name: _sums(*shortlist.sums(rows, n)) for n in numbers}
            packed = Packed.model_construct(counts=some.counts, columns=some.columns, dbm=some.dbm)
            inquiry.requests[part] = Request.model_construct(
                transmitters=some.transmitters, scans=packed, partial=partial[rows], sums=sums
            )
        return inquiry

    def merge(self, inquiry: Inquiry, replies: Iterable[Reply]) -> list[Verdict]:
        """A verdict on each scan of one of this router's inquiries, whatever the order of ``replies``.

        A part with no reply, or one that does not fit its request, is absent, and its summary stands in.
        """
        answers = {
            (reply.part, answer.area): answer
            for reply in replies
            for answer in reply.answers
            if reply.method == self._method and len(answer.fixes) == len(inquiry.rows.get(reply.part, ()))
        }
        results: list[dict[int, Result]] = [{} for _ in inquiry.unplaced]
        for number, listed in inquiry.listed.items():
            summary, outline = self._candidates[number]
            part = summary.part
            answer: Answer | None = answers.get((part, outline.name))
            rows, request = inquiry.rows[part], inquiry.requests[part]
            scores = (
                answer.scores if answer else self._ranking.guess(number, request, inquiry.readings.take(rows))
            ).reshape(len(listed), -1)
            for place, row in enumerate(rows.tolist()):
                if listed[place]:
                    results[row][number] = Result(scores[place], answer.fixes[place] if answer else None)
        return [
            self._ranking.judge(each) if each else Verdict(fix, None, {})
            for each, fix in zip(results, inquiry.unplaced, strict=True)
        ]


def _sums(squares: Floats, cubes: Floats, strangers: Floats) -> Sums:
    """A sum may be 0 for a scan that is sent only for the sake of the part's other area."""
    return Sums.model_construct(
        squares=np.maximum(squares, 1e-9), cubes=np.maximum(cubes, 1e-9), strangers=strangers
    )
