"""``hearabouts evaluate``."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hearabouts.cli.console import check_output, format_table, progress_bar
from hearabouts.cli.reading import read_files, reading_options
from hearabouts.cli.settings import METHOD, fleet_options, locator_options

if TYPE_CHECKING:
    from hearabouts.evaluation import Result
    from hearabouts.fleet import Fleet
    from hearabouts.plan import Plan
    from hearabouts.scans import Scans

    Split = tuple[Scans, Scans | None]

__all__ = ["compare", "evaluate", "show"]


@click.command()
@click.argument("train", required=False)
@click.argument("test", required=False)
@click.option(
    "--site",
    "sites",
    metavar="TRAIN[,TEST]",
    multiple=True,
    help="In place of TRAIN and TEST. Repeat for more sites.",
)
@click.option("--method", "methods", type=METHOD, multiple=True, default=["auto"], help="Repeat to compare.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON: an object for each method, by name.")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write an HTML report.")
@fleet_options
@locator_options
@reading_options
def evaluate(
    train: str | None,
    test: str | None,
    sites: tuple[str, ...],
    methods: tuple[str, ...],
    as_json: bool,
    report: Path | None,
    fleet: "Fleet",
    settings: dict[str, Any],
    plans: "list[Plan] | None",
    reading: dict[str, Any],
) -> None:
    """Measure errors on TEST or, without it, on held-out blocks and tracks of TRAIN.

    \b
    hearabouts evaluate survey.csv --method auto --method knn --report errors.html
    hearabouts evaluate --site a/train.csv,a/test.csv --site b/survey.csv --jobs 4
    """
    options = {"plan": plans, **vars(fleet), **settings}
    if bool(sites) == (train is not None):
        raise click.UsageError("name TRAIN, or else give --site for each of several sites")
    if train is None:
        if report:
            raise click.UsageError("a report is about one site; name it as TRAIN and TEST")
        _evaluate_sites(sites, methods, as_json, reading, options)
        return
    files = [train] if test is None else [train, test]
    if report:
        check_output(report, files)
        from hearabouts.evaluation.report import write_report
    results = compare(*_read_site(files, reading), methods, **options)
    if as_json:
        click.echo(json.dumps(_figures(results), indent=2))
    else:
        show(results)
    if report:
        write_report(report, results, title=" against ".join(Path(file).name for file in files))
        click.echo(f"Wrote {report}.", err=True)


def _evaluate_sites(
    sites: Sequence[str],
    methods: Sequence[str],
    as_json: bool,
    reading: dict[str, Any],
    options: dict[str, Any],
) -> None:
    files = {site: [site] if Path(site).exists() else site.split(",") for site in sites}
    if wrong := [site for site, names in files.items() if len(names) > 2 or not all(names)]:
        raise click.UsageError(f"write --site TRAIN or --site TRAIN,TEST, not {wrong[0]!r}")
    results = _run({site: _read_site(names, reading) for site, names in files.items()}, methods, options)
    if as_json:
        click.echo(json.dumps({site: _figures(each) for site, each in results.items()}, indent=2))
        return
    for number, (site, each) in enumerate(results.items()):
        click.echo(f"\n{site}" if number else site)
        show(each)


def _read_site(files: Sequence[str], reading: dict[str, Any]) -> "Split":
    return read_files(files[:1], reading), read_files(files[1:], reading) if files[1:] else None


def _figures(results: Sequence["Result"]) -> dict[str, Any]:
    return {result.method: result.to_dict() for result in results}


def _run(
    sites: "dict[str, Split]", methods: Sequence[str], options: dict[str, Any]
) -> dict[str, list["Result"]]:
    from hearabouts.evaluation.runs import evaluate_sites

    with progress_bar("Evaluating") as progress:
        return evaluate_sites(sites, list(dict.fromkeys(methods)), progress=progress, **options)


def compare(train: "Scans", test: "Scans | None", methods: Sequence[str], **options: Any) -> list["Result"]:
    return _run({"": (train, test)}, methods, options)[""]


def show(results: Sequence["Result"]) -> None:
    from hearabouts.evaluation.tables import caption, result_rows

    click.echo(caption(results[0]), err=True)
    click.echo(format_table(result_rows(results)))
