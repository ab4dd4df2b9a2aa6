"""Which floor a survey is of."""

from hearabouts.arrays import Bools
from hearabouts.errors import HearaboutsError
from hearabouts.plan import Plan
from hearabouts.scans import FloorKey, Scans, floor_names, floor_path, label_text

__all__ = ["floor_key", "floors_named", "on_floor", "only_floor"]


def floors_named(scans: Scans, name: str | None) -> list[FloorKey]:
    """The scans' floors that ``name`` could mean: ``floor``, ``building/floor``, or ``None`` for any."""
    keys = list(scans.floors())
    return keys if name is None else [key for key in keys if label_text(name) in floor_names(key)]


def only_floor(keys: list[FloorKey]) -> FloorKey:
    if len(keys) > 1:
        names = ", ".join(map(floor_path, keys))
        raise HearaboutsError(f"a survey is of one floor at a time; name one of these floors: {names}")
    return keys[0]


def on_floor(scans: Scans, key: FloorKey) -> Scans:
    """Those of a floor's scans that have a position."""
    wanted: Bools = scans.positioned & (scans.building == key[0]) & (scans.floor == key[1])
    return scans[wanted]


def floor_key(plan: Plan | None, scans: Scans, building: str | None, floor: str | None) -> FloorKey:
    """The floor that was named, or else the plan's, or else the scans' only one."""
    if plan is not None:
        building = (plan.building or None) if building is None else building
        floor = (plan.level or None) if floor is None else floor
    keys = [key for key in floors_named(scans, floor) if building is None or key[0] == label_text(building)]
    return only_floor(keys) if keys else (label_text(building), label_text(floor))
