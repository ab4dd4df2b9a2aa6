"""What the reader found in a file, and what it decided."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from hearabouts.scans import Scans

__all__ = ["ReadReport", "counted", "listed"]

_LISTED = 8


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(f"{name:.40}" for name in names[:_LISTED])
    return shown if len(names) <= _LISTED else f"{shown} and {len(names) - _LISTED:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class ReadReport:
    """A summary of one source. ``str`` gives it in a few lines for people."""

    source: str
    scans: int
    transmitters: int  # those that some scan heard
    floors: int  # among the labelled scans
    labelled: int
    ignored: tuple[str, ...]  # columns
    notes: tuple[str, ...]  # decisions that the file itself did not spell out

    @classmethod
    def of(cls, source: str, scans: Scans, ignored: Sequence[str], notes: Sequence[str]) -> Self:
        labelled = scans.labelled
        floors = set(zip(scans.building[labelled].tolist(), scans.floor[labelled].tolist(), strict=True))
        for field in ("building", "floor"):
            blank = (getattr(scans, field)[labelled] == "").sum()
            if 0 < blank < labelled.sum():
                notes = [
                    *notes,
                    f"labelled scans with no {field}, which make a {field} of their own: {blank:,}",
                ]
        heard = scans.readings.heard_transmitters()
        return cls(
            source, len(scans), len(heard), len(floors), int(labelled.sum()), tuple(ignored), tuple(notes)
        )

    def __str__(self) -> str:
        facts = [counted(self.scans, "scan"), counted(self.transmitters, "transmitter")]
        if self.labelled:
            share = "all" if self.labelled == self.scans else f"{self.labelled:,}"
            facts += [counted(self.floors, "floor"), f"{share} labelled"]
        else:
            facts.append("none labelled")
        ignored = [f"ignored columns: {listed(self.ignored)}"] if self.ignored else []
        return "\n  ".join([f"{self.source}: {', '.join(facts)}", *ignored, *self.notes])
