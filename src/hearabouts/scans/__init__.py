"""The scan types: one `Scan`, many `Scans`, and the `Readings` inside them."""

from hearabouts.scans.collection import TEXT_FIELDS, Scans
from hearabouts.scans.names import (
    FloorKey,
    floor_label,
    floor_names,
    floor_path,
    label_text,
    transmitter_name,
)
from hearabouts.scans.readings import Readings
from hearabouts.scans.scan import Scan

__all__ = [
    "TEXT_FIELDS",
    "FloorKey",
    "Readings",
    "Scan",
    "Scans",
    "floor_label",
    "floor_names",
    "floor_path",
    "label_text",
    "transmitter_name",
]
