"""The floors and rooms in the ESPresense companion's ``config.yaml``."""

from typing import Any

import shapely

from hearabouts.errors import HearaboutsError, naming
from hearabouts.plan import Anchor, Feature, Plan, geojson, limits
from hearabouts.plan.values import entries, fields, number, text

__all__ = ["read_companion"]

_NULLS = ("", "~", "null")


def read_companion(config: object) -> list[Plan]:
    """The companion draws no doors, so a room's edge is not a wall."""
    top = _given(config, "the configuration")
    anchor = _anchor(_given(top.get("gps", {}), "gps"))
    floors = entries(top.get("floors", []), "floors")
    limits.FLOORS.check(len(floors))
    plans, vertices = [], 0
    for index, entry in enumerate(floors, 1):
        floor = _given(entry, f"floor {index}")
        name = text(floor.get("id", floor.get("name", index)), f"the id of floor {index}")
        with naming(f"floor {name:.40}"):
            features = _features(floor)
            # Across floors, because YAML's aliases can repeat a large one at no cost.
            vertices += shapely.count_coordinates([each.shape for each in features])
            limits.VERTICES.check(vertices)
            plans.append(Plan(features, name, anchor=anchor, one_of_several=len(floors) > 1))
    return plans


def _given(value: object, what: str) -> dict[str, Any]:
    return {key: member for key, member in fields(value, what).items() if member not in _NULLS}


def _anchor(gps: dict[str, Any]) -> Anchor | None:
    if not gps.keys() & {"latitude", "longitude"}:
        return None
    latitude, longitude = (number(gps.get(key), f"the {key} in gps") for key in ("latitude", "longitude"))
    clockwise = number(gps.get("rotation", 0), "the rotation in gps")
    return Anchor(latitude, longitude, 0 - clockwise)


def _features(floor: dict[str, Any]) -> tuple[Feature, ...]:
    """The floor is the box around the bounds and the rooms, since people leave hallways undrawn."""
    drawn: dict[str, Any] = {}
    for index, entry in enumerate(entries(floor.get("rooms", []), "rooms"), 1):
        room = _given(entry, f"room {index}")
        if "points" in room:
            name = room.get("name", room.get("id", f"room {index}"))
            drawn[f"room {index}"] = {
                "kind": "room",
                "name": name,
                "type": "Polygon",
                "coordinates": [room["points"]],
            }
    if "bounds" in floor:
        drawn["bounds"] = {"kind": "wall", "type": "LineString", "coordinates": floor["bounds"]}
    if not drawn:
        raise HearaboutsError("it has neither bounds nor a room with points")
    features = geojson.parse({"units": "m", "features": list(drawn.values())}, list(drawn)).features
    if not (box := shapely.GeometryCollection([each.shape for each in features]).envelope).area:
        raise HearaboutsError("its bounds enclose nothing")
    return Feature("walkable", box), *(each for each in features if each.kind == "room")
