"""``hearabouts geojson``."""

import json

import click

__all__ = ["geojson"]


@click.command()
@click.argument("layer", type=click.Choice(["plans", "coverage"], case_sensitive=False))
@click.argument("model")
@click.option("--floor", metavar="NAME", help="Only FLOOR or BUILDING/FLOOR.")
@click.option(
    "--transmitter", metavar="NAME", help="coverage: its signal map, in place of the surveyed places."
)
def geojson(layer: str, model: str, floor: str | None, transmitter: str | None) -> None:
    """Print a model's plans or coverage as GeoJSON: in degrees if the plans have anchors, or else in metres.

    \b
    hearabouts geojson coverage site.model --floor 2 > coverage.geojson
    """
    from hearabouts.formats.geojson import coverage_geojson, plans_geojson
    from hearabouts.formats.report import listed
    from hearabouts.locator import Locator
    from hearabouts.scans import floor_names, floor_path

    if layer == "plans" and transmitter is not None:
        raise click.UsageError("--transmitter is for coverage")
    locator = Locator.load(model)
    there = list(locator.plans if layer == "plans" else locator.floors)
    if not there:
        raise click.ClickException(f"{model} has no {layer}; fit it with --plan")
    if not (floors := [key for key in there if floor in (None, *floor_names(key))]):
        names = listed([floor_path(key) for key in there])
        raise click.ClickException(f"{model} has {layer} for the floors {names}, and not for {floor!r}")
    if layer == "plans":
        click.echo(json.dumps(plans_geojson({key: locator.plans[key] for key in floors})))
    else:
        click.echo(json.dumps(coverage_geojson(locator, transmitter=transmitter, floors=floors)))
