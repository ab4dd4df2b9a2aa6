"""What FIND3's scanners call: fingerprints in, and the websocket that gives the Android app its feedback."""

import asyncio
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, WebSocket, WebSocketDisconnect
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse

from hearabouts.errors import HearaboutsError
from hearabouts.formats.find3 import Fingerprint, folded
from hearabouts.node.access import Caller, check_name
from hearabouts.node.errors import NotFound, Unauthenticated
from hearabouts.node.find3.adapter import LESSON_S, Adapter
from hearabouts.node.find3.messages import analysis, guesses
from hearabouts.node.http.guard import BARE_DATA, BASE, TheCaller, TheNode
from hearabouts.node.http.shortcut import in_thread
from hearabouts.node.http.watching import changes
from hearabouts.node.intake import Receipt
from hearabouts.node.storage.records import admitted, parsed

__all__ = ["adapter", "direct", "done", "router"]

router = APIRouter()
direct = APIRouter()  # for `ShortCut`


def adapter(request: HTTPConnection) -> Adapter:
    found: Adapter = request.app.state.find3
    return found


def done(message: str, **more: Any) -> JSONResponse:
    return JSONResponse({"message": message, "success": True, **more})


async def _take(request: Request, *, learn: bool = True) -> tuple[Fingerprint, Receipt]:
    body, past = await request.body(), request.query_params.get("justsave") == "1"

    def take() -> tuple[Fingerprint, Receipt]:
        sent = Fingerprint.parse(parsed(body))
        sent = sent if learn else replace(sent, location="")
        return sent, adapter(request).take(request.scope["caller"], sent, body, past=past)

    return await in_thread(take)


@direct.post(f"{BASE}/data")
@direct.post(f"{BASE}/learn")
async def data(request: Request) -> JSONResponse:
    return done((await _take(request))[1].warning or "inserted data")


@direct.post(f"{BASE}/track")
async def track(request: Request) -> JSONResponse:
    return done((await _take(request, learn=False))[1].warning or "inserted data")


@router.post(BARE_DATA)
async def data_with_token_as_family(request: Request, node: TheNode) -> JSONResponse:
    try:
        token = Fingerprint.parse(parsed(await request.body())).family
        request.scope["caller"] = node.admit(token)
    except Unauthenticated:
        raise Unauthenticated(
            f"end the server's address with {BASE}, or give a valid token as the family"
        ) from None
    return await data(request)


@router.post(f"{BASE}/classify")
async def classify(request: Request, node: TheNode, caller: TheCaller) -> JSONResponse:
    """The answer is for this scan alone, whatever the device's track says."""
    caller.need("locate")
    sent, _ = await _take(request)
    fix = await request.app.state.batcher.locate(admitted(sent.to_record(), node.settings))
    return done("classified data", analysis=analysis(guesses(fix.to_dict())))


@router.post(f"{BASE}/passive")
async def passive(request: Request, caller: TheCaller) -> JSONResponse:
    body = await request.body()
    kept = await in_thread(
        lambda: adapter(request).hear(caller, Fingerprint.parse(parsed(body, strangers=True)))
    )
    return done(f"inserted {kept} fingerprints of enrolled devices")


@router.post(f"{BASE}/api/v1/settings/passive")
async def passive_settings(request: Request, caller: TheCaller) -> JSONResponse:
    caller.need("label", "receiver")
    if not isinstance(given := parsed(await request.body()), Mapping):
        raise HearaboutsError(
            'send an object such as {"device": "wifi-02:00:00:00:00:09", "location": "hall"}'
        )
    name, room = (folded(key, given.get(key)) for key in ("device", "location"))
    if not name:
        return done("nothing was changed: each report gives a fix at once, so there is no window to set")
    device = adapter(request).teach(caller, name, room)
    return done(
        f"learning {room} with {device} for {LESSON_S // 60} minutes" if room else f"tracking {device}"
    )


@router.websocket(f"{BASE}/ws")
async def pushes(socket: WebSocket, node: TheNode, caller: TheCaller) -> None:
    """A device's token follows that device, whatever name was typed into the app."""
    caller.need("locate", "read-all")
    family, name = (folded(key, socket.query_params.get(key)) for key in ("family", "device"))
    check_name("family", family)
    if not name:
        raise HearaboutsError("add ?family=NAME&device=NAME, or device=all")
    device = (
        None if name == "all" else (caller.may("read-all") and adapter(socket).named(name)) or caller.device
    )
    if device is not None:
        node.check_sight(caller, device or name)
    await socket.accept()
    reading = asyncio.create_task(_read_until_closed(socket))
    try:
        with suppress(WebSocketDisconnect):
            await _push(socket, caller, family, device, reading)
    finally:
        reading.cancel()


async def _read_until_closed(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass  # the app says "Hello"


async def _push(
    socket: WebSocket, caller: Caller, family: str, device: str | None, reading: asyncio.Task[None]
) -> None:
    """Nothing but push messages is sent: any other JSON would crash the app."""
    async with aclosing(changes(socket.scope["node"], caller)) as batches:
        async for states in batches:
            for name in (state["device"] for state in states if device in (None, state["device"])):
                with suppress(NotFound):  # it was removed a moment ago
                    if not reading.done() and (message := adapter(socket).message(caller, name, family)):
                        await socket.send_json(message)
            if reading.done():
                return
    if not reading.done():
        await socket.close(1001)
