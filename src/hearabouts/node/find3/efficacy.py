"""How well rooms are told apart, in the figures that FIND3 reports."""

import math
import threading
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hearabouts.arrays import Bools
from hearabouts.locator import Locator
from hearabouts.node.errors import NotFound, TooLarge
from hearabouts.node.service import Node
from hearabouts.node.storage.records import decode
from hearabouts.scans import Scans

__all__ = ["Efficacy"]

_TRAINING_SHARE = 0.7
_MOST_SCANS = 20_000  # this fits a second model, beside the node's own


class Efficacy:
    """Measured when it is asked for, and again only once the scans have changed."""

    def __init__(self, node: Node) -> None:
        self._node, self._lock = node, threading.Lock()
        self._last: tuple[list[int], dict[str, Any]] | None = None

    def __call__(self) -> dict[str, Any]:
        query = self._node.database.query
        with self._lock:
            revisions = [row[0] for row in query("SELECT revision FROM floors")]
            if not self._last or self._last[0] != revisions:
                rows = query(
                    "SELECT id, body FROM scans WHERE room != '' ORDER BY seq LIMIT ?", [_MOST_SCANS + 1]
                )
                if len(rows) > _MOST_SCANS:
                    raise TooLarge(f"over {_MOST_SCANS:,} scans name a room; use `hearabouts evaluate`")
                self._last = revisions, _measure(decode(rows))
            return self._last[1]


def _measure(scans: Scans) -> dict[str, Any]:
    """Each room's earlier scans are learned by name alone, and its later ones are located."""
    rooms = np.array([room.lower() for room in scans.room.tolist()], dtype=object)
    held_out = np.zeros(len(scans), dtype=bool)
    for room in set(rooms):
        rows = np.flatnonzero(rooms == room)
        held_out[rows[math.ceil(_TRAINING_SHARE * len(rows)) :]] = True
    if not held_out.any():
        raise NotFound("no room has enough scans to test; each needs 4")
    named = replace(scans, room=rooms, xy=np.full_like(scans.xy, np.nan))
    fixes = Locator().fit(named[~held_out]).locate(named[held_out])
    truth, guess = rooms[held_out], np.array([fix.room for fix in fixes], dtype=object)
    figures = {room: _figures(truth == room, guess == room) for room in sorted(set(truth))}
    return {
        "accuracy_breakdown": {room: each["sensitivity"] for room, each in figures.items()},
        "confusion_metrics": {"Hearabouts": figures},
        "last_calibration_time": datetime.now(UTC).isoformat(),
    }


def _figures(there: Bools, guessed: Bools) -> dict[str, float]:
    tn, fp, fn, tp = np.bincount(2 * there + guessed, minlength=4).tolist()
    sensitivity, specificity = tp / (tp + fn), tn / (tn + fp or 1)
    return {
        "true_positives": tp,
        "false_positives": fp,
        "true_negatives": tn,
        "false_negatives": fn,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "informedness": sensitivity + specificity - 1,
        "mcc": (tp * tn - fp * fn) / (math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) or 1),
    }
