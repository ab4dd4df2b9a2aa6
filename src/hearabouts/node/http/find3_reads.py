"""What FIND3's dashboards and automations read. A node is one family, so a path's family is only echoed."""

import asyncio
import time
from collections import defaultdict
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from starlette.responses import JSONResponse, PlainTextResponse

from hearabouts.node.errors import NotFound, Unavailable
from hearabouts.node.find3.messages import UNKNOWN, analysis
from hearabouts.node.http.find3 import adapter, done
from hearabouts.node.http.guard import BASE, TheCaller, TheNode, needs
from hearabouts.node.http.shapes import Name

__all__ = ["router"]

router = APIRouter(prefix=BASE)

_CALIBRATE_S = 30


def _message(request: Request, caller: TheCaller, family: Name, device: Name) -> dict[str, Any]:
    find3 = adapter(request)
    if not (message := find3.message(caller, find3.visible(caller, device), family.lower())):
        raise NotFound(f"{device!r:.60} has sent no scan since the node started")
    return message


def _messages(request: Request, node: TheNode, caller: TheCaller, family: Name) -> list[dict[str, Any]]:
    devices = filter(caller.sees, node.tokens.devices())
    return [found for name in devices if (found := adapter(request).message(caller, name, family.lower()))]


OneDevice = Annotated[dict[str, Any], Depends(_message)]
EveryDevice = Annotated[list[dict[str, Any]], Depends(_messages)]


def _seen(request: Request, message: dict[str, Any]) -> tuple[float, int]:
    """When the device's scan arrived, and how many seconds ago. The echoed ``t`` is by its own clock."""
    state = request.scope["node"].position(request.scope["caller"], message["sensors"]["d"])
    return state["time"] or time.time(), int(state["age_s"] or 0)


@router.get("/ping")
async def ping() -> PlainTextResponse:
    return PlainTextResponse("pong")


@router.get("/test")
async def test() -> PlainTextResponse:
    return PlainTextResponse("ok")


@router.get("/now")
async def now() -> PlainTextResponse:
    return PlainTextResponse(str(round(time.time() * 1000)))


@router.get("/view/location/{family}/{device:path}")
def view(request: Request, message: OneDevice) -> PlainTextResponse:
    """The app shows a link to this, and never the guess itself."""
    room, probability = message["guesses"][0].values()
    where = "not known" if room == UNKNOWN else f"{room} ({probability:.0%})"
    text = f"{message['sensors']['d']}: {where}\nLast scan: {_seen(request, message)[1]} s ago\n"
    return PlainTextResponse(text, headers={"Refresh": "3"})


@router.get("/api/v1/location/{family}/{device:path}")
def location(message: OneDevice) -> JSONResponse:
    return done("got location", sensors=message["sensors"], analysis=analysis(message["guesses"]))


@router.get("/api/v1/location_basic/{family}/{device:path}")
def location_basic(request: Request, message: OneDevice) -> JSONResponse:
    room, probability = message["guesses"][0].values()
    gps, seen = message["sensors"]["gps"], _seen(request, message)[1]
    return done("ok", data={"loc": room, "gps": gps, "prob": probability, "seen": seen})


@router.get("/api/v1/locations/{family}")
def locations(messages: EveryDevice) -> JSONResponse:
    found = [
        {"device": each["sensors"]["d"], "sensors": each["sensors"], "prediction": each["guesses"][0]}
        for each in messages
    ]
    return done("got locations", locations=found)


@router.get("/api/v1/by_location/{family}")
def by_location(
    request: Request,
    messages: EveryDevice,
    history: float = 120,
    probability: float = 0,
    num_scanners: int = 0,
) -> JSONResponse:
    """The devices that are in each room now. With no trail, each was first seen in its latest scan."""
    rooms = defaultdict(list)
    for message in messages:
        (room, chance), (arrived, age_s) = message["guesses"][0].values(), _seen(request, message)
        scanners = sum(map(len, message["sensors"]["s"].values()))
        if room != UNKNOWN and age_s <= 60 * history and chance >= probability and scanners >= num_scanners:
            stamp = datetime.fromtimestamp(arrived, UTC).isoformat()
            rooms[room].append(
                {
                    "device": message["sensors"]["d"],
                    "timestamp": stamp,
                    "probability": chance,
                    "randomized": False,
                    "num_scanners": scanners,
                    "active_mins": 0,
                    "first_seen": stamp,
                }
            )
    found = [
        {"location": room, "total": len(there), "gps": {}, "devices": there} for room, there in rooms.items()
    ]
    return done("got locations", locations=found)


@router.get("/api/v1/devices/{family}")
def devices(node: TheNode, caller: TheCaller) -> JSONResponse:
    return done("got devices", devices=list(filter(caller.sees, node.tokens.devices())))


@router.get("/api/v1/calibrate/{family}")
async def calibrate(node: TheNode) -> JSONResponse:
    """The node learns by itself, so this only waits until it has."""
    for _ in range(10 * _CALIBRATE_S):
        if not node.learner.behind():
            return done("calibrated data")
        await asyncio.sleep(0.1)
    raise Unavailable("the node is still learning")


@router.get("/api/v1/efficacy/{family}", dependencies=needs("label", "read-all"))
def efficacy(request: Request) -> JSONResponse:
    return done("got stats", efficacy=adapter(request).efficacy())


@router.delete("/api/v1/location/{family}/{room:path}", dependencies=needs())
def delete_location(request: Request, room: Name) -> JSONResponse:
    adapter(request).forget(room)
    return done(f"deleted location '{room}'")
