"""Options, and types of option, that several commands take."""

import math
from functools import partial
from pathlib import Path

import click
import platformdirs

__all__ = ["data_option", "folder_option", "position", "seconds"]

_data = partial(
    click.option,
    "--data",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: platformdirs.user_data_path("hearabouts"),
    show_default="your user's data folder",
)
data_option = _data(envvar="HEARABOUTS_DATA_DIR", show_envvar=True, help="The node's folder.")
folder_option = _data(help="The folder for this machine's scans.")


def seconds(text: str) -> float:
    """NaN would pass a `click.FloatRange`."""
    if not 0 <= (value := float(text)) <= 1e9:
        raise ValueError(f"{text} is not a number of seconds")
    return value


def position(text: str) -> dict[str, float]:
    """From ``X,Y``."""
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x + y):
        raise ValueError("write X,Y as two numbers of metres, such as 3.5,8")
    return {"x": x, "y": y}
