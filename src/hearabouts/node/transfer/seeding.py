"""Taking floors from a model file, so that a node need not tune what a fleet has tuned.

The scans and the plan are imported like any others. The floor's state waits in the data folder as a *seed*,
which the learner uses if the floor's scans, plan and settings are exactly those that it was learned from.
"""

import json
import logging
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hearabouts.files import replacing
from hearabouts.locator import Settings, model_file
from hearabouts.locator.fitting import floor_type
from hearabouts.locator.method import State
from hearabouts.locator.plans import stored_plans
from hearabouts.node.storage.records import digest
from hearabouts.node.storage.site import Row
from hearabouts.plan import Plan
from hearabouts.scans import FloorKey, Scans, floor_label

__all__ = ["ModelFloor", "read_model", "take_seed"]

_FOLDER, _MARK = "seeds", "learned-from"

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ModelFloor:
    """One floor of a model file. It has no ``state`` if the node could not use it."""

    key: FloorKey
    scans: Scans
    plan: Plan | None
    settings: Settings
    state: State | None

    def leave_seed(self, folder: Path, rows: Sequence[Row]) -> None:
        """``rows`` are being stored on it. The node may have dropped readings, or other files added scans."""
        counts = [len(row.heard) for row in rows]
        if self.state is None or counts != self.scans.readings.counts.tolist():
            return
        mark = _mark([row.digest for row in rows], self.plan, self.settings)
        arrays: dict[str, Any] = {_MARK: np.array(mark), **self.state}
        (folder / _FOLDER).mkdir(exist_ok=True)
        with replacing(_path(folder, self.key)) as stream:
            np.savez(stream, **arrays)


def read_model(
    path: Path, method: str, wanted: Callable[[FloorKey], bool]
) -> Iterator[tuple[FloorKey, ModelFloor | None]]:
    """Every floor's name, with its contents if it is wanted, for a node that runs ``method``."""
    with model_file.reading(path) as (header, stored):
        settings = Settings(**header["settings"])
        entries = {tuple(entry[0]): entry for entry in header["plans"]}
        for key, scans, state in stored:
            if not wanted(key):
                yield key, None
                continue
            plan = stored_plans([entries[key]])[key] if key in entries else None
            if state is not None and settings == Settings(method):
                floor_type(settings)(key, scans, settings, plan, state)  # a damaged state is refused now
                yield key, ModelFloor(key, scans, plan, settings, state)
            else:
                yield key, ModelFloor(key, scans, plan, settings, None)


def take_seed(
    folder: Path, key: FloorKey, digests: Sequence[str], plan: Plan | None, settings: Settings
) -> State | None:
    """The state that was learned from just these scans, if a seed holds it. A seed serves once."""
    path = _path(folder, key)
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            state = dict(archive)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        _log.warning("%r: tuning afresh, since %s is unreadable: %s", floor_label(key), path, error)
        return None
    finally:
        with suppress(OSError):
            path.unlink()
    if str(state.pop(_MARK, "")) != _mark(digests, plan, settings):
        _log.info("%r: tuning afresh, since it differs from the imported model's floor", floor_label(key))
        return None
    _log.info("%r: took its tuning from the imported model", floor_label(key))
    return state


def _path(folder: Path, key: FloorKey) -> Path:
    return folder / _FOLDER / f"{digest(json.dumps(key))}.npz"


def _mark(digests: Sequence[str], plan: Plan | None, settings: Settings) -> str:
    drawn = plan and plan.to_geojson()["features"]
    return digest(json.dumps([model_file.STATE_REVISION, asdict(settings), drawn, digests], sort_keys=True))
