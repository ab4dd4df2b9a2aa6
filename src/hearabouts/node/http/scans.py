"""Scans in, fixes out.

These bodies are checked by `Scan`, as scans from any source are, so FastAPI is told their shape only for
the OpenAPI file.
"""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import TypeAdapter
from pydantic_core import to_json

from hearabouts.errors import HearaboutsError
from hearabouts.locator import Fix
from hearabouts.node.http import shapes
from hearabouts.node.http.guard import TheNode, needs
from hearabouts.node.http.shapes import SENT_AT, Metres, Name, body_of, sent_at
from hearabouts.node.http.shortcut import in_thread
from hearabouts.node.intake import Receipt
from hearabouts.node.service import Node
from hearabouts.node.storage.records import admitted, parsed
from hearabouts.node.storage.site import Selection

__all__ = ["direct", "router"]

router = APIRouter(tags=["scans"])
direct = APIRouter(tags=["scans"])  # for `ShortCut`

_SCAN = {"$ref": "#/components/schemas/Scan"}
_RECEIPT = TypeAdapter(Receipt)
_FORCE = {
    "name": "force",
    "in": "query",
    "description": "Give the best guess even if the status is unknown.",
    "schema": {"type": "boolean", "default": False},
}


@direct.post("/api/locate", response_model=Fix, openapi_extra=body_of(_SCAN) | {"parameters": [_FORCE]})
async def locate(request: Request) -> Response:
    """Locate one scan, and remember nothing of it. Grant: `locate`."""
    node: Node = request.scope["node"]
    request.scope["caller"].need("locate")
    scan = admitted(parsed(await request.body()), node.settings)
    if request.scope["query_string"] and request.query_params.get("force", "").lower() in ("true", "1"):
        fix = await in_thread(lambda: node.locate([scan], force=True)[0])
    else:
        fix = await request.app.state.batcher.locate(scan)
    return Response(to_json(fix.to_dict()), media_type="application/json")


@direct.post(
    "/api/scans", response_model=Receipt, openapi_extra=body_of({"type": "array", "items": _SCAN}) | SENT_AT
)
async def send_scans(request: Request) -> Response:
    """Deliver scans. Labelled ones are on disk before the reply. Grant: `locate` or `receiver`."""
    node: Node = request.scope["node"]
    caller, body, clock = request.scope["caller"], await request.body(), sent_at(request)
    receipt = await in_thread(lambda: node.intake.take(caller, parsed(body), clock))
    return Response(_RECEIPT.dump_json(receipt), media_type="application/json")


async def _selection(
    request: Request,
    id: Name | None = None,
    building: Name | None = None,
    floor: Name | None = None,
    room: Name | None = None,
    device: Name | None = None,
    x: Metres | None = None,
    y: Metres | None = None,
    placed: bool | None = None,
) -> Selection:
    which = Selection(id, building, floor, room, device, x, y, placed)
    paging = () if request.method == "DELETE" else ("after", "limit")
    if unknown := request.query_params.keys() - {*vars(which), *paging}:  # ignored, it would widen a deletion
        raise HearaboutsError(f"scans cannot be selected by {min(unknown)!r:.40}")
    return which


Selected = Annotated[Selection, Depends(_selection)]


@router.get(
    "/api/scans", dependencies=needs(), response_model=shapes.ScanPage, response_model_exclude_unset=True
)
def list_scans(
    node: TheNode,
    which: Selected,
    after: Annotated[int, Query(ge=0, le=10**15)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Any:
    """The stored scans that match every filter, a page at a time. Admin."""
    rows = node.site.scans(which, after, limit)
    return {"scans": [parsed(body) for _, body in rows], "after": rows[-1][0] if len(rows) == limit else None}


@router.delete("/api/scans", dependencies=needs())
def delete_scans(node: TheNode, which: Selected) -> shapes.Deleted:
    """Delete the scans that match every filter. At least one filter is needed. Admin."""
    deleted = node.reach.delete(which)
    node.learner.wait()
    return shapes.Deleted(deleted=deleted)
