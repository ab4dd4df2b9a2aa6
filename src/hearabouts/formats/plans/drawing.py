"""A picture of what was taken as walkable, for the user to confirm."""

import unicodedata

import numpy as np
import shapely
from PIL import Image, ImageDraw

from hearabouts.arrays import Floats
from hearabouts.plan import Grid
from hearabouts.plan.shapes import polygons, segments

__all__ = ["draw_grid"]

_SIDE, _MARGIN = 1400, 40  # pixels
_SMOOTH = 2  # drawn this much larger and then shrunk, since Pillow's lines are jagged
# Blue and orange stay apart for colour-blind readers.
_REACHED, _UNREACHED, _STEP = "#0072b2", "#d55e00", "#b5d5e8"
_PAPER, _FLOOR, _WALL = "#e4e4e4", "#ffffff", "#1a1a1a"


def draw_grid(grid: Grid) -> Image.Image:
    """The floor in white, with a dot for each cell and a line for each step. Unreachable cells are orange."""
    plan, margin = grid.plan, _MARGIN * _SMOOTH
    left, bottom, right, top = plan.bounds
    per_metre = _SIDE * _SMOOTH / max(right - left, top - bottom)
    width, height = (round(side * per_metre) + 2 * margin for side in (right - left, top - bottom))
    image = Image.new("RGB", (max(width, _SIDE * _SMOOTH // 2), height + margin // 2), _PAPER)
    pen = ImageDraw.Draw(image)

    def pixels(xy: Floats) -> Floats:
        return (xy - (left, top)) * (per_metre, -per_metre) + margin

    # Outer outlines first, since an island may stand in another polygon's hole.
    for area in sorted(polygons(plan.walkable)[0], key=lambda area: -area.envelope.area):
        for index, ring in enumerate(shapely.get_rings(area)):
            pen.polygon(pixels(shapely.get_coordinates(ring)).ravel().tolist(), _PAPER if index else _FLOOR)
    steps = np.column_stack(grid.graph.nonzero())
    steps = steps[steps[:, 0] < steps[:, 1]]
    bent = plan.blocked(*grid.xy[steps.T])
    for line in [*grid.xy[steps[~bent]], *map(grid.line_through, steps[bent])]:
        pen.line(pixels(line).ravel().tolist(), _STEP, _SMOOTH)
    for wall in pixels(segments(plan.walkable.boundary)):
        pen.line(wall.ravel().tolist(), _WALL, 2 * _SMOOTH)
    radius = float(np.clip(grid.cell_m * per_metre / 4, 1, 5 * _SMOOTH))
    for index, part in enumerate(grid.parts()):
        for spot in pixels(grid.xy[part.cells]).tolist():
            pen.circle(spot, radius, _UNREACHED if index else _REACHED)
    size = 16 * _SMOOTH
    for name, shape in (plan.rooms | plan.connectors).items():
        spot = pixels(shapely.get_coordinates(shape.point_on_surface()))[0].tolist()
        # Pillow's own font has no accents, and would draw a box for each accented letter.
        plain = "".join(c for c in unicodedata.normalize("NFKD", name[:40]) if not unicodedata.combining(c))
        pen.text(
            spot, plain, _WALL, anchor="mm", font_size=size, stroke_width=2 * _SMOOTH, stroke_fill=_FLOOR
        )
    legend = f"{right - left:.1f} x {top - bottom:.1f} m. White: walkable. Blue: cells. Orange: unreachable."
    pen.text((margin, height), legend, _WALL, anchor="ls", font_size=size)
    return image.reduce(_SMOOTH)
