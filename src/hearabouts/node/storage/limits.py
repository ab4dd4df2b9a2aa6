"""Limits on what a node stores. Each check follows a write, in the transaction that its error undoes."""

import sqlite3

import numpy as np

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import NoRoom
from hearabouts.node.settings import Settings
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.plan import Plan
from hearabouts.scans import FloorKey, floor_label

__all__ = ["check_floors", "check_geometry", "check_scans", "check_transmitters"]

_OFF_PLAN_M = 3.0  # how far from the walkable area a labelled scan may be


def check_floors(writer: sqlite3.Connection, settings: Settings) -> None:
    if _count(writer, "floors") > (most := settings.max_floors):
        raise HearaboutsError(f"there would be more floors than max_floors, {most:,}")


def check_scans(writer: sqlite3.Connection, settings: Settings) -> None:
    if _count(writer, "scans") > (most := settings.max_scans):
        raise NoRoom(f"there would be more scans than max_scans, {most:,}; delete some, or raise it")


def check_transmitters(writer: sqlite3.Connection, settings: Settings) -> None:
    if _count(writer, "transmitters") > (most := settings.max_transmitters):
        # Deleting scans leaves their transmitters listed, so count afresh before refusing.
        writer.execute("DELETE FROM transmitters")
        writer.execute("INSERT OR IGNORE INTO transmitters SELECT key FROM scans, json_each(body, '$.rssi')")
        if _count(writer, "transmitters") > most:
            raise HearaboutsError(f"there would be more transmitters than max_transmitters, {most:,}")


def check_geometry(writer: sqlite3.Connection, settings: Settings, key: FloorKey, plan: Plan | None) -> None:
    """Refuse what the locator could not learn: a floor too wide, or a plan that misses every scan."""
    ends = writer.execute(f"SELECT min(x), min(y), max(x), max(y) FROM scans {ON_FLOOR}", key).fetchone()
    corners = np.array([*ends, *(plan.bounds if plan else ())], dtype=float).reshape(-1, 2)
    corners = corners[~np.isnan(corners[:, 0])]
    if len(corners) and (span_m := np.ptp(corners, axis=0).max()) > settings.max_extent_m:
        raise HearaboutsError(
            f"{floor_label(key)} would span {span_m:,.0f} m, and max_extent_m is "
            f"{settings.max_extent_m:,.0f}; positions are metres, in one frame"
        )
    if plan and ends[0] is not None:
        places = writer.execute(f"SELECT x, y FROM scans {ON_FLOOR} AND x IS NOT NULL", key)
        near = any(np.hypot(*(plan.nearest_inside(xy) - xy)) <= _OFF_PLAN_M for xy in map(tuple, places))
        places.close()
        if not near:
            raise HearaboutsError(f"no scan of {floor_label(key)} lies on its plan; check scale and origin")


def _count(writer: sqlite3.Connection, table: str) -> int:
    return int(writer.execute(f"SELECT count(*) FROM {table}").fetchone()[0])
