"""Requests about a floor, passed whole to the node that holds it."""

import secrets
import threading
from collections.abc import Callable

from hearabouts.node.mesh.member import Mesh

__all__ = ["Relay"]

_READ, _WRITE, _PATIENCE_S = "relay/read", "relay/write", 30.0
_MARK_BYTES, _WRITES_KEPT = 16, 64


class Relay:
    """A write is carried out once, even if a broken link has it sent again."""

    def __init__(self, mesh: Mesh, answer: Callable[[bytes], bytes]) -> None:
        self._mesh, self._answer, self._lock = mesh, answer, threading.Lock()
        self._written: dict[bytes, bytes] = {}
        mesh.serve(_READ, answer)
        mesh.serve(_WRITE, self._write)

    def send(self, node: str, request: bytes, *, writing: bool) -> bytes | None:
        topic, mark = (_WRITE, secrets.token_bytes(_MARK_BYTES)) if writing else (_READ, b"")
        return self._mesh.ask([node], topic, mark + request, _PATIENCE_S).get(node)

    def _write(self, payload: bytes) -> bytes:
        with self._lock:
            if (mark := payload[:_MARK_BYTES]) not in self._written:
                self._written[mark] = self._answer(payload[_MARK_BYTES:])
                if len(self._written) > _WRITES_KEPT:
                    del self._written[next(iter(self._written))]
            return self._written[mark]
