"""The replay report: error against each cost, and each strategy's route on the plan."""

import os
from collections.abc import Mapping
from itertools import cycle, pairwise

import numpy as np

from hearabouts.evaluation.page import COLOURS, Figure, heading, image, paragraph, table, write_page
from hearabouts.evaluation.replay import Replay
from hearabouts.evaluation.tables import replay_rows
from hearabouts.plan.shapes import segments
from hearabouts.survey.costs import METRE_S, SCAN_S

__all__ = ["write_replay_report"]

_COSTS = {"scans": "Scans", "walked_m": "Metres walked", "seconds": "Seconds"}
_WIDTH = 9.3  # inches: the page's width


def write_replay_report(
    path: str | os.PathLike[str], replays: Mapping[str, Replay], *, title: str, target_m: float | None = None
) -> None:
    """Write one HTML file that compares ``replays``, which share their site and seed."""
    parts = [
        paragraph(
            f"A scan costs {SCAN_S:g} s and a metre {METRE_S:g} s. "
            "Error is the mean over the test scans, which no strategy sees."
        ),
        table(replay_rows(replays)),
        heading("Error against cost"),
        image(_curves(replays, target_m), "Each strategy's error against scans, metres and seconds"),
        heading("Routes"),
        paragraph("The star is the start. A dot is a scan, and a grey square a cell that has scans to draw."),
        image(_routes(replays), "Each strategy's route and scans on the floor plan"),
    ]
    write_page(path, title, parts)


def _curves(replays: Mapping[str, Replay], target_m: float | None) -> Figure:
    figure = Figure(figsize=(_WIDTH, 3.8), layout="constrained")
    panels = figure.subplots(1, len(_COSTS), sharey=True)
    for axes, (cost, label) in zip(panels, _COSTS.items(), strict=True):
        for (name, replay), colour in zip(replays.items(), cycle(COLOURS)):
            x, y = np.transpose([(getattr(point, cost), point.error_m) for point in replay.curve])
            axes.plot(x, y, color=colour, label=name, linewidth=1.3, marker="o", markevery=[-1], markersize=4)
        if target_m:
            axes.axhline(target_m, color="black", linestyle=":", linewidth=1, label="target")
        # Logarithmic past the first few scans, since one strategy may cost ten times another.
        axes.set_xscale("symlog", linthresh=10, linscale=0.5)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set(xlabel=label, xlim=(0, None))
        axes.grid(alpha=0.3)
    panels[0].set(ylabel="Mean error (m)", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=7, frameon=False)
    return figure


def _routes(replays: Mapping[str, Replay]) -> Figure:
    site = next(iter(replays.values())).walk.site
    grid, (left, bottom, right, top) = site.grid, site.grid.plan.bounds
    shape = float(np.clip((top - bottom) / (right - left), 0.3, 1.6))
    across = min(len(replays), 3 if shape > 1 else 2)
    down, panel = -(-len(replays) // across), min(_WIDTH / across, 6 / shape)
    figure = Figure(figsize=(across * panel, down * (panel * shape + 0.4)), layout="constrained")
    walls = np.pad(segments(grid.plan.walkable.boundary), ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    square = 0.7 * 72 * panel * grid.cell_m / max(right - left, (top - bottom) / shape)  # points
    for number, ((name, replay), colour) in enumerate(zip(replays.items(), cycle(COLOURS)), 1):
        axes, walk = figure.add_subplot(down, across, number, aspect="equal", title=name), replay.walk
        axes.plot(*grid.xy[site.stock > 0].T, "s", markersize=square, color="#e4e4e4", markeredgewidth=0)
        axes.plot(*walls.reshape(-1, 2).T, color="black", linewidth=0.9)
        stops = [walk.start, *site.cells[walk.rows].tolist()]
        line = np.vstack([grid.xy[stops[:1]], *(grid.route(a, b).xy for a, b in pairwise(stops))])
        axes.plot(*line.T, color=colour, linewidth=0.9, alpha=0.7)
        axes.plot(*grid.xy[stops[1:]].T, "o", markersize=3, color=colour)
        axes.plot(*line[0], "*", markersize=14, color="black", markeredgecolor="white")
        axes.tick_params(labelsize=7)
        axes.set_frame_on(False)
    return figure
