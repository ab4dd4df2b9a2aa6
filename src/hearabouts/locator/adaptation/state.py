"""All that a floor keeps of its unlabelled scans, and its stored form: a NumPy archive with no pickle."""

import io
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from hearabouts.errors import HearaboutsError
from hearabouts.locator.adaptation.changes import Change, Place
from hearabouts.locator.adaptation.traffic import Spots, Traffic
from hearabouts.locator.archive import DAMAGE, header_array, opened

__all__ = ["Adaptation"]

_VERSION = 1
_MOST_BYTES = 256 << 20


@dataclass(frozen=True, eq=False)
class Adaptation:
    traffic: Traffic
    changes: tuple[Change, ...] = ()
    checked: bool = False
    """Whether the traffic's map helps to place held-out surveyed scans. If not, nothing is taken from it."""
    outdated: bool = False
    """Whether the traffic differs so much from the survey that its map is used for every transmitter."""

    @property
    def stale(self) -> frozenset[str]:
        """The transmitters whose surveyed readings, if there are any, are not used."""
        return self.named("ignored", "learned")

    def named(self, *states: str) -> frozenset[str]:
        """The transmitters whose changes are in these states."""
        return frozenset(change.transmitter for change in self.changes if change.state in states)

    def to_bytes(self) -> bytes:
        traffic, stream = self.traffic, io.BytesIO()
        header = {
            "version": _VERSION,
            "changes": [asdict(change) for change in self.changes],
            "checked": self.checked,
            "outdated": self.outdated,
            "transmitters": traffic.transmitters,
            "rooms": traffic.spots.rooms.tolist(),
            "spacing_m": traffic.spots.spacing_m,
        }
        text = header_array(header)
        np.savez_compressed(stream, header=text, xy=traffic.spots.xy, scans=traffic.scans, sums=traffic.sums)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            with opened(io.BytesIO(data), _MOST_BYTES) as (header, archive):
                if header["version"] != _VERSION:
                    raise ValueError("a newer Hearabouts wrote it")
                xy, scans, sums = (archive[name] for name in ("xy", "scans", "sums"))
            names, rooms = tuple(map(str, header["transmitters"])), np.array(header["rooms"], dtype=object)
            size = len(rooms)
            shaped = (xy.shape, scans.shape, sums.shape) == ((size, 2), (size,), (3, size, len(names)))
            if not (shaped and np.isfinite(sums).all()):
                raise ValueError("its parts do not agree")
            changes = tuple(
                Change(**fields | {name: fields[name] and Place(**fields[name]) for name in ("was", "now")})
                for fields in header["changes"]
            )
            return cls(
                Traffic(Spots(xy, rooms, float(header["spacing_m"])), names, scans, sums),
                changes,
                bool(header["checked"]),
                bool(header["outdated"]),
            )
        except (OSError, *DAMAGE) as error:
            raise HearaboutsError(
                f"cannot read what a floor learned from unlabelled scans: {error}"
            ) from None
