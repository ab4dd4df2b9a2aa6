"""A floor's changes for an operator: the weightiest first, and whether they call for a top-up."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from hearabouts.locator.adaptation import Adaptation
from hearabouts.locator.adaptation.repair import MATTERS, shares
from hearabouts.scans import Scans

__all__ = ["Report"]

_MINOR_ONES_ADD_UP = 0.2  # of a floor's signal


@dataclass(frozen=True, eq=False)
class Report:
    adaptation: Adaptation
    changes: list[dict[str, Any]]

    @classmethod
    def of(cls, surveyed: Scans, adaptation: Adaptation) -> Self:
        names = [change.transmitter for change in adaptation.changes]
        weights = shares(surveyed, adaptation.traffic, names).tolist() if names else []
        changes = [
            asdict(change) | {"open": change.open, "share": round(share, 4), "matters": share >= MATTERS}
            for change, share in zip(adaptation.changes, weights, strict=True)
        ]
        return cls(adaptation, sorted(changes, key=lambda change: (not change["open"], -change["share"])))

    def summary(self) -> dict[str, Any]:
        """A replaced access point is two changes, but its share counts once. A suspicion has none."""
        opened = [change for change in self.changes if change["open"]]
        gone = {change["transmitter"] for change in opened}
        firm = [each for each in opened if each["replaces"] not in gone and each["state"] != "suspected"]
        lost = sum(change["share"] for change in firm if change["kind"] != "appeared")
        return {
            "open": len(opened),
            "share": round(min(sum(change["share"] for change in firm), 1), 4),
            "notice": lost >= _MINOR_ONES_ADD_UP or any(change["matters"] for change in firm),
            "can_top_up": bool(opened) and not np.isnan(self.adaptation.traffic.spots.xy).any(),
        }
