"""Positions in metres, from columns in metres, other lengths or degrees."""

import numpy as np

from hearabouts.arrays import Floats
from hearabouts.errors import HearaboutsError
from hearabouts.formats.headers import METRES_PER
from hearabouts.formats.layout import Layout
from hearabouts.formats.numerals import read_numbers
from hearabouts.formats.options import column_option, option
from hearabouts.formats.table import Column
from hearabouts.scans.scan import MAX_COORDINATE_M

__all__ = ["looks_like_degrees", "read_positions"]

_FARTHEST_M = 50_000  # from the origin; beyond this the origin is mistyped, or the fix is
_DEGREES = np.array([180, 90])  # the largest longitude and latitude
_SITE_DEGREES = 0.02  # about 2 km: more than a campus spans in degrees, less than any survey does in metres


def read_positions(layout: Layout) -> Floats | None:
    """Each row's x and y, or None if the table has no such columns."""
    pair = ("x", "y") if layout.roles.keys() & {"x", "y"} else ("longitude", "latitude")
    absent = [role for role in pair if role not in layout.roles]
    if len(absent) == 2:
        return None
    if absent:
        raise HearaboutsError(
            f"a position needs {' and '.join(pair)}, but no column is known as {absent[0]}; "
            f"name it with {column_option('NAME', absent[0])}"
        )
    columns = [layout.column(role) for role in pair]
    units = [_lengths(layout, role) if role in ("x", "y") else {"": 1.0, "°": 1.0} for role in pair]
    xy = np.column_stack(read_numbers(columns, layout.options.decimal, units))
    for axis, column in enumerate(columns):
        if (lone := np.isnan(xy[:, axis]) & ~np.isnan(xy[:, 1 - axis])).any():
            raise column.fault_in(
                lone, f"is no number, but {columns[1 - axis].header} has one; give both or neither"
            )
        if (far := np.abs(xy[:, axis]) > MAX_COORDINATE_M).any():
            raise column.fault_in(far, f"is beyond {MAX_COORDINATE_M:g} metres")

    if pair[0] == "longitude":
        return _from_geographic(layout, columns, xy)
    vouched = any(layout.roles[role] in layout.stated or layout.header(role).unit for role in pair)
    if not vouched and looks_like_degrees(xy):
        raise HearaboutsError(
            f"columns {columns[0].header} and {columns[1].header} look like degrees; if they are, give them "
            f"the roles longitude and latitude, as in {column_option(columns[0].header, 'longitude')}, "
            f"and if they are metres, give {columns[0].header} the role x"
        )
    return xy


def looks_like_degrees(xy: Floats) -> bool:
    """Whether positions differ, but only by what would be millimetres, far from zero."""
    low = np.array([np.fmin.reduce(axis, initial=np.nan) for axis in xy.T])
    high = np.array([np.fmax.reduce(axis, initial=np.nan) for axis in xy.T])
    return bool(1 < np.abs([low, high]).max() <= 180 and 0 < (high - low).max() < _SITE_DEGREES)


def _lengths(layout: Layout, role: str) -> dict[str, float]:
    """Metres per unit. A unit on only one of x and y holds for both."""
    unit = layout.header(role).unit or layout.header("y" if role == "x" else "x").unit or "m"
    title = layout.table.title(layout.roles[role])
    if unit not in METRES_PER:
        if layout.stated.get(layout.roles["x"]) == "x":
            return {**METRES_PER, "": 1.0}
        raise HearaboutsError(
            f"column {title} is in {unit:.20}, which is not a length such as m, cm or ft; "
            f"degrees need the roles longitude and latitude, as in {column_option(title, 'longitude')}"
        )
    if METRES_PER[unit] != 1:
        layout.table.notes.append(f"column {title} converted from {unit} to metres")
    return {**METRES_PER, "": METRES_PER[unit]}


def _from_geographic(layout: Layout, columns: list[Column], xy: Floats) -> Floats:
    given = ~np.isnan(xy[:, 0])
    beyond = np.abs(xy) > _DEGREES
    if not given.any():
        return xy
    names = f"{columns[0].header} and {columns[1].header}"
    if (np.abs(xy[given]) > 360).any(axis=1).mean() > 0.5:
        if looks_like_degrees(xy / 1e6) and (xy[given] == np.round(xy[given])).all():
            raise HearaboutsError(
                f"{names} may be millionths of a degree; divide them, or if they are metres, give them the "
                f"roles x and y, as in {column_option(columns[0].header, 'x')}"
            )
        layout.table.notes.append(f"{names} are too large for degrees, and were read as x and y in metres")
        return xy
    if_metres = (
        f"if they are metres, give them the roles x and y, as in {column_option(columns[0].header, 'x')}"
    )
    for axis, column in enumerate(columns):
        if beyond[:, axis].any():
            raise column.fault_in(
                beyond[:, axis], f"is too large for degrees, unlike other {names}; {if_metres}"
            )

    longitude, latitude = np.median(xy[given], axis=0)
    middle = f"{latitude:.5f},{longitude:.5f}"
    origin = layout.options.origin
    if origin is None:
        # An origin taken from each file would put a survey and its test scans in different frames.
        raise HearaboutsError(
            f"{names} are in degrees; to turn them into metres give {option('origin', middle)} "
            f"or, if the site has a plan, the anchor that `hearabouts plan` prints, "
            f"and use the same origin for every file of this site; {if_metres}"
        )
    from hearabouts.plan import Anchor  # brings the geometry library with it

    metres = Anchor(*origin).to_metres(xy)
    if (far := np.hypot(*metres.T) > _FARTHEST_M).any():
        raise columns[1].fault_in(
            far, f"is over {_FARTHEST_M // 1000} km from the origin; the scans lie around {middle}"
        )
    layout.table.notes.append(f"degrees converted to metres east and north of {origin[0]},{origin[1]}")
    return metres
