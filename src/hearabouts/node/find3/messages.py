"""A device's state in the shapes that FIND3's clients read.

A state is what `Node.position` gives.
"""

import time
from collections.abc import Mapping
from typing import Any

from hearabouts.formats.find3 import Fingerprint
from hearabouts.node.storage.site import Site
from hearabouts.scans import floor_label

__all__ = ["UNKNOWN", "analysis", "guesses", "push_message"]

UNKNOWN = "?"


def guesses(fix: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One guess: the room or, where the fix is in none, the floor. FIND3's names are in lower case."""
    if fix["status"] != "ok":
        return [{"location": UNKNOWN, "probability": 1}]
    location = fix["room"] or floor_label((fix["building"] or "", fix["floor"] or ""))
    probability = 1 if fix["probability"] is None else fix["probability"]
    return [{"location": location.lower(), "probability": probability}]


def analysis(best: list[dict[str, Any]]) -> dict[str, Any]:
    """From `guesses`. FIND3 lists what each of its classifiers said, and here there is one."""
    names = {str(number): guess["location"] for number, guess in enumerate(best)}
    chances = [guess["probability"] for guess in best]
    return {
        "guesses": best,
        "location_names": names,
        "predictions": [{"name": "Hearabouts", "locations": list(names), "probabilities": chances}],
        **({"is_unknown": True} if best[0]["location"] == UNKNOWN else {}),
    }


def push_message(
    site: Site, state: Mapping[str, Any], family: str, sent: Fingerprint | None = None
) -> dict[str, Any]:
    """What FIND3 sends on its websocket and to ``<family>/location/<device>``.

    It echoes the fingerprint that the device ``sent`` or, if that is not known, one made from its state.
    The Android app crashes unless ``t`` and both radios are there, and ignores a ``t`` 4 s behind its clock.
    """
    readings = sent.sensors if sent else {"wifi": state["rssi"]}
    time_ms = round(1000 * ((sent and sent.time) or state["time"] or time.time()))
    best, degrees = guesses(state["fix"]), site.degrees(state["fix"])
    sensors = {
        "t": time_ms,
        "f": family,
        "d": state["device"],
        **({"l": sent.location} if sent and sent.location else {}),
        "s": {"wifi": {}, "bluetooth": {}, **readings},
        "gps": {"lat": degrees[0], "lon": degrees[1]} if degrees else {},
    }
    return {"sensors": sensors, "guesses": best, "location": best[0]["location"], "time": time_ms}
