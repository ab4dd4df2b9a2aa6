"""What the page's plan editor needs: drafts that store nothing, and a layout that is saved whole."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from hearabouts.node.http.floors import Key
from hearabouts.node.http.guard import TheNode, needs
from hearabouts.node.http.shapes import UPLOAD
from hearabouts.node.storage.layouts import (
    Layout,
    LayoutChange,
    change_layout,
    drafted,
    picture_of,
    read_layout,
)
from hearabouts.node.storage.pictures import reencoded

__all__ = ["router"]

router = APIRouter(prefix="/api", tags=["floors"])


class WebP(Response):
    media_type = "image/webp"


@router.get("/layout", dependencies=needs("read-all"))
def get_layout(node: TheNode, key: Key) -> Layout:
    """A floor's plan, and where its picture lies. Grant: `read-all`."""
    return read_layout(node.site, key)


@router.put("/layout", dependencies=needs(), status_code=204)
def put_layout(node: TheNode, key: Key, change: LayoutChange) -> None:
    """Set a floor's plan and picture, and move its scans to suit them. All or nothing. Admin."""
    change_layout(node.site, key, change)
    node.learner.wait()


@router.get("/picture", dependencies=needs("read-all"), response_class=WebP)
def get_picture(node: TheNode, key: Key) -> WebP:
    """The picture under a floor's plan. Grant: `read-all`."""
    return WebP(picture_of(node.site, key))


@router.post("/drafts/picture", dependencies=needs(), response_class=WebP, openapi_extra=UPLOAD)
async def draft_picture(request: Request) -> WebP:
    """A picture as the node would store it. Admin."""
    return WebP(await run_in_threadpool(reencoded, await request.body()))


@router.post("/drafts/plan", dependencies=needs(), openapi_extra=UPLOAD)
async def draft_plan(
    request: Request,
    key: Key,
    scale: Annotated[float | None, Query(gt=0, le=100, description="A picture's metres per pixel.")] = None,
) -> dict[str, Any]:
    """The plan in a file, as GeoJSON in metres. Of several floors, the one named. Admin."""
    return await run_in_threadpool(drafted, await request.body(), key, scale)
