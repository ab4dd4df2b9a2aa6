"""What the node has learned of each floor, in shapes fit to draw."""

from collections import Counter
from typing import Any

import numpy as np

from hearabouts.locator import Locator
from hearabouts.node.errors import NotFound
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.node.storage.site import Site
from hearabouts.plan import Plan
from hearabouts.scans import FloorKey

__all__ = ["error_map", "floors", "plans", "rooms", "signal_map", "transmitters"]


def floors(site: Site, locator: Locator) -> list[dict[str, Any]]:
    learned = locator.floors
    return [floor | {"model": learned.get((floor["building"], floor["floor"]))} for floor in site.floors()]


def plans(site: Site) -> dict[FloorKey, Plan]:
    return {key: plan for key in site.floor_keys() if (plan := site.plan(key))}


def rooms(site: Site, key: FloorKey) -> list[dict[str, Any]]:
    """Those that are drawn on the plan, and those that only scans name."""
    plan = site.plan(key)
    drawn, scans = plan.rooms if plan else {}, Counter[str]()
    for point in site.points(key):
        inside = plan.room_at([[point["x"], point["y"]]])[0] if plan and point["x"] is not None else ""
        scans[inside or point["room"]] += point["scans"]
    return [
        {"name": name, "scans": scans[name], "area_m2": drawn[name].area if name in drawn else None}
        for name in sorted({*drawn, *scans} - {""})
    ]


def transmitters(site: Site, key: FloorKey) -> list[dict[str, Any]]:
    """The most often heard first."""
    site.plan(key)
    rows = site.database.query(
        f"""SELECT key AS name, count(*) AS scans, max(value) AS strongest_dbm
        FROM scans, json_each(body, '$.rssi') {ON_FLOOR} GROUP BY 1 ORDER BY 2 DESC, 1""",
        key,
    )
    return [dict(row) for row in rows]


def signal_map(locator: Locator, key: FloorKey, transmitter: str) -> dict[str, Any]:
    if (found := locator.signal_map(key, transmitter)) is None:
        raise NotFound("that floor has no map of that transmitter")
    cells = np.column_stack([found.xy, found.dbm]).astype(float)
    return {"cell_m": found.cell_m, "cells": cells[np.isfinite(found.dbm)].round(2).tolist()}


def error_map(locator: Locator, key: FloorKey) -> dict[str, Any]:
    if (found := locator.held_out(key)) is None:
        raise NotFound("that floor has too few surveyed places to measure its error")
    points = np.column_stack([found.xy, found.errors_m]).astype(float)
    return {"mean_error_m": float(found.errors_m.mean()), "points": points.round(2).tolist()}
