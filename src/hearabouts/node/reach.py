"""How far a node's answers reach: its own floors, or a whole site. `sharing` widens what is here."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from hearabouts.locator import Fix
from hearabouts.locator.auto.site import Evidence
from hearabouts.locator.tracking import Track, advance
from hearabouts.node.devices import Device
from hearabouts.node.learning import maps
from hearabouts.node.learning.learner import Learner
from hearabouts.node.storage.site import Row, Selection, Site
from hearabouts.plan import Plan
from hearabouts.scans import FloorKey, Scan, Scans

__all__ = ["Finding", "Reach"]


@dataclass(frozen=True, eq=False)
class Finding:
    """What one scan says."""

    fix: Fix  # the best guess from this scan alone
    advance: Callable[[Track | None, float], tuple[Track | None, Fix]]  # a track, to the scan's time
    teach: Callable[[Sequence[Scan]], object]  # hands the scan to whoever should learn from it


class Reach:
    """That of a node on its own."""

    def __init__(self, site: Site, learner: Learner) -> None:
        self._site, self._learner = site, learner

    @property
    def asks_others(self) -> bool:
        """Whether locating may wait for the network."""
        return False

    def locate(self, scans: Sequence[Scan], *, force: bool) -> Sequence[Fix]:
        locator = self._learner.locator
        with self._learner.right_of_way.lock:
            if len(scans) == 1:
                return [locator.locate(scans[0], force=force)]
            return locator.locate(Scans.from_records(scans), force=force)

    def weigh(self, scans: Sequence[Scan]) -> list[Finding]:
        learner = self._learner
        return [
            Finding(each.fix, partial(self._advance, each), learner.observe)
            for each in learner.locator.weigh(scans[0] if len(scans) == 1 else Scans.from_records(scans))
        ]

    def store(self, rows: Sequence[Row], *, resent: bool) -> int:
        """Put labelled scans on disk, and return how many were new. A scanner's may have been ``resent``."""
        return self._site.add(rows)

    def settle(self) -> None:
        """Wait a little, so that the next request sees what was stored or deleted."""
        self._learner.wait()

    def delete(self, which: Selection) -> int:
        return self._site.delete(which)

    def add_floor(self, key: FloorKey) -> None:
        self._site.add_floor(key)

    def floors(self) -> list[dict[str, Any]]:
        return maps.floors(self._site, self._learner.locator)

    def plans(self) -> dict[FloorKey, Plan]:
        return maps.plans(self._site)

    def recall(self, devices: Collection[str]) -> None:
        """Fetch the tracks of those devices whose last scans went to other nodes."""

    def share(self, device: Device) -> None:
        """Tell other nodes of a device's new state."""

    def readings(self, device: Device) -> Mapping[str, float]:
        """Those of its last scan, wherever that went."""
        return device.readings

    def speaks(self) -> bool:
        """Whether this node is the one, of those that share a broker, to take its messages and publish."""
        return True

    def era(self) -> Hashable:
        """Changes when another node may have published over this one's states."""
        return None

    def problems(self) -> list[str]:
        return []

    def _advance(self, evidence: Evidence, track: Track | None, time: float) -> tuple[Track | None, Fix]:
        return advance(track and track.within(self._learner.locator.models), evidence, time)
