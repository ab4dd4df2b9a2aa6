"""Telling what kind of source this is, and passing it to the reader for that kind."""

import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from hearabouts.errors import HearaboutsError
from hearabouts.formats import whereami
from hearabouts.formats.bundles import ZIP, folder_of, in_folder, in_zip, zip_errors
from hearabouts.formats.delimited import read_delimited
from hearabouts.formats.frames import read_frame
from hearabouts.formats.json_text import Placed, is_json, json_records
from hearabouts.formats.layout import Layout
from hearabouts.formats.limits import Limit
from hearabouts.formats.long import read_long
from hearabouts.formats.options import ReadOptions
from hearabouts.formats.records import read_records
from hearabouts.formats.sources import PIECE, Content, opened, text_pieces
from hearabouts.formats.table import Table
from hearabouts.formats.wide import read_wide
from hearabouts.formats.workbooks import read_workbook
from hearabouts.scans import Scans

__all__ = ["read_source"]

_SAMPLED = 20  # records in which whereami's are looked for, since the first may have heard nothing
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_source(source: Any, name: str, options: ReadOptions, notes: list[str]) -> tuple[Scans, list[str]]:
    """The scans and the ignored columns. The content decides the format, not the file's name."""
    try:
        if isinstance(source, pd.DataFrame):
            return _read_table(read_frame(source, notes), options)
        if folder := folder_of(source):
            return _read_in_dbm(whereami.in_bundle(in_folder(folder), options, notes), notes)
        with opened(source) as content:
            return _read_content(content, name, options, notes)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise HearaboutsError("its compressed data is damaged or cut off") from None
    except OSError as error:
        raise HearaboutsError(f"cannot read it: {error.strerror or error}") from None
    except UnicodeError as error:
        raise HearaboutsError(f"its text is broken: {error}") from None


def _read_content(
    content: Content, name: str, options: ReadOptions, notes: list[str]
) -> tuple[Scans, list[str]]:
    if content.head.startswith(ZIP):
        return _read_zip(content, options, notes)
    if content.head.startswith(_OLD_OFFICE):
        raise HearaboutsError("it is an old or password-protected Excel file; save it as plain xlsx or CSV")
    pieces = text_pieces(content, options.encoding, notes)
    first = next(pieces, "")
    if not first.strip():
        raise HearaboutsError("it is empty")
    if is_json(first):
        return _read_json(json_records(chain([first], pieces)), name, options, notes)
    return _read_table(read_delimited(chain([first], pieces), notes), options)


def _read_zip(content: Content, options: ReadOptions, notes: list[str]) -> tuple[Scans, list[str]]:
    packed = io.BytesIO()
    while piece := content.read(PIECE):
        packed.write(piece)
        Limit.WORKBOOK_BYTES.check(packed.tell())
    with zip_errors():
        bundle = in_zip(packed)
        if any(path.parts[:1] == ("xl",) for path in bundle):
            table = read_workbook(packed, options.sheet, notes)
        elif whereami.rooms_of(bundle):
            return _read_in_dbm(whereami.in_bundle(bundle, options, notes), notes)
        else:
            raise HearaboutsError(
                "it is a zip archive but no xlsx workbook; unpack it, or save it as xlsx or CSV"
            )
    return _read_table(table, options)


def _read_json(
    records: Iterator[Placed], name: str, options: ReadOptions, notes: list[str]
) -> tuple[Scans, list[str]]:
    head = list(islice(records, _SAMPLED))
    if any(whereami.is_whereami(record) for _, record in head):
        return _read_in_dbm(whereami.in_file(name, chain(head, records), options, notes), notes)
    return read_records(chain(head, records), options, notes)


def _read_in_dbm(records: Iterator[Placed], notes: list[str]) -> tuple[Scans, list[str]]:
    return read_records(records, ReadOptions(), notes)


def _read_table(table: Table, options: ReadOptions) -> tuple[Scans, list[str]]:
    if not table.blocks:
        if not table.typed_by_hand:
            return Scans.from_records([]), []
        raise HearaboutsError("it has a header, but no scans")
    layout = Layout.of(table, options)
    scans, transmitters = (read_long(layout), []) if layout.long else read_wide(layout)
    used = {*layout.roles.values(), *transmitters}
    unused = (index for index in range(len(table.headers)) if index not in used)
    # A separator at the end of each line makes a column with neither a name nor a value.
    return scans, [table.title(i) for i in unused if table.headers[i] or any(table.column(i).texts)]
