"""The drift report: error over time."""

import os
from collections.abc import Sequence
from itertools import cycle

from hearabouts.evaluation.drift import Drift
from hearabouts.evaluation.page import COLOURS, Figure, heading, image, paragraph, table, write_page
from hearabouts.evaluation.tables import drift_rows, drift_series

__all__ = ["write_drift_report"]

_TICKS = 25


def write_drift_report(path: str | os.PathLike[str], runs: Sequence[Drift], *, title: str) -> None:
    """Write one HTML file that plots ``runs``, which share their periods, and lists the first."""
    parts = [
        paragraph(f"{runs[0].method} was fitted on period {runs[0].first}. Each test scan is located alone."),
        image(_curves(runs), "Error in each period, for each way of learning"),
        heading(f"Learning: {runs[0].learn}"),
        table(drift_rows(runs[0])),
    ]
    write_page(path, title, parts)


def _curves(runs: Sequence[Drift]) -> Figure:
    figure = Figure(figsize=(9.3, 3.8), layout="constrained")
    axes = figure.subplots()
    for run, colour in zip(runs, cycle(COLOURS)):
        label, values = drift_series(run)
        axes.plot(values, color=colour, marker="o", markersize=4, label=run.learn)
    ticks = range(0, len(runs[0].periods), 1 + (len(runs[0].periods) - 1) // _TICKS)
    names = [runs[0].periods[tick].name for tick in ticks]
    axes.set_xticks(ticks, names, parse_math=False, rotation=45 * (max(map(len, names)) > 3))
    axes.set(xlabel="Period", ylabel=label)
    axes.grid(alpha=0.3)
    axes.legend(title="Learning", frameon=False)
    return figure
