"""What is remembered between two scans of a device: where it may be now, and never where it has been."""

from base64 import b64encode
from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from hearabouts.arrays import Floats
from hearabouts.errors import HearaboutsError
from hearabouts.locator.fix import Fix
from hearabouts.locator.tracking.latch import FIRM, HALF_FIRM, Latch, in_range
from hearabouts.scans import FloorKey

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from pydantic import TypeAdapter

__all__ = ["GAITS", "MOST_CELLS", "MOST_FLOORS", "Cloud", "Presence", "Track"]

MOST_FLOORS, MOST_CELLS = 3, 256
GAITS = 2  # resting and moving


@dataclass(frozen=True, slots=True)
class Cloud:
    """The likeliest cells of an area. They are named by place, not number, so that the model may change."""

    time: float
    packed: bytes  # float32 (cells, 2 + GAITS): x and y from the origin, and a probability for each gait
    origin: tuple[float, float] = (0.0, 0.0)
    rooms: tuple[str, ...] = ()  # of each cell, where the cells are whole rooms

    @property
    def table(self) -> Floats:
        return np.frombuffer(self.packed, dtype="<f4").reshape(-1, 2 + GAITS)

    def sound(self) -> bool:
        cells, spare = divmod(len(self.packed), 4 * (2 + GAITS))
        shaped = not spare and 0 < cells <= MOST_CELLS and len(self.rooms) in (0, cells)
        return (
            shaped and in_range(self.time, *self.origin, abs(self.table).max()) and _shares(self.table[:, 2:])
        )


@dataclass(frozen=True, slots=True)
class Presence:
    """The chance that the device is on a floor, and where it is if so.

    A floor that has both positions and room-only scans may have two, of which one is ``placed``.
    """

    floor: FloorKey
    placed: bool
    probability: float
    cloud: Cloud | None = None
    by_stairs: float = 1.0  # the chance of being near a connector; 1 where the plan has none
    stairs: str = ""  # the likeliest connector's name

    @property
    def name(self) -> str:
        return repr((*self.floor, self.placed))

    def sound(self) -> bool:
        return _shares([self.probability, self.by_stairs]) and (self.cloud is None or self.cloud.sound())


@dataclass(frozen=True, slots=True)
class Track:
    """One device's state. It is at most `MOST_FLOORS` clouds of `MOST_CELLS` cells, and names no device."""

    time: float  # of the last scan that fitted somewhere
    fix: Fix  # as of that scan
    presences: tuple[Presence, ...] = ()  # the fix's first
    floor: Latch = HALF_FIRM
    room: Latch = FIRM
    misses: int = 0  # scans since then

    __pydantic_config__: ClassVar = {"allow_inf_nan": False, "extra": "forbid", "val_json_bytes": "base64"}

    def within(self, floors: Container[FloorKey]) -> Self | None:
        """This track, or none if its floor has been deleted or renamed."""
        return self if self.presences[0].floor in floors else None

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON, from which `from_dict` makes an equal track."""
        data = asdict(self)
        for cloud in filter(None, (presence["cloud"] for presence in data["presences"])):
            cloud["packed"] = b64encode(cloud["packed"]).decode()
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        try:
            track: Self = _validator().validate_python(data)
        except ValueError as error:
            raise HearaboutsError(f"not a track: {error!s:.200}") from None
        if not track.sound():
            raise HearaboutsError("not a track: a count, a place or a probability is out of range")
        return track

    def sound(self) -> bool:
        """Whether a step can work on it, if it came from elsewhere."""
        return (
            0 < len(self.presences) <= MOST_FLOORS
            and self.fix.status == "ok"
            and (self.fix.x is None) == (self.fix.y is None)
            and in_range(self.time, self.fix.x, self.fix.y, self.fix.radius_m, self.fix.probability)
            and all(part.sound() for part in self.presences)
            and all(latch.sound() for latch in (self.floor, self.room))
        )


@cache
def _validator() -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # slow to import, and only a mesh needs it

    return TypeAdapter(Track)


def _shares(values: "ArrayLike") -> bool:
    return bool((abs(np.subtract(values, 0.5)) <= 0.501).all())
