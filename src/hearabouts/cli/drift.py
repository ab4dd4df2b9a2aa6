"""``hearabouts drift``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hearabouts.cli.console import check_output, format_table, progress_bar
from hearabouts.cli.reading import read_files, reading_options
from hearabouts.cli.settings import METHOD, locator_options

if TYPE_CHECKING:
    from hearabouts.evaluation.drift import Drift, Learning
    from hearabouts.plan import Plan

__all__ = ["drift"]

_BAR = 30  # characters


@click.command()
@click.argument("train")
@click.argument("test")
@click.option(
    "--learn",
    type=click.Choice(["none", "unlabelled", "labelled"], case_sensitive=False),
    default="unlabelled",
    show_default=True,
    help="How each later period's TRAIN rows are used.",
)
@click.option("--method", type=METHOD, default="auto", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with an object for each period.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write an HTML report, with the frozen locator beside this one.",
)
@locator_options
@reading_options
def drift(
    train: str,
    test: str,
    learn: "Learning",
    method: str,
    as_json: bool,
    report: Path | None,
    settings: dict[str, Any],
    plans: "list[Plan] | None",
    reading: dict[str, Any],
) -> None:
    """Fit on the first period of TRAIN, then learn from each later one and score its TEST rows.

    \b
    hearabouts drift train.csv test.csv --learn unlabelled --report drift.html
    """
    from hearabouts.evaluation.drift import drift as measure

    if report:
        check_output(report, [train, test])
        from hearabouts.evaluation.drift_report import write_drift_report
    scans = read_files([train], reading), read_files([test], reading)
    if learn == "unlabelled" and method != "auto":
        click.echo(f"{method} learns nothing from unlabelled scans, so it stays frozen.", err=True)
    with progress_bar("Learning") as progress:
        run = measure(*scans, learn, method, plan=plans, progress=progress, **settings)
    click.echo(json.dumps(run.to_dict(), indent=2) if as_json else _plotted(run))
    if report:
        frozen = [] if learn == "none" else [measure(*scans, "none", method, plan=plans, **settings)]
        write_drift_report(report, [run, *frozen], title=f"Drift in {Path(test).name}")
        click.echo(f"Wrote {report}.", err=True)


def _plotted(run: "Drift") -> str:
    """The table, with a bar for each period."""
    import numpy as np

    from hearabouts.evaluation.tables import drift_rows, drift_series

    values = np.nan_to_num(drift_series(run)[1])
    bars = ["", *("#" * round(_BAR * value / (values.max() or 1)) for value in values), ""]
    lines = format_table(drift_rows(run)).splitlines()
    return "\n".join(f"{line}  {bar}".rstrip() for line, bar in zip(lines, bars, strict=False))
