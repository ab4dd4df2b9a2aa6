"""The routes that are called for every scan skip FastAPI's routing, dependencies and thread pool.

Those would be a fifth of such a request's time.
"""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

__all__ = ["ShortCut", "in_thread"]

_Result = TypeVar("_Result")
_THREADS = ThreadPoolExecutor(40, "request")  # as many as FastAPI has


class ShortCut:
    """Calls the endpoints of ``routers`` directly. What they raise is answered by `Guard`.

    Each must have a fixed path, take only the request, check its own grant and return a `Response`.
    """

    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter]) -> None:
        routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
        self._app = app
        self._routes = {(method, route.path): route for route in routes for method in route.methods or ()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (route := self._routes.get((scope.get("method", ""), scope.get("path", "")))):
            return await self._app(scope, receive, send)
        scope["route"] = route
        response: Response = await route.endpoint(Request(scope, receive))
        return await response(scope, receive, send)


def in_thread(job: Callable[[], _Result]) -> asyncio.Future[_Result]:
    """For work that may wait for the disk or the network."""
    return asyncio.get_running_loop().run_in_executor(_THREADS, job)
