"""The routes, put together. ``python -m hearabouts.node.http`` prints their OpenAPI file."""

import asyncio
from collections.abc import Iterable
from functools import cache
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from prometheus_client import CONTENT_TYPE_LATEST

from hearabouts.node.find3.adapter import Adapter
from hearabouts.node.http import (
    changes,
    devices,
    find3,
    find3_reads,
    floors,
    geolocate,
    layouts,
    mesh,
    page,
    rooms,
    scans,
    shapes,
    surveys,
    transfer,
)
from hearabouts.node.http.batching import Batcher
from hearabouts.node.http.guard import OPEN_PATHS, Guard, TheNode, needs
from hearabouts.node.http.refusals import REFUSED, refusal
from hearabouts.node.http.shortcut import ShortCut
from hearabouts.node.metrics import Metrics
from hearabouts.node.service import Node

__all__ = ["make_app", "openapi"]

_API_VERSION = "1"
_REFUSALS: dict[int | str, dict[str, Any]] = {"default": {"model": shapes.Refusal, "description": "Refused"}}

_router = APIRouter(tags=["node"])


@_router.get("/healthz")
async def health() -> dict[str, str]:
    """Whether the process answers. No token."""
    return {"status": "ok"}


@_router.get("/api/status", response_model=shapes.Status)
def status(node: TheNode) -> Any:
    """Counts, problems and the node's clock. Any token."""
    return node.status()


@_router.get(
    "/metrics",
    dependencies=needs("read-all"),
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
def metrics(request: Request) -> Response:
    """For Prometheus. Grant: `read-all`."""
    return Response(request.app.state.metrics.text(), media_type=CONTENT_TYPE_LATEST)


@_router.get("/openapi.json")
def describe_api() -> dict[str, Any]:
    """This description. Any token."""
    return openapi()


_PARTS = (floors, layouts, rooms, devices, surveys, changes, transfer, mesh, page)
_ROUTERS = (scans.direct, scans.router, _router, *(part.router for part in _PARTS))


def _routed(routers: Iterable[APIRouter] = _ROUTERS) -> FastAPI:
    app = FastAPI(
        openapi_url=None, redirect_slashes=False, generate_unique_id_function=lambda route: route.name
    )
    for router in routers:
        app.include_router(router, responses=_REFUSALS)
    for kind in REFUSED:
        app.add_exception_handler(kind, refusal)
    return app


@cache
def openapi() -> dict[str, Any]:
    description = get_openapi(title="Hearabouts node", version=_API_VERSION, routes=_routed().routes)
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}]
    for path in OPEN_PATHS:
        description["paths"][path]["get"]["security"] = []
    return description


def make_app(node: Node) -> FastAPI:
    app = _routed()
    app.state.batcher, app.state.metrics = Batcher(node), Metrics(node)
    app.state.find3, app.state.importing = Adapter(node), asyncio.Lock()
    for router in (find3.direct, find3.router, find3_reads.router, geolocate.router):
        app.include_router(router)  # others' protocols, which the OpenAPI file leaves out
    page.mount_page(app)
    app.add_middleware(mesh.Relay)
    app.add_middleware(ShortCut, routers=(scans.direct, find3.direct))
    app.add_middleware(Guard, node=node, observe=app.state.metrics.observe)
    relayed = cache(lambda: _routed((scans.router, floors.router, layouts.router, changes.router)))
    node.on_relay = lambda request: mesh.answer_relayed(relayed(), node, request)
    return app
