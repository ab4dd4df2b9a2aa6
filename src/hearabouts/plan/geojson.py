"""From GeoJSON, as people and their tools write it, to features in metres."""

from collections.abc import Callable, Mapping, Sequence
from reprlib import repr as brief
from typing import Any, NamedTuple

import numpy as np
import shapely

from hearabouts.arrays import Floats, chunks
from hearabouts.errors import HearaboutsError, naming
from hearabouts.plan import limits
from hearabouts.plan.anchor import Anchor
from hearabouts.plan.features import DIMENSIONS, Feature
from hearabouts.plan.shapes import Shape, segments
from hearabouts.plan.values import entries, fields, number, text

__all__ = ["Parsed", "floors_of", "parse"]

_METRES_PER = {"cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048}
_METRES_PER |= dict.fromkeys(["m", "metre", "metres", "meter", "meters"], 1.0)
_TYPES = {"point": 0, "linestring": 1, "polygon": 2}
_ANCHOR_KEYS = {"lat": "latitude", "lon": "longitude", "lng": "longitude"}
_SMALLEST_M = 0.05  # no floor is smaller in metres, and none is larger in degrees
_TWIST = 0.02  # the share of an outline's area that may lie in loops where it crosses itself
_IF_METRES = 'if they are metres, add "units": "m" at the top level'


class Parsed(NamedTuple):
    """The first arguments of `Plan`."""

    features: tuple[Feature, ...]
    level: str
    building: str
    anchor: Anchor | None


class _Drawn(NamedTuple):
    place: str
    kind: str
    name: str
    dimension: int
    parts: list[list[Floats]]  # for each part its rings, or its one line or point


def parse(document: object, places: Sequence[str] = ()) -> Parsed:
    """``places`` are what errors call the features."""
    top = fields({"features": document} if isinstance(document, list) else document, "a plan")
    if isinstance(top.get("floors"), list) and len(top["floors"]) > 1:
        raise HearaboutsError("it holds several floors; import it, or read it with read_plans")
    given = top.get("features", [top] if top.keys() & {"geometry", "coordinates"} else None)
    if not isinstance(given, list | tuple):
        raise HearaboutsError('it is not GeoJSON: it has no list of "features"')
    limits.FEATURES.check(len(given))
    drawn, vertices = [], 0
    for index, entry in enumerate(given, 1):
        if each := _drawn(entry, places[index - 1] if places else f"feature {index}", alone=len(given) == 1):
            drawn.append(each)
            vertices += sum(len(path) for part in each.parts for path in part)
            limits.VERTICES.check(vertices)
    if not drawn:
        raise HearaboutsError("the plan has no features with a shape")

    paths = [path for each in drawn for part in each.parts for path in part]
    anchor = _anchor(top["anchor"]) if "anchor" in top else None
    to_metres, anchor = _frame(np.concatenate(paths), text(top.get("units", ""), "units").lower(), anchor)
    _check_crossings(segments([shapely.LineString(path) for path in paths if len(path) > 1]))
    features = []
    for each in drawn:
        with naming(each.place):
            features.append(Feature(each.kind, _shape(each, to_metres), each.name))
    building, level = _key(top, "level")
    return Parsed(tuple(features), level, building, anchor)


def floors_of(document: Any) -> list[Any]:
    """A document for each floor of one that lists its ``floors``, as an export of several does."""
    if not isinstance(document, dict) or not isinstance(floors := document.get("floors"), list):
        return [document]
    limits.FLOORS.check(len(floors))
    drawn: dict[tuple[str, ...], list[Any]] = {}
    for index, entry in enumerate(entries(document.get("features"), "features"), 1):
        with naming(f"feature {index}"):
            given = fields(fields(entry, "a feature").get("properties", {}), "properties")
            drawn.setdefault(_key(given, "floor"), []).append(entry)
    documents = [
        {"units": document.get("units"), **floor, "features": drawn.pop(_key(floor, "level"), [])}
        for floor in (fields(each, "a floor") for each in floors)
    ]
    for key in drawn:
        raise HearaboutsError(
            f'a feature has the building and floor {brief(key)}, which "floors" does not list'
        )
    return documents


def _key(given: Mapping[str, Any], floor: str) -> tuple[str, ...]:
    return tuple(text(given.get(name, ""), name) for name in ("building", floor))


def _drawn(entry: object, place: str, *, alone: bool) -> _Drawn | None:
    """One feature's coordinates, or None if it has no bearing on the floor."""
    with naming(place):
        feature = fields(entry, "a feature")
        properties = feature | fields(feature.get("properties") or {}, "properties")
        kind = text(properties.get("kind", "walkable" if alone else ""), "kind").lower()
        name = text(properties.get("name", ""), "name")
    place += f" ({brief(name or kind)})" if name or kind else ""
    with naming(place):
        geometry = fields(feature.get("geometry", feature), "geometry")
        form = text(geometry.get("type", ""), "type").lower()
        if form == "feature":  # with a null geometry, which GeoJSON allows
            return None
        dimension = _TYPES.get(form.removeprefix("multi"))
        if dimension is None:
            raise HearaboutsError(
                f"its geometry is {brief(form)}; use a Polygon, LineString or Point, or a Multi one"
            )
        if dimension == 0 and kind not in DIMENSIONS:  # a label, or a transmitter's marker
            return None
        coordinates = _listed(geometry.get("coordinates"))
        parts = map(_listed, coordinates) if form.startswith("multi") else [coordinates]
        paths = [[_path(path) for path in ([[part]], [part], part)[dimension]] for part in parts]
    return _Drawn(place, kind, name, dimension, paths)


def _listed(value: Any) -> Any:
    if not isinstance(value, list | tuple) or not value:
        raise HearaboutsError(
            f"its coordinates are missing or wrongly nested: expected a list, found {brief(value)}"
        )
    return value


def _path(positions: object) -> Floats:
    """(positions, 2). Heights are dropped."""
    limits.VERTICES.check(len(_listed(positions)))
    pairs = [_listed(position)[:2] for position in _listed(positions)]
    if short := [pair for pair in pairs if len(pair) < 2]:
        raise HearaboutsError(f"a position needs two numbers, not {brief(short[0])}")
    return np.array([[number(value, "a coordinate") for value in pair] for pair in pairs])


def _anchor(value: object) -> Anchor:
    keys = ("latitude", "longitude", "rotation")
    given: Mapping[str, Any] = (
        dict(zip(keys, value, strict=False)) if isinstance(value, list) else fields(value, "anchor")
    )
    given = {"rotation": 0} | {_ANCHOR_KEYS.get(key, key): member for key, member in given.items()}
    return Anchor(*(number(given.get(key), f"the anchor's {key}") for key in keys))


def _frame(xy: Floats, units: str, anchor: Anchor | None) -> tuple[Callable[[Floats], Floats], Anchor | None]:
    """How to turn the coordinates into metres, and the anchor that goes with the result."""
    if units in _METRES_PER:
        limits.check_reach(xy * _METRES_PER[units])
        if np.ptp(xy, axis=0).max() * _METRES_PER[units] < _SMALLEST_M:
            raise HearaboutsError(
                f'the plan is under {_SMALLEST_M} m across; if it is in degrees, remove "units"'
            )
        return lambda path: path * _METRES_PER[units], anchor
    if units not in ("", "degrees"):
        raise HearaboutsError(f'units must be "m", "cm", "mm", "ft" or "degrees", not {brief(units)}')
    if (np.abs(xy) > (180, 89.9)).any():
        raise HearaboutsError(
            f"the coordinates are too large for longitude and latitude, in that order; {_IF_METRES}"
        )
    # Rounding down keeps the origin, and so every scan's place, through most edits to the plan.
    longitude, latitude = (np.floor(xy.min(axis=0) * 1000) / 1000).tolist()
    anchor = anchor or Anchor(latitude, longitude)
    if (reach := np.abs(anchor.to_metres(xy)).max()) > limits.EXTENT.most:
        raise HearaboutsError(
            f"as longitude and latitude, the coordinates reach {reach / 1000:,.0f} km from latitude "
            f"{anchor.latitude:g}, longitude {anchor.longitude:g}; {_IF_METRES}"
        )
    return anchor.to_metres, anchor


def _check_crossings(ends: Floats) -> None:
    """Refuse a scribble before overlaying it, which takes time for every crossing."""
    lines = np.asarray(shapely.linestrings(ends))
    tree = shapely.STRtree(lines)
    points = ends[..., 0] + 1j * ends[..., 1]

    def straddles(line: Any, other: Any) -> Any:
        return ((other - line[:, :1]) * np.conj(np.diff(line))).imag.prod(axis=1) < 0

    crossings = 0
    for chunk in chunks(len(lines), 32):
        some, near = tree.query(lines[chunk])
        first, second = points[chunk][some], points[near]
        crossings += (straddles(first, second) & straddles(second, first)).sum() / 2
        limits.CROSSINGS.check(crossings)


def _shape(drawn: _Drawn, to_metres: Callable[[Floats], Floats]) -> Shape:
    parts = [[to_metres(path) for path in part] for part in drawn.parts]
    firsts = [part[0] for part in parts]
    closed = all(len(path) > 3 and (path[0] == path[-1]).all() for path in firsts)
    shapes: Any
    if drawn.dimension == 2 or (closed and DIMENSIONS.get(drawn.kind) == (2,)):
        shapes = [_polygon(rings) for rings in parts]
        shapes = shapes[0] if len(shapes) == 1 else shapely.MultiPolygon(list(shapely.get_parts(shapes)))
        return _repaired(shapes)
    if drawn.dimension == 0:
        return shapely.Point(firsts[0][0]) if len(firsts) == 1 else shapely.MultiPoint(np.concatenate(firsts))
    if min(map(len, firsts)) < 2:
        raise HearaboutsError("a line needs two positions")
    return shapely.LineString(firsts[0]) if len(firsts) == 1 else shapely.MultiLineString(firsts)


def _polygon(rings: list[Floats]) -> Shape:
    if min(map(len, rings)) < 3:
        raise HearaboutsError("a polygon's ring needs three corners")
    outline = shapely.Polygon(rings[0])
    # A loop that is drawn backwards counts against the signed area, but adds to the repaired one.
    if abs(_repaired(outline).area - outline.area) > _TWIST * outline.area:
        raise HearaboutsError("its outline crosses itself; list its corners in order around it")
    return _repaired(shapely.Polygon(rings[0], rings[1:]))


def _repaired(area: Shape) -> Shape:
    return area if area.is_valid else shapely.make_valid(area, method="structure", keep_collapsed=False)
