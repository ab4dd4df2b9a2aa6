"""``hearabouts plan``."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hearabouts.cli.console import check_output
from hearabouts.files import replacing

if TYPE_CHECKING:
    from hearabouts.plan import Grid

__all__ = ["plan"]

_LISTED = 10  # names in a line, and unreachable parts
_OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file")
@click.option("--floor", metavar="NAME", help="FLOOR or BUILDING/FLOOR, of a file that has several.")
@click.option("--scale", type=float, metavar="M", help="Metres per pixel, for a picture.")
@click.option(
    "--threshold", type=float, metavar="1-255", help="In a picture, darker than this is wall.  [default: 160]"
)
@click.option("--image", metavar="FILE", help="A ROS map's image, if it is not where the map says.")
@click.option("--cell", type=float, metavar="M", default=1.0, show_default=True, help="The side of a cell.")
@click.option("-o", "--output", type=_OUTPUT, help="Write the plan as GeoJSON in metres.")
@click.option("--degrees", is_flag=True, help="Write longitude and latitude instead, which needs an anchor.")
@click.option("--picture", type=_OUTPUT, help="Draw the walkable area and its cells as a PNG.")
def plan(
    file: str,
    floor: str | None,
    scale: float | None,
    threshold: float | None,
    image: str | None,
    cell: float,
    output: Path | None,
    degrees: bool,
    picture: Path | None,
) -> None:
    """Check or convert floor plans.

    FILE is GeoJSON, a picture, IMDF, the YAML of a ROS map or of the ESPresense companion, or a size such
    as 30x15.

    \b
    hearabouts plan floor.png --scale 0.05 --picture check.png -o floor.geojson
    """
    from hearabouts.formats.geojson import plans_geojson
    from hearabouts.formats.plans import read_plan, read_plans
    from hearabouts.plan import Grid

    for path in filter(None, (output, picture)):
        check_output(path, [file, image or file])
    if floor is None and not picture:
        plans = read_plans(file, scale=scale, threshold=threshold, image=image)
    else:
        plans = [read_plan(file, floor=floor, scale=scale, threshold=threshold, image=image)]
    if degrees and not (output and all(each.anchor for each in plans)):
        raise click.UsageError("--degrees needs -o, and a plan with an anchor")
    for number, each in enumerate(plans):
        grid = Grid(each, cell)
        click.echo("\n" * bool(number) + "\n".join(_describe(grid)))
    if output:
        document = (
            plans_geojson(plans, metres=not degrees) if degrees or len(plans) > 1 else plans[0].to_geojson()
        )
        with replacing(output) as stream:
            stream.write(json.dumps(document).encode() + b"\n")
        click.echo(f"Wrote {output}.", err=True)
    if picture:
        from hearabouts.formats.plans.drawing import draw_grid

        with replacing(picture) as stream:
            draw_grid(grid).save(stream, "PNG")
        click.echo(f"Drew {picture}.", err=True)


def _describe(grid: "Grid") -> Iterator[str]:
    from hearabouts.formats.report import counted

    floor = grid.plan
    left, bottom, right, top = floor.bounds
    for label, name in (("Building", floor.building), ("Level", floor.level)):
        if name:
            yield f"{label}: {_names([name])}"
    yield f"Extent: {right - left:,.1f} × {top - bottom:,.1f} m from ({left:.1f}, {bottom:.1f})"
    if anchor := floor.anchor:
        yield f"Anchor: latitude {anchor.latitude}, longitude {anchor.longitude}, turned {anchor.rotation:g}°"
    yield f"Walkable: {floor.area_m2:,.1f} m²"
    yield f"Rooms: {_names(list(floor.rooms))}"
    if floor.connectors:
        yield f"Connectors: {_names(list(floor.connectors))}"
    yield f"Cells: {len(grid):,} of {grid.cell_m:g} m"
    parts = grid.unreachable()
    total = sum(part.area_m2 for part in parts)
    yield f"Unreachable: {total:,.1f} m² in {counted(len(parts), 'part')}" if parts else "Unreachable: none"
    for part in parts[:_LISTED]:
        x, y = grid.xy[part.cells[len(part.cells) // 2]]
        yield f"  {part.area_m2:,.1f} m² at ({x:.1f}, {y:.1f})" + (
            f": {_names(part.rooms)}" if part.rooms else ""
        )
    if len(parts) > _LISTED:
        yield f"  and {len(parts) - _LISTED:,} smaller"


def _names(names: Sequence[str]) -> str:
    shown = ", ".join(name if name.isprintable() else repr(name) for name in names[:_LISTED])
    return f"{shown} and {len(names) - _LISTED:,} more" if len(names) > _LISTED else shown or "none"
