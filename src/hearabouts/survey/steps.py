"""What the surveyor did, step by step.

Steps hold positions and not cell numbers, so they stay true when the floor grows or its plan is redrawn.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hearabouts.errors import HearaboutsError
from hearabouts.plan.values import number
from hearabouts.scans import Scan

__all__ = ["Point", "Step", "point"]

Point = tuple[float, float]

_KINDS = ("record", "walk", "move", "skip", "block")


def point(xy: Any) -> Point:
    """A position from outside, checked."""
    if not isinstance(xy, list | tuple | np.ndarray) or np.shape(np.asarray(xy, dtype=object)) != (2,):
        raise HearaboutsError(f"a position must be x and y in metres, not {xy!r:.40}")
    x, y = number(xy[0], "x"), number(xy[1], "y")
    Scan({}, x=x, y=y)  # holds it to the range that a scan's position has
    return x, y


@dataclass(frozen=True)
class Step:
    """``xy`` is where the surveyor then stood or, for ``skip`` and ``block``, the stop passed over."""

    kind: str
    xy: Point
    seconds: float = 0.0
    ids: tuple[str, ...] = ()
    radius_m: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise HearaboutsError(f"there is no kind of step {self.kind!r:.40}")
        vars(self)["xy"] = point(self.xy)
        for name in ("seconds", "radius_m"):
            vars(self)[name] = number(getattr(self, name), name)
            if getattr(self, name) < 0:
                raise HearaboutsError(f"{name} must be zero or more, not {getattr(self, name):g}")

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(**{**data, "ids": tuple(map(str, data["ids"]))})

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "xy": list(self.xy), "ids": list(self.ids)}

    @property
    def moves(self) -> bool:
        return self.kind not in ("skip", "block")
