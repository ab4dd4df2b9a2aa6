"""From a file or a DataFrame to `Scans`."""

import os
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from hearabouts.errors import naming
from hearabouts.formats.options import ReadOptions
from hearabouts.formats.report import ReadReport
from hearabouts.scans import Scans

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["read_scans", "read_survey", "source_name"]

Source: TypeAlias = "str | os.PathLike[str] | IO[bytes] | IO[str] | pd.DataFrame"


def read_scans(source: Source, **options: Any) -> Scans:
    """The scans in a path, in ``"-"`` (standard input), in a file object or in a DataFrame.

    The source is a wide or a long table (CSV, TSV or xlsx) or JSON scans, in gzip or not. It may also
    be a FIND3 dump, or whereami's folder or a zip file of it. Most need no option.
    Where the reader cannot know, its `HearaboutsError` names the option that settles the matter.

    :param columns: a role for each column whose name the reader does not know, as in ``{"Etage": "floor"}``.
    :param origin: the latitude and longitude of x = y = 0, for positions in degrees.
    :param signal: ``"windows"``, ``"networkmanager"`` or ``"iwlist"``, for readings that are not in dBm.
    :param unheard: a further value that means not heard. With it, no filler is inferred.
    :param dates: ``"dmy"``, ``"mdy"`` or ``"ymd"``; for times as numbers, ``"seconds"`` or ``"spreadsheet"``.
    :param decimal: ``"point"`` or ``"comma"``, for numbers such as 1,234.
    :param sheet: the name of the sheet to read from a workbook.
    :param encoding: the text's encoding, such as ``"cp1252"``.
    """
    return _read(source, options, [])[0]


def read_survey(source: Source, **options: Any) -> tuple[Scans, ReadReport]:
    """As `read_scans`, with a report of what was read, ignored and decided."""
    notes: list[str] = []
    scans, ignored = _read(source, options, notes)
    return scans, ReadReport.of(source_name(source), scans, ignored, notes)


def _read(source: Source, options: Mapping[str, Any], notes: list[str]) -> tuple[Scans, list[str]]:
    from hearabouts.formats.dispatch import read_source  # here, because it imports pandas

    checked = ReadOptions.of(options)
    with naming(name := source_name(source)):
        return read_source(source, name, checked, notes)


def source_name(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    if hasattr(source, "columns"):
        return "the DataFrame"
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "the input"
