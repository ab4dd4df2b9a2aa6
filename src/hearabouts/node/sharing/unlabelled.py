"""Unlabelled scans on their way to the node that owns their floor, for it to learn from."""

import hmac
import secrets
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from hearabouts.locator.adaptation.jury import PSEUDONYM
from hearabouts.node.learning.learner import Learner
from hearabouts.node.mesh.member import Mesh
from hearabouts.node.mesh.record import Message
from hearabouts.node.sharing.locating import Outcome
from hearabouts.scans import Scan

__all__ = ["UnlabelledScans"]

_TEACH, _PATIENCE_S = "scans/teach", 2.0
_SURE = 0.8  # the chance of the floor, among all the site's
_PSEUDONYM_S = 3600.0
_WAITING, _BATCHES_KEPT = 2000, 256


class _Batch(Message):
    id: str
    scans: list[dict[str, Any]]


class UnlabelledScans:
    """Nothing here is stored, and what cannot be delivered at once is dropped."""

    def __init__(self, mesh: Mesh, learner: Learner) -> None:
        self._mesh, self._learner, self._secret = mesh, learner, secrets.token_bytes(32)
        self._waiting: deque[tuple[str, dict[str, Any]]] = deque(maxlen=_WAITING)
        self._taken: deque[str] = deque(maxlen=_BATCHES_KEPT)
        mesh.serve(_TEACH, self._take)

    def teach(self, outcome: Outcome, scans: Sequence[Scan]) -> None:
        """``scans`` is the one of ``outcome``. A node learns only from scans that its floor won."""
        part, node = outcome.verdict.part, outcome.node
        if not (part and node and outcome.verdict.floors[part.key] >= _SURE):
            return
        if node == self._mesh.id == outcome.topology.parts[part].node:
            self._learner.observe(scans)
        elif node == outcome.topology.parts[part].node:
            rssi = outcome.readings.mapping(outcome.row)
            for scan in scans:
                known = {"rssi": rssi, "partial": scan.partial, "info": scan.info}
                self._waiting.append((node, known | {"device": self._pseudonym(scan.device)}))

    def send(self) -> None:
        by_node: dict[str, list[dict[str, Any]]] = {}
        for _ in range(len(self._waiting)):
            node, scan = self._waiting.popleft()
            by_node.setdefault(node, []).append(scan)
        batches = {
            node: _Batch(id=secrets.token_hex(8), scans=each).encode() for node, each in by_node.items()
        }
        self._mesh.ask_each(batches, _TEACH, _PATIENCE_S)

    def _pseudonym(self, device: str) -> str:
        """Learning needs runs of one device's scans, and to tell devices apart, but not whose they are."""
        series = hmac.digest(self._secret, str(time.monotonic() // _PSEUDONYM_S).encode(), "sha256")
        within = hmac.digest(series[4:], device.encode(), "sha256")
        return f"{PSEUDONYM}{series[:4].hex()}.{within[:8].hex()}"

    def _take(self, payload: bytes) -> bytes:
        if (batch := _Batch.model_validate_json(payload)).id not in self._taken:
            self._taken.append(batch.id)
            self._learner.observe([Scan.from_dict(scan | {"time": time.time()}) for scan in batch.scans])
        return b""
