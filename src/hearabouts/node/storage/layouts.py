"""A floor's layout: its plan, the picture under it, and where its scans lie on them. They change together."""

import io
import json
import sqlite3
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hearabouts.errors import HearaboutsError
from hearabouts.formats.plans import choose_plan, read_plans
from hearabouts.formats.report import listed
from hearabouts.node.errors import Conflict, NotFound
from hearabouts.node.storage.pictures import from_base64
from hearabouts.node.storage.records import digest, parsed, place_of, rewrite
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.node.storage.site import Site
from hearabouts.plan import Plan
from hearabouts.scans import FloorKey, Scan, floor_names, floor_path

__all__ = ["Layout", "LayoutChange", "change_layout", "drafted", "picture_of", "read_layout"]

_Number = Annotated[float, Field(ge=-1e8, le=1e8)]
_Four = tuple[_Number, _Number, _Number, _Number]


class Layout(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: str = Field(
        "", description="Changes with the layout. A change that names an old one is refused."
    )
    plan: dict[str, Any] | None = Field(description="GeoJSON.")
    picture_bounds: _Four | None = Field(description="Left, bottom, right and top. Null for no picture.")


class LayoutChange(Layout):
    picture: str | None = Field(None, description="A new picture, in base64.")
    move_scans: _Four | None = Field(
        None, description="[a, b, dx, dy] takes each scan from (x, y) to (ax − by + dx, bx + ay + dy)."
    )

    @model_validator(mode="after")
    def _sound(self) -> Self:
        box, move = self.picture_bounds, self.move_scans
        if box and not (box[0] < box[2] and box[1] < box[3]):
            raise ValueError("picture_bounds enclose nothing")
        if move and abs(complex(*move[:2])) < 1e-3:
            raise ValueError("move_scans would put every scan in one place")
        return self


def read_layout(site: Site, key: FloorKey) -> Layout:
    plan = site.plan(key)
    sql = f"SELECT layout, bounds FROM floors LEFT JOIN pictures USING (building, floor) {ON_FLOOR}"
    number, bounds = site.database.query(sql, key)[0]
    drawn = plan.to_geojson() if plan else None
    version = digest(json.dumps([number, drawn]))  # the plan can also be set by itself
    return Layout(version=version, plan=drawn, picture_bounds=bounds and json.loads(bounds))


def drafted(content: bytes, key: FloorKey, scale: float | None) -> dict[str, Any]:
    """An uploaded file's plan for this floor, as GeoJSON in metres."""
    upload = io.BytesIO(content)
    upload.name = "the file"
    plans = read_plans(upload, scale=scale)
    if plan := choose_plan(plans, floor_names(key)[::-1]):
        return plan.to_geojson()
    names = listed([floor_path((each.building, each.level)) for each in plans])
    raise HearaboutsError(
        f"the file has the floors {names}, and this one is {floor_path(key)!r:.60}; "
        "import the file to add them all"
    )


def picture_of(site: Site, key: FloorKey) -> bytes:
    if not (rows := site.database.query(f"SELECT webp FROM pictures {ON_FLOOR}", key)):
        raise NotFound("that floor has no picture")
    return bytes(rows[0][0])


def change_layout(site: Site, key: FloorKey, change: LayoutChange) -> None:
    """All of it, or none. The version also keeps a request that is sent twice from moving scans twice."""
    plan = None if change.plan is None else Plan.from_geojson(change.plan)
    webp = None if change.picture is None else from_base64(change.picture)
    with site.database.writing() as writer:
        if change.version and change.version != read_layout(site, key).version:
            raise Conflict("the plan was changed elsewhere meanwhile; discard this draft to see it")
        if change.move_scans:
            _move(writer, key, complex(*change.move_scans[:2]), complex(*change.move_scans[2:]))
        site.set_plan(key, plan)
        writer.execute(f"UPDATE floors SET layout = random() {ON_FLOOR}", key)
        if change.picture_bounds is None:
            writer.execute(f"DELETE FROM pictures {ON_FLOOR}", key)
        else:
            site.set_picture(key, change.picture_bounds, webp or picture_of(site, key))


def _move(writer: sqlite3.Connection, key: FloorKey, factor: complex, shift: complex) -> None:
    """Move a floor's scans and monitors. Its surveys and its adaptation hold the old positions, and go."""

    def moved(place: dict[str, Any]) -> dict[str, Any]:
        at = factor * complex(place["x"], place["y"]) + shift
        return place | {"x": round(at.real, 6), "y": round(at.imag, 6)}

    if writer.execute(f"SELECT 1 FROM surveys {ON_FLOOR} AND ended IS NULL", key).fetchall():
        raise HearaboutsError("end this floor's survey before you move or rescale its scans")
    for table in ("surveys", "adaptations"):
        writer.execute(f"DELETE FROM {table} {ON_FLOOR}", key)
    for seq, body in writer.execute(
        f"SELECT seq, body FROM scans {ON_FLOOR} AND x IS NOT NULL", key
    ).fetchall():
        rewrite(writer, seq, Scan.from_dict(moved(parsed(body))))
    for name, text in writer.execute("SELECT id, place FROM tokens WHERE place IS NOT NULL").fetchall():
        place = json.loads(text)
        if (place["building"], place["floor"]) == key and place["x"] is not None:
            sql = "UPDATE tokens SET place = ? WHERE id = ?"
            writer.execute(sql, (json.dumps(place_of(moved(place))), name))
