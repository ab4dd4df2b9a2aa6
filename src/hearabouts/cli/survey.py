"""``hearabouts survey``."""

import json
from pathlib import Path
from typing import Any

import click

from hearabouts.cli.console import check_output, format_table, progress_bar
from hearabouts.cli.reading import read_files, reading_options

__all__ = ["survey"]


@click.group()
def survey() -> None:
    """Compare ways of choosing where to scan."""


@survey.command()
@click.argument("train")
@click.argument("test")
@click.option(
    "--strategy",
    "strategies",
    metavar="NAME",
    multiple=True,
    default=["auto"],
    help="auto (the default), nnc, bayes, gather-all, lattice or random. Repeat to compare.",
)
@click.option("--target", type=float, metavar="M", help="The mean error to stop at.")
@click.option("--budget", type=float, metavar="S", help="The most seconds to spend.")
@click.option(
    "--no-stop", is_flag=True, help="Go on to the budget, or else to a full survey's number of scans."
)
@click.option(
    "--plan", "plan_file", metavar="FILE", help="The floor plan. Without it, the bounding rectangle."
)
@click.option("--floor", metavar="F", help="The floor, or BUILDING/FLOOR, if TRAIN has several.")
@click.option("--cell", type=float, metavar="M", default=1.0, help="The side of a cell (1).")
@click.option(
    "--locator",
    type=click.Choice(["auto", "paper"], case_sensitive=False),
    help="Ours, or the paper's classifier, which is the default for nnc, bayes and gather-all.",
)
@click.option("--spacing", "spacing_m", type=float, metavar="M", help="lattice: between stops (2).")
@click.option("--beta", type=float, help="nnc and bayes: the weight of uncertainty in a cell's score (2).")
@click.option("--penalty", type=float, help="The paper's classifier: the multi-task penalty (0.3).")
@click.option("--seed", type=int, default=0, help="Picks the start, and the scans that visits draw (0).")
@click.option(
    "--thin",
    type=click.FloatRange(0, 1),
    default=0.03,
    metavar="SHARE",
    help="Score the curve each time the scans grow by this share (0.03). 0 scores every scan.",
)
@click.option(
    "--json", "as_json", is_flag=True, help="Print JSON. Several strategies get an object each, by name."
)
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write an HTML report.")
@reading_options
def replay(
    train: str,
    test: str,
    strategies: tuple[str, ...],
    target: float | None,
    budget: float | None,
    no_stop: bool,
    plan_file: str | None,
    floor: str | None,
    cell: float,
    thin: float,
    as_json: bool,
    report: Path | None,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Survey a site again, drawing each scan from TRAIN, and measure the error on TEST.

    \b
    hearabouts survey replay train.csv test.csv --strategy nnc --strategy lattice --report routes.html
    """
    from hearabouts.evaluation import replay as replaying
    from hearabouts.evaluation.tables import replay_rows
    from hearabouts.formats.plans import read_plan
    from hearabouts.plan.values import number
    from hearabouts.survey import Goal, make_strategy

    goal, thin = Goal(target, budget, stopping=not no_stop), number(thin, "--thin")
    growth = thin if as_json or report else None  # the table shows only the end of each curve
    chosen = {name: make_strategy(name, **options) for name in map(str.lower, strategies)}
    if report:
        check_output(report, [train, test, plan_file or train])
        from hearabouts.evaluation.replay_report import write_replay_report
    plan = None if plan_file is None else read_plan(plan_file)
    site = replaying.Site(read_files([train], reading), plan, cell_m=cell, floor=floor)
    tests = site.tests(read_files([test], reading))
    cut_off = f" {site.cut_off:,} more have scans but cannot be reached." if site.cut_off else ""
    click.echo(f"{(site.stock > 0).sum():,} of {len(site.grid):,} cells can be scanned.{cut_off}", err=True)
    replays = {}
    for name, strategy in chosen.items():
        with progress_bar(f"Replaying {name}") as progress:
            replays[name] = replaying.replay(
                site, tests, strategy, goal, seed=options["seed"], growth=growth, progress=progress
            )
        click.echo(f"{name}: {replays[name].walk.advice.message}", err=True)
    if as_json:
        results = {name: each.to_dict() for name, each in replays.items()}
        click.echo(json.dumps(results if len(results) > 1 else results.popitem()[1], indent=2))
    else:
        click.echo(format_table(replay_rows(replays)))
    if report:
        write_replay_report(report, replays, title=f"Survey replay of {Path(train).name}", target_m=target)
        click.echo(f"Wrote {report}.", err=True)
