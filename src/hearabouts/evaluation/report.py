"""The evaluation report: the table, the errors' distribution, and an error map of each floor."""

import os
from collections.abc import Iterator, Sequence

import numpy as np

from hearabouts.arrays import Ints
from hearabouts.evaluation.page import COLOURS, Figure, heading, image, paragraph, table, write_page
from hearabouts.evaluation.runs import Result
from hearabouts.evaluation.tables import caption, result_rows
from hearabouts.scans import floor_label

__all__ = ["write_report"]

_MAPS_PER_ROW = 3


def write_report(path: str | os.PathLike[str], results: Sequence[Result], *, title: str) -> None:
    """Write one HTML file that compares ``results``, which share their test scans."""
    write_page(path, title, _parts(results))


def _parts(results: Sequence[Result]) -> Iterator[str]:
    yield paragraph(caption(results[0]))
    yield table(result_rows(results))
    measured = ~np.isnan(results[0].errors.distance_m)
    if not measured.any():
        return
    yield paragraph("3D error adds 4 m for each wrong floor and 50 m for each wrong building.")
    yield heading("Distribution of 2D errors")
    top_m = max(float(np.nanquantile(result.errors.distance_m, 0.95)) for result in results)
    yield image(_distribution(results, top_m), "For each method, the share of scans within each error")
    for key, rows in results[0].scans.floors().items():
        if measured[rows].any():
            yield heading(f"Errors on {floor_label(key)}")
            maps = _maps(results, rows[measured[rows]], top_m)
            yield image(maps, "The mean error at each true position. A red ring marks a wrong floor.")


def _distribution(results: Sequence[Result], top_m: float) -> Figure:
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for result, colour in zip(results, COLOURS, strict=False):
        errors = result.errors.distance_m
        axes.ecdf(errors[~np.isnan(errors)], label=result.method, color=colour)
    axes.set(xlabel="2D error (m)", ylabel="Share of scans", xlim=(0, 1.5 * top_m or 1), ylim=(0, 1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def _maps(results: Sequence[Result], rows: Ints, top_m: float) -> Figure:
    """Scans from one spot share a dot, so that none is hidden beneath another."""
    spots, spot, counts = np.unique(
        results[0].scans.xy[rows], axis=0, return_inverse=True, return_counts=True
    )
    x, y = spots.T
    across = min(len(results), _MAPS_PER_ROW)
    down = -(-len(results) // across)
    width_m, depth_m = np.ptp(spots, axis=0) + 1
    panel = min(8.4 / across, 6)
    height = down * (panel * np.clip(depth_m / width_m, 0.4, 1.2) + 0.7) + 0.3
    figure = Figure(figsize=(across * panel + 1, height), layout="constrained")
    for number, result in enumerate(results, 1):
        axes = figure.add_subplot(down, across, number, aspect="equal", title=result.method)
        mean_m = np.bincount(spot, result.errors.distance_m[rows]) / counts
        dots = axes.scatter(x, y, c=mean_m, s=18, cmap="viridis", vmin=0, vmax=top_m or 1)
        missed = np.unique(spot[result.errors.floor_hit[rows] == 0])
        axes.scatter(x[missed], y[missed], s=50, facecolors="none", edgecolors=COLOURS[1], linewidths=0.8)
        axes.tick_params(labelsize=7)
        axes.locator_params(nbins=4)
        axes.ticklabel_format(useOffset=False, style="plain")
    figure.colorbar(dots, ax=figure.axes, label="Mean 2D error (m)", extend="max", shrink=0.8)
    figure.supxlabel("True positions in metres. A ring marks a wrong floor.", fontsize=9)
    return figure
