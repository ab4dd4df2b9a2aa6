"""CSV and TSV: from text to a `Table`."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from hearabouts.errors import HearaboutsError
from hearabouts.formats.blocks import Block
from hearabouts.formats.limits import Limit
from hearabouts.formats.margins import HEAD_ROWS, find_header, header_score, table_under, trim
from hearabouts.formats.splitting import split_plain
from hearabouts.formats.table import Row, Table, blocks_of_rows

__all__ = ["read_delimited"]

_SEPARATORS = "\t;|,"  # the comma is last, so that on a tie it is left to be a decimal mark


def read_delimited(pieces: Iterator[str], notes: list[str]) -> Table:
    """The table in a text that comes in pieces of whole lines."""
    first = io.StringIO(next(pieces))
    head = list(islice(first, HEAD_ROWS))
    Limit.COLUMNS.check(max(line.count(mark) for line in head or [""] for mark in _SEPARATORS))
    # The separators that do not occur all give one column, and the tab stands for them.
    marks = [mark for mark in _SEPARATORS if mark == "\t" or any(mark in line for line in head)]
    heads = {mark: _head_rows(head, mark) for mark in marks}
    separator = max(heads, key=lambda mark: _fit(heads[mark]))
    table, header_line = table_under(heads[separator], notes)

    # Once glibc has freed so large a block, it reuses each piece's arrays for the next (mallopt(3), on the
    # dynamic threshold). Fresh pages for each piece took a fifth of the time. This block is never touched.
    np.empty(16 << 20, dtype=np.uint8)
    body = _Body(separator, len(table.headers), header_line)
    table.fill(body.blocks(chain(["".join(head[header_line:]) + first.read()], pieces)))
    trim(table)
    short = table.lines[np.isin(table.lines, body.short_lines)]
    if len(short) == 1 and len(table.lines) > 2 and short[0] == table.lines[-1]:
        raise HearaboutsError(
            f"line {short[0]}, the last, has fewer cells than all the others; is the file cut off?"
        )
    if len(short):
        notes.append(f"short rows filled with empty cells: {len(short):,}, the first on line {short[0]}")
    return table


def _head_rows(head: list[str], separator: str) -> list[Row]:
    """The first rows, each with the line on which it ends."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for cells in reader:
            rows.append((reader.line_num, cells))
    except csv.Error:
        pass  # with the wrong separator a whole line is one cell, which can be too long for the csv module
    return rows


def _fit(rows: list[Row]) -> tuple[int, int]:
    """How well a separator splits the header."""
    header = find_header(rows)
    if header is None:
        return -1, 0
    cells = header[1]
    unsplit = len(cells) == 1 and any(mark in cells[0] for mark in _SEPARATORS)
    return (-2, 0) if unsplit else (header_score(cells)[0], len(cells))


class _Body:
    """Splits the lines below the header."""

    def __init__(self, separator: str, width: int, header_line: int) -> None:
        self.separator = separator
        self.width = width
        self.line = header_line  # the last one read
        self.short_lines: list[int] = []

    def blocks(self, pieces: Iterator[str]) -> Iterator[Block]:
        for piece in pieces:
            if not piece.lstrip("\n"):
                self.line += len(piece)
                continue
            block = split_plain(piece, self.separator, self.width, self.line + 1)
            if block is None:
                yield from blocks_of_rows(self._rows(piece, pieces), self.width)
            else:
                self.line += len(block.lines)
                yield block

    def _rows(self, piece: str, pieces: Iterator[str]) -> Iterator[Row]:
        """The general way, with the csv module. It goes on until a row ends where a piece does."""
        available = 0

        def lines() -> Iterator[str]:
            nonlocal available
            for text in chain([piece], pieces):
                available += text.count("\n")
                yield from io.StringIO(text)
            # The csv module closes an open quote at the end without a word, and the rows in it are lost.
            raise csv.Error

        start = self.line
        reader = csv.reader(lines(), delimiter=self.separator, skipinitialspace=True)
        while not available or reader.line_num < available:
            line = self.line + 1
            try:
                cells = next(reader)
            except csv.Error:
                raise HearaboutsError(
                    f"line {line} has a quotation mark that is never closed, "
                    f"or a cell of over {csv.field_size_limit():,} characters"
                ) from None
            self.line = start + reader.line_num
            if self.line > line and any(self._holds_a_row(cell) for cell in cells):
                raise HearaboutsError(f"line {line} has a quotation mark that is open until line {self.line}")
            if len(cells) == self.width:
                yield line, cells
            elif "".join(cells).strip():
                yield line, self._fitted(line, cells)

    def _holds_a_row(self, cell: str) -> bool:
        return "\n" in cell and cell.count(self.separator) >= max(self.width - 1, 3)

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        if "".join(cells[self.width :]).strip():
            raise HearaboutsError(
                f"line {line} has {len(cells):,} cells, but the header has {self.width:,}; "
                f"a cell that holds {self.separator!r} needs quotation marks"
            )
        if len(cells) < self.width:
            self.short_lines.append(line)
        return cells[: self.width] + [""] * (self.width - len(cells))
