"""A column of dates and times, as Unix seconds."""

import math
import re
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from hearabouts.arrays import Floats
from hearabouts.formats.layout import Layout
from hearabouts.formats.numerals import MISSING, parse_number, read_numbers, tidy
from hearabouts.formats.options import ReadOptions, column_option, option
from hearabouts.formats.table import Column
from hearabouts.scans.scan import LATEST_S

__all__ = ["read_times"]

_DAY_S = 86_400
_SERIAL_1970 = 25_569  # a spreadsheet counts days from the end of 1899
_SERIALS = (40_179, 55_153)  # 2010 to 2050
_EARLIEST_S = datetime.min.replace(tzinfo=UTC).timestamp()
_PACKED = re.compile(r"(20\d\d[01]\d[0-3]\d)(?:([0-2]\d[0-5]\d[0-5]\d)(\d{3})?)?")
_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?")
_IN_DIGITS = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)[.,]?(.*)")
_YEAR_OR_MONTH = re.compile(r"\d{4}\D+\d|\d\W*[A-Z]{3,}\W+\d\d|[A-Z]{3,}\W+\d+\D+\d\d")


def read_times(layout: Layout) -> Floats:
    """Each row's time, from a time column, a date column, or a date and a time of day."""
    columns = [layout.column(role) for role in ("date", "time") if role in layout.roles]
    if len(columns) == 2 and any(_CLOCK.fullmatch(text.upper()) for text in columns[1].texts):
        day, clock = (_seconds(column, layout.options, "") for column in columns)
        seconds = day + np.nan_to_num(clock)
    else:
        columns, unit = columns[-1:], layout.header("time" if "time" in layout.roles else "date").unit
        seconds = _seconds(columns[0], layout.options, unit)
    if (wild := (seconds < _EARLIEST_S) | (seconds >= LATEST_S)).any():
        raise columns[0].fault_in(wild, "is too far in the past or the future to be a time")
    return seconds


def _seconds(column: Column, options: ReadOptions, unit: str) -> Floats:
    def filled() -> Iterator[str]:
        return (text for text in column.texts if text.lower() not in MISSING)

    if (
        (first := next(filled(), None))
        and parse_number(first)
        and (options.dates == "seconds" or not all(map(_PACKED.fullmatch, filled())))
    ):
        return _counted(column, options, unit)
    given = list(filled())
    moments: dict[str, datetime] = {}
    for text in given:
        try:
            moments[text] = datetime.fromisoformat(_unpacked(text))
        except ValueError:
            continue
    others = [text for text in given if text not in moments]
    order = options.dates if options.dates in ("dmy", "mdy", "ymd") else _date_order(column, others)
    moments |= {text: _written_out(column, text, order) for text in others}
    if any(moment.tzinfo is None for moment in moments.values()):
        column.table.notes.append(f"column {column.header} names no time zone, and was read as UTC")
    seconds = {
        text: (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        for text, moment in moments.items()
    }
    return np.array([seconds.get(text, math.nan) for text in column.texts])[column.codes]


def _unpacked(text: str) -> str:
    """ISO 8601 for 20270105093000, which would otherwise be taken as having a digit for the T."""
    match = _PACKED.fullmatch(text) if text.isdigit() else None
    return text if match is None else f"{match[1]}T{match[2] or '000000'}.{match[3] or 0}"


def _counted(column: Column, options: ReadOptions, unit: str) -> Floats:
    (counts,) = read_numbers([column], options.decimal, [{"": 1.0}])
    given = counts[~np.isnan(counts)]
    if options.dates == "spreadsheet":
        counts = np.round((counts - _SERIAL_1970) * _DAY_S, 3)
    elif unit == "ms":
        counts = counts / 1000
    elif options.dates is None and unit != "s" and ((given >= _SERIALS[0]) & (given < _SERIALS[1])).all():
        choices = option("dates", "spreadsheet", "seconds")
        raise column.fault_in(counts > 0, f"may be a spreadsheet's day number or seconds; give {choices}")
    else:
        for _ in ("milliseconds", "microseconds", "nanoseconds"):
            counts = np.where(counts >= LATEST_S, counts / 1000, counts)
    return counts


def _date_order(column: Column, texts: list[str]) -> str:
    """Whether the day or the month comes first in dates such as 01/02/2027."""
    dates = {text: match for text in texts if (match := _IN_DIGITS.fullmatch(tidy(text)))}
    # No country writes the month first with points between.
    if any(int(date[1]) > 12 or date[2] == "." for date in dates.values()):
        return "dmy"
    if not any(int(date[3]) > 12 for date in dates.values()):
        for text, date in dates.items():
            if int(date[1]) != int(date[3]):
                raise column.fault(
                    text, f"may have the day or the month first; give {option('dates', 'dmy', 'mdy')}"
                )
    return "mdy"


def _written_out(column: Column, text: str, order: str) -> datetime:
    spelling = tidy(text).upper()
    if _CLOCK.fullmatch(spelling):
        spelling = f"1970-01-01 {spelling}"
    elif date := _IN_DIGITS.fullmatch(spelling):
        part = dict(zip(order, (date[1], date[3], date[4]), strict=True))
        year = int(part["y"]) + (2000 if len(part["y"]) < 4 else 0)
        spelling = f"{year}-{part['m']:0>2}-{part['d']:0>2}{date[5]}"
        if int(part["m"]) > 12:  # pandas would swap the day and the month
            raise column.fault(
                text, f"is not a date in the order {order}, which other rows or the options give"
            )
    # In "GMT+2" pandas follows POSIX, and takes the zone to be two hours behind.
    spelling = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", spelling)
    try:
        return datetime.fromisoformat(spelling)
    except ValueError:
        pass
    try:
        with warnings.catch_warnings(action="error"):  # pandas 2 only warns when it drops a zone such as CET
            if _YEAR_OR_MONTH.search(spelling):
                return pd.Timestamp(spelling).round("us").to_pydatetime()
    except (ValueError, OverflowError, Warning):
        pass
    raise column.fault(
        text,
        "is not a time such as 2027-01-05T09:30:00Z or Unix seconds; "
        f"to do without times, give {column_option(column.header, 'ignore')}",
    )
