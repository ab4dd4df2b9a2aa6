"""The site's nodes, and the relay by which any node serves the routes of another node's floor."""

import asyncio
import json
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hearabouts.node.access import Caller
from hearabouts.node.errors import Conflict, Unavailable
from hearabouts.node.http import shapes
from hearabouts.node.http.guard import TheNode, needs
from hearabouts.node.service import Node
from hearabouts.scans import FloorKey, floor_label

if TYPE_CHECKING:
    from hearabouts.node.sharing.joined import Joined

__all__ = ["Relay", "answer_relayed", "router"]

router = APIRouter(prefix="/api", tags=["node"])

_OF_A_FLOOR = {
    *(("GET", name) for name in ("rooms", "points", "transmitters", "maps/signal", "maps/error")),
    *(("GET", name) for name in ("picture", "changes")),
    *((method, name) for method in ("GET", "PUT") for name in ("plan", "layout")),
}
_IF_NAMED = {
    *(("DELETE", name) for name in ("floors", "plan", "changes")),
    *(("GET", name) for name in ("scans", "geojson/coverage")),
}


@router.get("/nodes", dependencies=needs("read-all"), response_model=list[shapes.Member])
def list_nodes(node: TheNode) -> Any:
    """Each node of the site, with its floors and health. Empty on a node in no site. Grant: `read-all`."""
    return joined.nodes() if (joined := node.joined) else []


class Relay:
    """Sends on a request about a floor that only other nodes hold. What it raises is answered by `Guard`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = scope.get("method"), scope.get("path", "").removeprefix("/api/")
        if (route in _OF_A_FLOOR or route in _IF_NAMED) and "caller" in scope and scope["node"].joined:
            request = Request(scope, receive)
            named = route in _OF_A_FLOOR or "floor" in request.query_params
            if named and (response := await _relayed(request, scope["node"], scope["node"].joined)):
                return await response(scope, receive, send)
        return await self._app(scope, receive, send)


async def _relayed(request: Request, node: Node, joined: "Joined") -> Response | None:
    query, scope, reading = request.query_params, request.scope, request.method == "GET"
    key = query.get("building", "").strip(), query.get("floor", "").strip()
    if not joined.holders(key):
        return None
    scope["caller"].need(*(["read-all"] if reading else []))
    if not reading and len(joined.topology.assignments.get(key, ())) > 1:
        raise Conflict(
            f"{floor_label(key)} is split into zones; first `hearabouts mesh assign` it to one node"
        )
    if node.site.holds(key):
        return None
    head = [request.method, scope["path"], scope["query_string"].decode("latin-1"), scope["caller"].grants]
    message = _packed([*head, request.headers.get("content-type", "")], await request.body())
    try:
        answer = await run_in_threadpool(joined.relay, key, message, writing=not reading)
    except Unavailable:
        if reading and (kept := _as_published(joined, key, scope["path"])):
            return JSONResponse(kept)
        raise
    (status, kind), body = _unpacked(answer)
    return Response(body, status, media_type=kind)


def _as_published(joined: "Joined", key: FloorKey, path: str) -> Any:
    """Every node keeps every plan, but not the picture under it."""
    layout = (joined.layout(key) or {"version": "", "plan": None}) | {"picture_bounds": None}
    return {"/api/layout": layout, "/api/plan": layout["plan"]}.get(path)


def answer_relayed(app: ASGIApp, node: Node, message: bytes) -> bytes:
    """Run another node's request through ``app``, with the grants that its caller had there."""
    (method, path, query, grants, kind), body = _unpacked(message)
    scope = {
        "type": "http",
        "method": method,
        "path": path,
        "query_string": query.encode("latin-1"),
        "headers": [(b"content-type", kind.encode("latin-1"))] if kind else [],
        "node": node,
        "caller": Caller("mesh", "", tuple(grants), None, 0),
    }
    sent: list[Message] = []

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(part: Message) -> None:
        sent.append(part)

    async def run() -> None:
        await app(scope, receive, send)

    asyncio.run(run())
    kind = dict(sent[0]["headers"]).get(b"content-type", b"").decode() or None
    return _packed([sent[0]["status"], kind], b"".join(part.get("body", b"") for part in sent))


def _packed(head: list[Any], body: bytes) -> bytes:
    return json.dumps(head).encode() + b"\n" + body


def _unpacked(message: bytes) -> tuple[list[Any], bytes]:
    head, _, body = message.partition(b"\n")
    return json.loads(head), body
