"""What every request passes before any route sees it: its token, its rate and its size."""

import logging
import re
import time
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hearabouts.node import errors
from hearabouts.node.access import Caller
from hearabouts.node.http.refusals import REFUSED, as_find3, as_geolocate, refusal
from hearabouts.node.service import Node
from hearabouts.node.settings import Settings

__all__ = ["BARE_DATA", "BASE", "GEOLOCATE", "OPEN_PATHS", "Guard", "TheCaller", "TheNode", "bearer", "needs"]

OPEN_PATHS = ("/healthz",)
BASE = "/t/TOKEN"  # how routes see the base URL of a client that cannot send a header
BARE_DATA = "/data"  # for FIND3's ESP client, whose path is fixed; its token is in the body
GEOLOCATE = "/v1/geolocate"
_PAGE_FOLDERS = ("/web/", "/leaflet/")  # files that are the same on every node
_SIGN_IN = "/api/sign-in"  # checks its own credential
_WITHOUT_BASE = (BARE_DATA, "/passive", "/ws")  # what FIND3's clients call if given only the host
_BASE_URL = re.compile(r"/[tT]/([^/]*)/*(.*)", re.DOTALL)  # FIND3's app keeps a trailing slash
_BARE_DATA_BYTES = 65_536  # all that is read before a token is seen

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    b"x-content-type-options": b"nosniff",
    b"cache-control": b"no-store",
    b"content-security-policy": _POLICY,
    b"referrer-policy": b"no-referrer",
}

_log = logging.getLogger(__name__)


def bearer(scope: Scope) -> str:
    scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
    return str(token) if scheme.lower() == "bearer" else ""


class Guard:
    """Closed by default: a path that is not named above needs a token, even if no route has it."""

    def __init__(self, app: ASGIApp, node: Node, observe: Callable[[str, int, float], object]) -> None:
        self._app, self._node, self._observe = app, node, observe

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        start = time.perf_counter()

        async def answer(message: Message) -> None:
            if message["type"].endswith("http.response.start"):
                message["headers"] = [*(_HEADERS | dict(message["headers"])).items()]
                self._note(scope, message["status"], time.perf_counter() - start)
            await send(message)

        try:
            await self._app(scope, self._admit(scope, receive), answer)
        except REFUSED as error:
            await (await refusal(HTTPConnection(scope), error))(scope, receive, answer)

    def _admit(self, scope: Scope, receive: Receive) -> Receive:
        headers, scope["node"] = dict(scope["headers"]), self._node
        if (token := _take_token(scope)) is not None:
            scope["caller"] = self._node.admit(token)
        if scope["type"] == "websocket" and scope["path"] != f"{BASE}/ws":
            raise errors.NotFound(f"the only websocket is {BASE}/ws")
        limit, left = _body_limit(scope["path"], self._node.settings)
        too_large = f"the body is larger than {limit}, {left:,}"
        if int(headers.get(b"content-length", 0)) > left:
            raise errors.TooLarge(too_large)

        async def counted() -> Message:
            nonlocal left
            message = await receive()
            left -= len(message.get("body", b""))
            if left < 0:
                raise HTTPException(413, too_large)  # the one kind that FastAPI's body parser lets through
            return message

        return counted

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        """Only the route's pattern is recorded. The URL itself could hold a token."""
        route = getattr(scope.get("route"), "path", "-")
        self._observe(route, status, seconds)
        level = logging.INFO if status >= 400 and status != 429 else logging.DEBUG
        if _log.isEnabledFor(level):
            who = scope["caller"].id if "caller" in scope else "-"
            client = (scope.get("client") or "-")[0]
            method = scope.get("method", "GET")
            _log.log(level, "%s %s %d, token id %s from %s", method, route, status, who, client)


def _body_limit(path: str, settings: Settings) -> tuple[str, int]:
    """Its name, and its bytes."""
    if path == "/api/import":
        return "max_import_bytes", settings.max_import_bytes
    if path == BARE_DATA and settings.max_body_bytes > _BARE_DATA_BYTES:
        return f"the limit outside {BASE}", _BARE_DATA_BYTES
    return "max_body_bytes", settings.max_body_bytes


def _take_token(scope: Scope) -> str | None:
    """The request's token, or None if it needs none yet. This also chooses the shape of its refusals.

    A token in the URL is taken out of the scope, so that not even the server's own log can show it.
    """
    path, token = scope["path"], bearer(scope)
    if based := _BASE_URL.fullmatch(path):
        token, scope["path"] = based[1], f"{BASE}/{based[2]}"
        scope["raw_path"] = BASE.encode()
        scope["shape"] = as_geolocate if scope["path"] == BASE + GEOLOCATE else as_find3
    elif path == GEOLOCATE:
        token = HTTPConnection(scope).query_params.get("key", token)
        scope["query_string"], scope["shape"] = b"", as_geolocate
        if not token:
            raise errors.Unauthenticated("add ?key=TOKEN to the URL; `hearabouts token` makes one")
    elif path in _WITHOUT_BASE:
        scope["shape"] = as_find3
        if path == BARE_DATA:
            return None
        raise errors.Unauthenticated(f"end the server's address with {BASE}; `hearabouts token` makes one")
    elif path in (*OPEN_PATHS, "/", _SIGN_IN) or path.startswith(_PAGE_FOLDERS):
        return None
    return token


async def _node(request: HTTPConnection) -> Node:
    node: Node = request.scope["node"]
    return node


async def _caller(request: HTTPConnection) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


TheNode = Annotated[Node, Depends(_node)]
TheCaller = Annotated[Caller, Depends(_caller)]


def needs(*grants: str) -> list[Any]:
    """A route's dependencies, if it is for admins and for tokens with one of ``grants``."""

    async def check(request: HTTPConnection) -> None:
        request.scope["caller"].need(*grants)

    return [Depends(check)]
