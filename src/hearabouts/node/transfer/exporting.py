"""The export archive: a zip file with every floor, plan and labelled scan, and nothing secret."""

import base64
import json
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from hearabouts.errors import HearaboutsError
from hearabouts.formats.bundles import zip_errors
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.records import parsed
from hearabouts.scans import FloorKey, label_text

__all__ = ["MANIFEST", "read_archive", "write_archive", "write_lines"]

MANIFEST, _SCANS = "hearabouts.json", "scans.jsonl"
_VERSION = 1
_UNPACKED_BYTES = 2_000_000_000
_COMPRESSION = 3  # the usual 6 takes twice as long, for a fifth less


def write_archive(database: Database, stream: IO[bytes]) -> None:
    with (
        database.reading() as reader,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION) as archive,
    ):
        manifest = {"version": _VERSION, "floors": list(_floors(reader))} | _adapted_entries(reader)
        archive.writestr(MANIFEST, json.dumps(manifest))
        with archive.open(_SCANS, "w", force_zip64=True) as member:
            _write_scans(reader, member)


def write_lines(database: Database, stream: IO[bytes]) -> None:
    """The scans alone, one JSON object a line."""
    with database.reading() as reader:
        _write_scans(reader, stream)


def _write_scans(reader: sqlite3.Connection, stream: IO[bytes]) -> None:
    lines = reader.execute("SELECT json_set(body, '$.source', source) FROM scans ORDER BY seq")
    while some := lines.fetchmany(200):
        stream.write("".join(f"{line}\n" for (line,) in some).encode())


def _floors(reader: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    sql = """SELECT building, floor, plan, bounds, webp
        FROM floors LEFT JOIN pictures USING (building, floor) ORDER BY 1, 2"""
    for building, floor, plan, bounds, webp in reader.execute(sql):
        entry = {"building": building, "floor": floor, "plan": plan and json.loads(plan)}
        if webp:
            entry |= {"picture_bounds": json.loads(bounds), "picture": base64.b64encode(webp).decode()}
        yield entry


def _adapted_entries(reader: sqlite3.Connection) -> dict[str, Any]:
    """What unlabelled scans have taught, as `Adapted.read` takes it."""
    floors = reader.execute("SELECT building, floor, CAST(state AS BLOB) FROM adaptations ORDER BY 1, 2")
    return {
        "adaptations": [
            [building, floor, base64.b64encode(state).decode()] for building, floor, state in floors
        ],
        "calibrations": dict(
            reader.execute("SELECT device, CAST(state AS TEXT) FROM calibrations").fetchall()
        ),
    }


def read_archive(path: Path) -> tuple[dict[FloorKey, Any], Iterator[Any], dict[str, Any]]:
    """Each floor's layout, the scans' JSON objects, and the manifest. None is checked yet."""
    with _opened(path) as archive:
        manifest = parsed(archive.read(MANIFEST))
        if manifest["version"] != _VERSION:
            raise HearaboutsError("it was exported by a newer Hearabouts; upgrade this one")
        floors = {
            (label_text(f["building"]), label_text(f["floor"])): {"plan": f["plan"]}
            | {name: f.get(name) for name in ("picture_bounds", "picture")}
            for f in manifest["floors"]
        }
    return floors, _lines(path), manifest


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zip_errors("the export"), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _UNPACKED_BYTES:
                raise HearaboutsError(f"it unpacks to more than {_UNPACKED_BYTES:,} bytes")
            yield archive
    except (KeyError, TypeError) as error:
        raise HearaboutsError(f"the export is damaged ({error})") from None


def _lines(path: Path) -> Iterator[Any]:
    with _opened(path) as archive, archive.open(_SCANS) as member:
        yield from (parsed(line) for line in member if line.strip())
