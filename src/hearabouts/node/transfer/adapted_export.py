"""What unlabelled scans have taught, as it travels in an export or a model file."""

import base64
import json
import sqlite3
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hearabouts.errors import HearaboutsError
from hearabouts.locator import model_file
from hearabouts.locator.adaptation import Adaptation
from hearabouts.node.access import check_name
from hearabouts.node.learning.adapting import stored_calibration
from hearabouts.scans import FloorKey, floor_label, label_text

__all__ = ["Adapted"]


@dataclass
class Adapted:
    floors: dict[FloorKey, bytes] = field(default_factory=dict)
    devices: dict[str, str] = field(default_factory=dict)

    def read(self, manifest: Mapping[str, Any], note: Callable[[str], object]) -> None:
        """A damaged state is left out with a note, since it can be learned again."""
        try:
            for building, floor, text in manifest.get("adaptations", []):
                key = label_text(building), label_text(floor)
                try:
                    Adaptation.from_bytes(state := base64.b64decode(text))
                    self.floors[key] = state
                except HearaboutsError as error:
                    note(f"{floor_label(key)}: {error}")
            for device, text in manifest.get("calibrations", {}).items():
                try:
                    check_name("a device's name", device)
                    stored_calibration(text)
                    self.devices[device] = text
                except HearaboutsError as error:
                    note(f"{device!r:.60}: {error}")
        except (AttributeError, TypeError, ValueError) as error:
            raise HearaboutsError(f"the export is damaged ({error})") from None

    def read_model(self, path: Path) -> None:
        with model_file.reading(path) as (header, _):
            for key, state in header["adaptations"].items():
                Adaptation.from_bytes(state)
                self.floors[key] = state
            for device, fields in header.get("calibrations", {}).items():
                stored_calibration(text := json.dumps(fields))
                self.devices[device] = text

    def store(self, writer: sqlite3.Connection, wanted: Container[FloorKey]) -> None:
        """What the node has learned for itself stays."""
        rows = [(*key, state) for key, state in self.floors.items() if key in wanted]
        writer.executemany("INSERT OR IGNORE INTO adaptations VALUES (?, ?, ?)", rows)
        writer.executemany("INSERT OR IGNORE INTO calibrations VALUES (?, ?)", self.devices.items())
