"""Evaluations, drift runs and replays as rows of text, for the terminal and the reports alike."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hearabouts.evaluation.drift import Drift
    from hearabouts.evaluation.replay import Replay
    from hearabouts.evaluation.runs import Result

__all__ = ["caption", "drift_rows", "drift_series", "replay_rows", "result_rows"]

# By each figure's key in the JSON: its label and its format.
_RESULT = {
    "mean_error_m": ("Mean 2D error", "{:.2f} m"),
    "median_error_m": ("Median 2D error", "{:.2f} m"),
    "p95_error_m": ("95th percentile", "{:.2f} m"),
    "building_hit_rate": ("Building right", "{:.1%}"),
    "floor_hit_rate": ("Floor right", "{:.1%}"),
    "room_hit_rate": ("Room right", "{:.1%}"),
    "error_3d_m": ("3D error", "{:.2f} m"),
    "unknown_rate": ("Unknown", "{:.1%}"),
    "inside_radius_rate": ("Inside the radius", "{:.1%}"),
    "train_s": ("Training time", "{:.2f} s"),
    "locate_ms": ("Time per fix", "{:.2f} ms"),
    "sparsity": ("Sparsity", "{:.0%}"),
}
_PERIOD = {
    "scans": ("Scans", "{:,}"),
    "floor_hit_rate": ("Right floor", "{:.1%}"),
    "unknown_rate": ("Unknown", "{:.1%}"),
    "changes": ("Changes", "{}"),
}
_REPLAY = {
    "locator": ("Locator", "{}"),
    "scans": ("Scans", "{:,}"),
    "walked_m": ("Walked", "{:,.0f} m"),
    "seconds": ("Time", "{:,.0f} s"),
    "error_m": ("Error", "{:.2f} m"),
    "predicted_error_m": ("Predicted", "{:.2f} m"),
    "verdict": ("Ended", "{}"),
}


def result_rows(results: Sequence["Result"]) -> list[list[str]]:
    """A header, then a row for each figure that applies, with a column for each method."""
    by_method = _rows("", _RESULT, [(result.method, result.to_dict()) for result in results])
    return [list(row) for row in zip(*by_method, strict=True) if set(row[1:]) != {"-"}]


def caption(result: "Result") -> str:
    scans = "scans, each held out with its block or track" if result.held_out else "test scans"
    return f"All {len(result.scans):,} {scans}, at the best guess. Unknown fixes count too."


def replay_rows(replays: Mapping[str, "Replay"]) -> list[list[str]]:
    return _rows("Strategy", _REPLAY, [(name, replay.to_dict()) for name, replay in replays.items()])


def drift_series(run: "Drift") -> tuple[str, list[float]]:
    """What is plotted: each period's mean error or, with only rooms, its share of wrong rooms."""
    figures = [period.errors.figures() for period in run.periods]
    errors_m, hits = (
        [math.nan if (figure := each[key]) is None else figure for each in figures]
        for key in ("mean_error_m", "room_hit_rate")
    )
    if all(map(math.isnan, errors_m)):
        return "Wrong room (%)", [100 - 100 * rate for rate in hits]
    return "Mean error (m)", errors_m


def drift_rows(run: "Drift") -> list[list[str]]:
    label, values = drift_series(run)
    rows = _rows("Period", _PERIOD, [(period.name, period.to_dict()) for period in run.periods])
    rows.append(["Mean", *[""] * len(_PERIOD)])
    known = [value for value in values if not math.isnan(value)]
    mean = sum(known) / len(known) if known else math.nan
    last = [label, *("-" if math.isnan(value) else f"{value:.2f}" for value in (*values, mean))]
    return [[*row, cell] for row, cell in zip(rows, last, strict=True)]


def _rows(
    corner: str, columns: Mapping[str, tuple[str, str]], named: Sequence[tuple[str, Mapping[str, object]]]
) -> list[list[str]]:
    """A header, then a row for each name and its figures."""
    rows = [[corner, *(label for label, _ in columns.values())]]
    for name, figures in named:
        cells = ((figures[key], shape) for key, (_, shape) in columns.items())
        rows.append([name, *("-" if value is None else shape.format(value) for value, shape in cells)])
    return rows
