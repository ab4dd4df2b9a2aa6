"""Devices: their tokens, where they are, and where they were."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from hearabouts.node.access import Caller
from hearabouts.node.http import shapes
from hearabouts.node.http.guard import TheCaller, TheNode, needs
from hearabouts.node.http.shapes import Name
from hearabouts.node.http.watching import changes
from hearabouts.node.service import Node
from hearabouts.node.storage.records import place_of

__all__ = ["router"]

router = APIRouter(prefix="/api", tags=["devices"])

_CHECKS_PER_PING = 30


@router.get("/devices", response_model=list[shapes.Device])
def list_devices(node: TheNode, caller: TheCaller) -> Any:
    """Where each device is: the token's own or, with `read-all`, all of them."""
    return node.positions(caller)


@router.get("/device", response_model=shapes.DeviceDetail)
def get_device(node: TheNode, caller: TheCaller, device: Name = "") -> Any:
    """One device, with its latest readings. The token's own by default; another needs `read-all`."""
    return node.position(caller, device or caller.device, fetch=True)


@router.delete("/device", dependencies=needs(), status_code=204)
def delete_device(node: TheNode, device: Name) -> None:
    """Remove a device's tokens, history and surveys. Its labelled scans stay. Admin."""
    node.remove_device(device)


@router.get("/history", response_model=list[shapes.PastFix])
def get_history(
    node: TheNode,
    caller: TheCaller,
    device: Name = "",
    since: Annotated[float, Query(ge=0, le=1e11)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> Any:
    """A device's past fixes, oldest first, if history is on. Another device's need `read-all`."""
    node.check_sight(caller, device or caller.device)
    return node.history.read(device or caller.device, since, limit)


@router.delete("/history", dependencies=needs())
def delete_history(node: TheNode, device: Name) -> shapes.Deleted:
    """Erase a device's past fixes. Admin."""
    return shapes.Deleted(deleted=node.history.erase(device))


@router.get(
    "/stream", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}}
)
async def stream(
    node: TheNode,
    caller: TheCaller,
    seconds: Annotated[float | None, Query(ge=0, le=1e6, description="End the stream after so long.")] = None,
) -> StreamingResponse:
    """Server-sent events, each a Device: first all that the token may see, then every change."""
    return StreamingResponse(_events(node, caller, seconds), media_type="text/event-stream")


async def _events(node: Node, caller: Caller, seconds: float | None) -> AsyncIterator[str]:
    loop = asyncio.get_running_loop()
    deadline, idle = loop.time() + (1e9 if seconds is None else seconds), 0
    async with aclosing(changes(node, caller)) as batches:
        async for events in batches:
            idle += 1
            if events or idle >= _CHECKS_PER_PING:
                yield "".join(f"data: {json.dumps(event)}\n\n" for event in events) or ":\n\n"
                idle = 0
            if loop.time() >= deadline:
                return


@router.get("/tokens", dependencies=needs(), response_model=list[shapes.Token])
def list_tokens(node: TheNode) -> Any:
    """Every token's id, device and grants. Admin."""
    return [vars(caller) for caller in node.tokens.listed()]


@router.post("/tokens", dependencies=needs(), status_code=201, response_model=shapes.NewToken)
def issue_token(node: TheNode, wanted: shapes.TokenRequest) -> Any:
    """Make a token, which enrols its device. It is shown only this once. Admin."""
    place = place_of(wanted.place.model_dump()) if wanted.place else None
    token, caller = node.tokens.issue(wanted.device, wanted.grants, place, heard_as=wanted.heard_as)
    return vars(caller) | {"token": token}


@router.delete("/tokens/{token_id}", dependencies=needs(), status_code=204)
def revoke_token(node: TheNode, token_id: Name) -> None:
    """Revoke a token. Admin."""
    node.tokens.revoke(token_id)
