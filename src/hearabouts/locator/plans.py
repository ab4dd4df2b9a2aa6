"""Which plan belongs to which floor."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hearabouts.errors import HearaboutsError
from hearabouts.scans import FloorKey, floor_names, floor_path

if TYPE_CHECKING:
    from hearabouts.plan import Plan

    Plans = Plan | Sequence[Plan] | Mapping[FloorKey, Plan] | Mapping[str, Plan]
    """Plans that state their ``level``, or plans by (building, floor), ``building/floor`` or ``floor``."""

__all__ = ["assign_plans", "stored_plans"]


def assign_plans(plans: "Plans", floors: Sequence[FloorKey]) -> dict[FloorKey, "Plan"]:
    """A plan that names no floor fits a site of one floor. A plan that could be for several is refused."""
    if isinstance(plans, Mapping):
        named: list[tuple[Any, Plan]] = list(plans.items())
    else:
        listed = plans if isinstance(plans, Sequence) else [plans]
        named = [(floor_path((plan.building, plan.level)), plan) for plan in listed]
        # A survey need not cover every floor of a venue's file, but it must cover one.
        known = {name for key in floors for name in floor_names(key)}
        if any(plan.one_of_several and name in known for name, plan in named):
            named = [(name, plan) for name, plan in named if name in known or not plan.one_of_several]
        elif offered := [name for name, plan in named if plan.one_of_several]:
            raise HearaboutsError(
                f"no scans are on the plans' floors, {', '.join(offered):.200}; "
                "if the scans name no floor, choose one with --plan FLOOR=FILE"
            )
    assigned = {}
    for name, plan in named:
        key = name if isinstance(name, tuple) else _floor_named(str(name), floors)
        if key in assigned:
            raise HearaboutsError(f"two plans are for the floor {floor_path(key)!r}")
        assigned[key] = plan
    return assigned


def _floor_named(name: str, floors: Sequence[FloorKey]) -> FloorKey:
    found = [key for key in floors if name in ("", *floor_names(key)) or floors == [("", "")]]
    if len(found) != 1:
        which = f"is for the floor {name!r}" if name else "names no floor"
        names = ", ".join(floor_path(key) or "(unnamed)" for key in floors)
        raise HearaboutsError(
            f"a plan {which}, and the scans' floors are {names}; "
            "name one with --plan FLOOR=FILE or, in Python, plan={FLOOR: plan}"
        )
    return found[0]


def stored_plans(entries: Sequence[Any]) -> dict[FloorKey, "Plan"]:
    """From a model file's header. The geometry library is loaded only if there is a plan."""
    if not entries:
        return {}
    from hearabouts.plan import Plan

    return {(building, floor): Plan.from_geojson(document) for (building, floor), document in entries}
