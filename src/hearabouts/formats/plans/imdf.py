"""The Indoor Mapping Data Format (OGC 20-094): levels become floors, units rooms, and openings doors."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import shapely

from hearabouts.errors import HearaboutsError, naming
from hearabouts.formats.bundles import Bundle
from hearabouts.formats.plans.documents import from_json
from hearabouts.formats.sources import decoded
from hearabouts.plan import Anchor, Feature, Plan, geojson, limits
from hearabouts.plan.values import entries, fields, number, text

__all__ = ["is_imdf", "read_imdf"]

_FILE = re.compile(r"(manifest|building|level|unit|opening|anchor|occupant)s?\.(?:geo)?json", re.IGNORECASE)
# Categories of unit, up to their first full stop. Any other is a space with walls.
_SOLID = {"brick", "column", "concrete", "drywall", "glass", "opentobelow", "structure", "vegetation", "wood"}
_OPEN = {"escalator", "footbridge", "movingwalkway", "parking", "platform", "ramp", "road", "steps"}
_OPEN |= {"unenclosedarea", "walkway"}
_CONNECTORS = {"elevator", "escalator", "stairs"}


class _Item(NamedTuple):
    type: str
    id: str
    name: str
    properties: dict[str, Any]
    geometry: Any

    def __str__(self) -> str:
        return f"{self.type} {self.id:.40}"

    def get(self, key: str) -> str:
        return text(self.properties.get(key, ""), f"the {key} of {self}")


def is_imdf(bundle: Bundle) -> bool:
    return any((match := _FILE.fullmatch(path.name)) and match[1].lower() == "level" for path in bundle)


def read_imdf(bundle: Bundle) -> list[Plan]:
    """A plan for each floor, from the lowest up. The floors of a building share one anchor."""
    if not is_imdf(bundle):
        raise HearaboutsError("it is not IMDF, which has a file level.geojson")
    items = _items(bundle)
    units = {each.id: each.get("unit_id") for each in items["anchor"]}
    tenants = {units.get(each.get("anchor_id")): each.name for each in items["occupant"]}
    on_level = defaultdict(list)
    for each in items["unit"] + items["opening"]:
        on_level[each.get("level_id")].append(each._replace(name=each.name or tenants.get(each.id, "")))
    plans, buildings = [], _floors(items)
    several = sum(map(len, buildings.values())) > 1
    for building, floors in buildings.items():
        lowest = next(iter(floors.values()))  # whose corner stays where it is when a storey is added
        anchor = _parsed(lowest, None).anchor
        drawn = {}
        for name, levels in floors.items():
            with naming(f"level {name:.40}"):
                within = [each for level in levels for each in on_level.pop(level.id, [])]
                drawn[name] = _parsed(levels + within, anchor).features
        for name, features in _connected(drawn).items():
            with naming(f"level {name:.40}"):
                plans.append(Plan(features, name, building, anchor, several))
    for level, (stray, *_) in on_level.items():
        raise HearaboutsError(f"{stray} has the level_id {level!r:.40}, which no level has")
    return plans


def _items(bundle: Bundle) -> dict[str, list[_Item]]:
    documents, size = {}, 0
    for path, opener in bundle.items():
        if match := _FILE.fullmatch(path.name):
            with naming(path.name), opener() as stream:
                if match[1].lower() in documents:
                    raise HearaboutsError("there are two such files; give one venue at a time")
                content = stream.read(limits.BYTES.most + 1 - size)
                limits.BYTES.check(size := size + len(content))
                documents[match[1].lower()] = fields(from_json(decoded(content)), "its content")
    language = text(documents.pop("manifest", {}).get("language", "en"), "the manifest's language").lower()
    items = defaultdict(list)
    for kind, document in documents.items():
        for index, entry in enumerate(entries(document.get("features"), f"the {kind} file's features"), 1):
            with naming(f"{kind} {index}"):
                feature = fields(entry, "a feature")
                given = fields(feature.get("properties", {}), "properties")
                labels = given.get("short_name") or given.get("name") or given.get("alt_name") or ""
                key = text(feature.get("id", given.get("id", index)), "id")
                items[kind].append(_Item(kind, key, _label(labels, language), given, feature.get("geometry")))
    return items


def _label(labels: object, language: str) -> str:
    """A name in the venue's own language, or else in the first that it has."""
    if isinstance(labels, dict):
        names = fields(labels, "a name")
        labels = (
            names.get(language) or names.get(language.partition("-")[0]) or next(iter(names.values()), "")
        )
    return text(labels, "a name")


def _floors(items: dict[str, list[_Item]]) -> dict[str, dict[str, list[_Item]]]:
    """The levels by building and floor. A venue of one building leaves it unnamed, as its scans may."""
    names = {each.id: each.name or each.id for each in items["building"]}
    floors: dict[tuple[str, float], list[_Item]] = defaultdict(list)
    for level in items["level"]:
        ids = entries(level.properties.get("building_ids", []), f"the building_ids of {level}")
        key = text(ids[0], f"the building_ids of {level}") if ids else ""
        ordinal = number(level.properties.get("ordinal"), f"the ordinal of {level}")
        floors[names.get(key, key), ordinal].append(level)
    several = len({building for building, _ in floors} - {""}) > 1
    if not several:
        for building, ordinal in [key for key in floors if key[0]]:
            floors["", ordinal][:0] = floors.pop((building, ordinal))
    limits.FLOORS.check(len(floors))
    buildings: dict[str, dict[str, list[_Item]]] = defaultdict(dict)
    for (building, ordinal), levels in sorted(floors.items()):
        name = levels[0].name or f"{ordinal:g}"
        buildings[building][f"{name} ({ordinal:g})" if name in buildings[building] else name] = levels
    return buildings


def _parsed(items: list[_Item], anchor: Anchor | None) -> geojson.Parsed:
    # Some venues draw no openings, and walls would then seal every room.
    walled = any(each.type == "opening" for each in items)
    drawn = [(each, *role) for each in items if each.geometry for role in _roles(each, walled)]
    features = [{"kind": kind, "name": name, "geometry": each.geometry} for each, kind, name in drawn]
    document = {"anchor": anchor and vars(anchor), "features": features}
    return geojson.parse(document, [str(each) for each, *_ in drawn])


def _roles(item: _Item, walled: bool) -> Iterator[tuple[str, str]]:
    """The kind and name of each feature that an item gives."""
    category = item.get("category").lower().partition(".")[0]
    if item.type != "unit":
        yield "door" if item.type == "opening" else "walkable", ""
    elif category in _SOLID:
        yield "obstacle", ""
    else:
        if item.name:
            yield "room", item.name
        if category in _CONNECTORS:
            yield "connector", category
        if walled and category not in _OPEN:
            yield "wall", ""


def _connected(floors: dict[str, tuple[Feature, ...]]) -> dict[str, tuple[Feature, ...]]:
    """Number the connectors, so that those of a kind that lie above each other share a name."""
    shapes = defaultdict(list)
    for each in (each for features in floors.values() for each in features if each.kind == "connector"):
        shapes[each.name].append(each.shape.buffer(-0.05) or each.shape)  # two lifts side by side stay two
    shafts = {
        name: shapely.STRtree(shapely.get_parts(shapely.union_all(all_))) for name, all_ in shapes.items()
    }

    def numbered(each: Feature) -> Feature:
        if each.kind != "connector":
            return each
        return replace(each, name=f"{each.name} {shafts[each.name].nearest(each.shape) + 1}")

    return {name: tuple(map(numbered, features)) for name, features in floors.items()}
