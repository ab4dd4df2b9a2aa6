"""Every way of saying no over HTTP, in the node's own shape and in those of other protocols."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse

from hearabouts.errors import HearaboutsError
from hearabouts.node import errors
from hearabouts.node.settings import first_fault

__all__ = ["REFUSED", "Shape", "as_find3", "as_geolocate", "refusal"]

REFUSED = (HearaboutsError, HTTPException, RequestValidationError, ClientDisconnect)

Shape = Callable[[int, str], tuple[int, dict[str, Any]]]
"""From the node's status and message, a protocol's status and body. A request's is its scope's ``shape``."""

_STATUS: dict[type, int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.TooFast: 429,
    errors.Unavailable: 503,
    errors.NoRoom: 507,
}
_ADVICE = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
    507: {"Retry-After": "60"},
}
_GEOLOCATE = {
    401: (400, "usageLimits", "keyInvalid"),
    403: (400, "usageLimits", "keyInvalid"),
    404: (404, "geolocation", "notFound"),
    405: (405, "global", "badRequest"),
    429: (403, "usageLimits", "userRateLimitExceeded"),
    503: (503, "global", "serviceUnavailable"),
}

_log = logging.getLogger(__name__)


async def refusal(request: HTTPConnection, error: Exception) -> JSONResponse:
    """The reply for one of `REFUSED`."""
    status = next((_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS), 422)
    message = str(error)
    headers: Mapping[str, str] | None = _ADVICE.get(status)
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, ClientDisconnect):
        message = "the request was cut off"
    elif isinstance(error, RequestValidationError):
        message = first_fault(error)
        if "json" not in request.headers.get("content-type", "json"):
            message += "; send Content-Type: application/json"
    if status >= 500:
        _log.error("%s", message)
    shape: Shape = request.scope.get("shape", _as_node)
    status, body = shape(status, message.encode(errors="replace").decode())
    return JSONResponse(body, status, headers)


def _as_node(status: int, message: str) -> tuple[int, dict[str, Any]]:
    return status, {"detail": message}


def as_find3(status: int, message: str) -> tuple[int, dict[str, Any]]:
    """FIND3 itself fails with 200, which its ESP client takes for success."""
    return status, {"message": message, "success": False}


def as_geolocate(status: int, message: str) -> tuple[int, dict[str, Any]]:
    status, domain, reason = _GEOLOCATE.get(status, (400, "global", "parseError"))
    faults = [{"domain": domain, "reason": reason, "message": message}]
    return status, {"error": {"errors": faults, "code": status, "message": message}}
