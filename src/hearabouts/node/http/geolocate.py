"""The geolocation API of Google and Ichnaea, which geoclue, Firefox and microG call."""

import zlib
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, ValidationError
from starlette.responses import JSONResponse

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import NotFound, TooLarge
from hearabouts.node.http.guard import BASE, GEOLOCATE, TheNode, needs
from hearabouts.node.settings import Settings, first_fault
from hearabouts.node.storage.records import admitted, parsed
from hearabouts.scans import Scan
from hearabouts.scans.readings import STRONGEST_DBM

__all__ = ["TO_95_PERCENT", "router"]

router = APIRouter(dependencies=needs("locate"))

TO_95_PERCENT = 1.3  # from a radius for 9 in 10 to one for 19 in 20: ln 20 / ln 10, for an exponential tail
_FEWEST_NETWORKS = 2
_STALE_MS = 30_000  # a network heard this long before the latest is left from an earlier scan
_MOST_BYTES = 1_000_000  # unpacked


class _Network(BaseModel):
    macAddress: str | None = None
    signalStrength: float | None = None
    age: float | None = Field(None, ge=-1e15, le=1e15)
    ssid: str | None = None


class _Query(BaseModel):
    wifiAccessPoints: list[_Network] | None = None
    bluetoothBeacons: list[_Network] | None = None


@router.post(GEOLOCATE)
@router.post(BASE + GEOLOCATE)  # microG takes a base URL, and adds the path
async def geolocate(request: Request, node: TheNode) -> JSONResponse:
    body = await request.body()
    if request.headers.get("content-encoding", "").lower() == "gzip":
        body = _unpacked(body)
    if len(body) > _MOST_BYTES:
        raise TooLarge(f"the query is larger than {_MOST_BYTES:,} bytes")
    scan = _scan(parsed(body.strip() or b"{}"), node.settings)
    if len(scan.rssi) < _FEWEST_NETWORKS:
        raise NotFound(f"Not found: it takes {_FEWEST_NETWORKS} networks with a signalStrength")
    fix = await request.app.state.batcher.locate(scan)
    if fix.status != "ok":
        raise NotFound(f"Not found: {fix.reason}")
    if fix.x is None:
        raise NotFound("Not found: the room is not on a plan")
    if not (degrees := node.site.degrees(fix.to_dict())):
        raise NotFound("Not found: no plan of the building is pinned to the globe")
    location = dict(zip(("lat", "lng"), degrees, strict=True))
    return JSONResponse({"location": location, "accuracy": round(TO_95_PERCENT * fix.radius_m, 2)})


def _unpacked(body: bytes) -> bytes:
    """At most one byte past the limit."""
    try:
        return zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, _MOST_BYTES + 1)
    except zlib.error:
        raise HearaboutsError("the body is not gzip") from None


def _scan(given: Any, settings: Settings) -> Scan:
    if not isinstance(given, dict):
        raise HearaboutsError('send an object such as {"wifiAccessPoints": [...]}')
    try:
        query = _Query.model_validate(given)
    except ValidationError as error:
        raise HearaboutsError(first_fault(error)) from None
    rssi, info, partial = {}, {}, False
    for networks in (query.wifiAccessPoints or [], query.bluetoothBeacons or []):
        latest_ms = min((each.age for each in networks if each.age is not None), default=0)
        for each in networks:
            if each.age is not None and each.age - latest_ms > _STALE_MS:
                continue
            if each.macAddress and each.signalStrength and each.signalStrength < STRONGEST_DBM:
                rssi[each.macAddress], info[each.macAddress] = each.signalStrength, {"ssid": each.ssid}
            else:
                partial = True  # something was heard, but not what or how well
    return admitted({"rssi": rssi, "info": info, "partial": partial}, settings)
