"""The model file: a NumPy ``.npz`` archive with a JSON header and no pickle. See docs/model-file.md.

The scans, settings and adaptations are the truth. The state only saves time, and is learned again when it
was written by a release whose methods differ.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearabouts.arrays import factorize
from hearabouts.errors import HearaboutsError
from hearabouts.files import replacing
from hearabouts.locator.archive import DAMAGE, Arrays, TooLarge, header_array, opened
from hearabouts.locator.method import State
from hearabouts.locator.settings import Settings
from hearabouts.scans import TEXT_FIELDS, FloorKey, Readings, Scans

__all__ = ["FORMAT_VERSION", "MAX_UNPACKED_BYTES", "STATE_REVISION", "reading", "write"]

FORMAT = "hearabouts-model"
FORMAT_VERSION = 1
STATE_REVISION = 1  # raise when a method's state changes its meaning, or auto's maps are drawn otherwise
MAX_UNPACKED_BYTES = 4 << 30  # some ten million scans

StoredFloor = tuple[FloorKey, Scans, State | None]


def write(
    path: str | os.PathLike[str],
    settings: Settings,
    floors: Mapping[FloorKey, tuple[Scans, State]],
    plans: Mapping[FloorKey, object],
    adaptations: Mapping[FloorKey, bytes] = {},
    calibrations: Mapping[str, object] = {},
) -> None:
    arrays: dict[str, Any] = {}
    described = []
    for number, (key, (scans, state)) in enumerate(floors.items()):
        names, columns = _pack(scans)
        described.append({"key": key, "state": list(state), **names})
        arrays |= {f"{number}/scans/{name}": column for name, column in columns.items()}
        arrays |= {f"{number}/state/{name}": array for name, array in state.items()}
        if key in adaptations:
            arrays[f"{number}/adaptation"] = np.frombuffer(adaptations[key], np.uint8)
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "state_revision": STATE_REVISION,
        "settings": asdict(settings),
        "floors": described,
        "plans": list(plans.items()),
        "calibrations": calibrations,
    }
    if (size := sum(array.nbytes for array in arrays.values())) > 0.99 * MAX_UNPACKED_BYTES:
        raise HearaboutsError(
            f"the model would take {size:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}; "
            "fit each building into a file of its own"
        )
    with replacing(path) as stream:
        np.savez(stream, header=header_array(header), **arrays)


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Any], Iterator[StoredFloor]]]:
    """A file's header and floors. A fault in building a model from them is reported as the file's."""
    try:
        with Path(path).open("rb") as stream:
            if stream.read(2) != b"PK":
                raise _foreign(path)
            with opened(stream, MAX_UNPACKED_BYTES) as (header, archive):
                _check(path, header)
                header["adaptations"] = {
                    tuple(floor["key"]): bytes(archive[name])
                    for number, floor in enumerate(header["floors"])
                    if (name := f"{number}/adaptation") in archive
                }
                yield header, _floors(archive, header)
    except HearaboutsError:
        raise
    except OSError as error:
        raise HearaboutsError(f"cannot read {path}: {error.strerror}") from error
    except TooLarge as error:
        raise HearaboutsError(f"{path} {error}") from None
    except DAMAGE as error:
        raise HearaboutsError(
            f"{path} is cut short or damaged ({error}); copy it again, or fit a new one from the scans"
        ) from error


def _foreign(path: object) -> HearaboutsError:
    return HearaboutsError(f"{path} is not a Hearabouts model; `hearabouts fit` makes one")


def _check(path: object, header: Any) -> None:
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _foreign(path)
    if header["version"] > FORMAT_VERSION:
        raise HearaboutsError(
            f"{path} is in model format {header['version']}, which is newer than this release's "
            f"{FORMAT_VERSION}; upgrade Hearabouts"
        )


def _floors(archive: Arrays, header: dict[str, Any]) -> Iterator[StoredFloor]:
    for number, floor in enumerate(header["floors"]):
        scans = _unpack(floor, {name: archive[f"{number}/scans/{name}"] for name in _COLUMNS})
        state = {name: archive[f"{number}/state/{name}"] for name in floor["state"]}
        building, level = floor["key"]
        yield (building, level), scans, state if header["state_revision"] == STATE_REVISION else None


_COLUMNS = ("starts", "columns", "dbm", "xy", "time", "partial", "texts")


def _pack(scans: Scans) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The scans' text for the header, and their numbers for the archive."""
    readings = scans.readings.restrict(scans.readings.heard_transmitters())
    codes, texts = zip(*(factorize(getattr(scans, name).tolist()) for name in TEXT_FIELDS), strict=True)
    names = {
        "transmitters": readings.transmitters,
        "info": {name: scans.info[name] for name in readings.transmitters if name in scans.info},
        "texts": dict(zip(TEXT_FIELDS, texts, strict=True)),
    }
    numbers = (readings.starts, readings.columns, readings.dbm, scans.xy, scans.time, scans.partial)
    return names, dict(zip(_COLUMNS, (*numbers, np.array(codes, dtype=np.int32)), strict=True))


def _unpack(names: dict[str, Any], arrays: Arrays) -> Scans:
    readings = Readings(tuple(names["transmitters"]), arrays["starts"], arrays["columns"], arrays["dbm"])
    readings.check()
    texts = {
        name: np.array(values, dtype=object)[codes]
        for (name, values), codes in zip(names["texts"].items(), arrays["texts"], strict=True)
    }
    return Scans.build(
        readings, info=names["info"], xy=arrays["xy"], time=arrays["time"], partial=arrays["partial"], **texts
    )
