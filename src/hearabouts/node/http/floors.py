"""Floors, their plans, and what has been learned of them.

A floor is named in the query, because its names may be empty or hold a slash.
"""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic_core import to_json

from hearabouts.formats import geojson
from hearabouts.node.errors import NotFound
from hearabouts.node.http import shapes
from hearabouts.node.http.guard import TheCaller, TheNode, needs
from hearabouts.node.http.shapes import Name, body_of
from hearabouts.node.learning import maps
from hearabouts.node.storage.records import parsed
from hearabouts.plan import Plan
from hearabouts.scans import FloorKey

__all__ = ["router"]

router = APIRouter(prefix="/api", tags=["floors"])
_READ = needs("read-all")


async def _key(building: Name = "", floor: Name = "") -> FloorKey:
    return building, floor


async def _named_key(floor: Name, building: Name = "") -> FloorKey:
    """The floor is required, so that a forgotten query cannot delete the default floor."""
    return building, floor


async def _some(building: Name | None = None, floor: Name | None = None) -> Callable[[FloorKey], bool]:
    return lambda key: building in (None, key[0]) and floor in (None, key[1])


Key = Annotated[FloorKey, Depends(_key)]
_Wanted = Annotated[Callable[[FloorKey], bool], Depends(_some)]


class GeoJSON(JSONResponse):
    media_type = "application/geo+json"


@router.get("/floors", dependencies=_READ, response_model=list[shapes.Floor])
def list_floors(node: TheNode) -> Any:
    """Every floor, with what the locator made of it. Grant: `read-all`."""
    return node.reach.floors()


@router.post("/floors", dependencies=needs(), status_code=204)
def add_floor(node: TheNode, name: shapes.FloorName) -> None:
    """Add an empty floor. A scan or a plan adds its own. Admin."""
    node.reach.add_floor((name.building, name.floor))


@router.delete("/floors", dependencies=needs(), status_code=204)
def delete_floor(node: TheNode, key: Annotated[FloorKey, Depends(_named_key)]) -> None:
    """Delete a floor with its plan, scans and surveys. Admin."""
    node.site.delete_floor(key)
    node.learner.wait()


@router.get("/plan", dependencies=_READ)
def get_plan(node: TheNode, key: Key) -> dict[str, Any]:
    """A floor's plan, as GeoJSON in metres. Grant: `read-all`."""
    if (plan := node.site.plan(key)) is None:
        raise NotFound("that floor has no plan")
    return plan.to_geojson()


@router.put("/plan", dependencies=needs(), status_code=204, openapi_extra=body_of({"type": "object"}))
async def put_plan(request: Request, node: TheNode, key: Key) -> None:
    """Set a floor's plan, rooms included, from GeoJSON. Admin."""
    body = await request.body()
    await run_in_threadpool(lambda: node.site.set_plan(key, Plan.from_geojson(parsed(body))))
    await run_in_threadpool(node.learner.wait)


@router.delete("/plan", dependencies=needs(), status_code=204)
def delete_plan(node: TheNode, key: Annotated[FloorKey, Depends(_named_key)]) -> None:
    """Take a floor's plan away, and keep its scans. Admin."""
    if node.site.plan(key):
        node.site.set_plan(key, None)
        node.learner.wait()


@router.get("/rooms", dependencies=_READ, response_model=list[shapes.Room])
def list_rooms(node: TheNode, key: Key) -> Any:
    """A floor's rooms, from its plan and its scans. Grant: `read-all`."""
    return maps.rooms(node.site, key)


@router.get("/points", dependencies=_READ, response_model=list[shapes.Point])
def list_points(node: TheNode, key: Key) -> Any:
    """A floor's surveyed places. Grant: `read-all`."""
    return node.site.points(key)


@router.get("/transmitters", dependencies=_READ, response_model=list[shapes.Transmitter])
def list_transmitters(node: TheNode, key: Key) -> Any:
    """What a floor's scans heard. Grant: `read-all`."""
    return maps.transmitters(node.site, key)


@router.get("/maps/signal", dependencies=_READ, response_model=shapes.SignalMap)
async def signal_map(node: TheNode, key: Key, transmitter: Name) -> Response:
    """A heat map of one transmitter. Grant: `read-all`."""
    # It is less work than a fix, and less than a thread or validating each cell would add.
    heat = maps.signal_map(node.learner.locator, key, transmitter)
    return Response(to_json(heat), media_type="application/json")


@router.get("/maps/error", dependencies=_READ, response_model=shapes.ErrorMap)
def error_map(node: TheNode, key: Key) -> Any:
    """A heat map of the error at held-out places. Grant: `read-all`."""
    return maps.error_map(node.learner.locator, key)


@router.get("/geojson/plans", dependencies=_READ, response_class=GeoJSON)
def export_plans(node: TheNode, wanted: _Wanted) -> GeoJSON:
    """The plans of all floors, or of those named. In degrees if all have anchors. Grant: `read-all`."""
    plans = node.reach.plans()
    return GeoJSON(geojson.plans_geojson({key: plans[key] for key in filter(wanted, plans)}))


@router.get("/geojson/coverage", dependencies=_READ, response_class=GeoJSON)
def export_coverage(node: TheNode, wanted: _Wanted, transmitter: Name | None = None) -> GeoJSON:
    """The surveyed places with their errors, or one transmitter's signal map. Grant: `read-all`."""
    locator = node.learner.locator
    floors = filter(wanted, locator.floors)
    return GeoJSON(geojson.coverage_geojson(locator, transmitter=transmitter, floors=floors))


@router.get("/geojson/fixes", response_class=GeoJSON)
def export_fixes(node: TheNode, caller: TheCaller, wanted: _Wanted) -> GeoJSON:
    """Where each device is: the token's own or, with `read-all`, all of them."""
    fixes = [
        {"device": each["device"], "time": each["time"], **each["fix"]} for each in node.positions(caller)
    ]
    here = [fix for fix in fixes if wanted((fix["building"], fix["floor"]))]
    return GeoJSON(geojson.fixes_geojson(here, node.reach.plans()))
