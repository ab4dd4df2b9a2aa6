"""``hearabouts demo``."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from hearabouts.cli.console import check_output, format_table
from hearabouts.cli.evaluate import compare, show

__all__ = ["demo"]

_SHOWN = 6


@click.command()
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    default="hearabouts-demo.html",
    show_default=True,
    help="Where to write the HTML report.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Picks another building.")
@click.option("--serve", is_flag=True, help="Run a node on the building, with its page, until Ctrl-C.")
@click.option("--host", help="With --serve: 0.0.0.0 lets a phone in.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="With --serve.  [default: a free one]")
def demo(report: Path, seed: int, serve: bool, host: str | None, port: int | None) -> None:
    """Survey a simulated two-floor building, locate a phone in it, and report the errors."""
    if serve:
        return _serve(seed, host or "127.0.0.1", port or 0)
    if host is not None or port is not None:
        raise click.UsageError("--host and --port go with --serve")
    return _report(report, seed)


def _serve(seed: int, host: str, port: int) -> None:
    from hearabouts.node.demo import Demo
    from hearabouts.node.server import serve
    from hearabouts.node.settings import Settings
    from hearabouts.simulation import Building

    click.echo(
        "A simulated building. People walk on floor 0, and floor 1 is yours to survey. "
        "Ctrl-C stops it, and nothing is kept.",
        err=True,
    )
    building = Building(floors=2, seed=seed)
    with TemporaryDirectory(prefix="hearabouts-demo-") as folder:
        serve(Path(folder), Settings(host=host, port=port), lambda node: Demo(node, building).running())


def _report(report: Path, seed: int) -> None:
    from hearabouts.locator import Locator
    from hearabouts.simulation import Building

    check_output(report, [])
    building = Building(floors=2, seed=seed)
    survey, visits = building.survey(), building.visits(250, offset_db=-3)
    click.echo(
        f"A simulated building: 2 floors with walls, {len(building.transmitters)} access points, "
        f"{len(survey)} surveyed scans. The phone reads 3 dB weaker than the surveyor's.\n",
        err=True,
    )
    shown = visits[:: len(visits) // _SHOWN + 1]
    rows = [("The phone was at", "It was located at", "Radius")]
    for scan, fix in zip(shown, Locator().fit(survey).locate(shown, force=True), strict=True):
        true, found = (f"floor {at.floor}, {at.room:8} ({at.x:4.1f}, {at.y:4.1f})" for at in (scan, fix))
        rows.append((true, found, f"{fix.radius_m:.1f} m"))
    click.echo(format_table(rows) + "\n")
    results = compare(survey, visits, ["auto", "sgp-ri", "knn"])
    show(results)
    if find_spec("matplotlib"):
        from hearabouts.evaluation.report import write_report

        write_report(report, results, title="A simulated building")
        click.echo(f"\nWrote {report}. All of these figures are simulated.", err=True)
    else:
        from hearabouts.extras import how_to_install

        click.echo(f"\nFor a report with plots, {how_to_install('plots')}", err=True)
