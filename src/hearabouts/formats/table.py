"""A table of text cells, whatever it came from, kept so that memory follows the readings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd

from hearabouts.arrays import Bools, Ints, Texts
from hearabouts.errors import HearaboutsError
from hearabouts.formats.blocks import Block
from hearabouts.formats.limits import Limit

__all__ = ["BLOCK_CELLS", "Column", "Row", "Table", "blocks_of_rows"]

BLOCK_CELLS = 1 << 18
Row = tuple[int, list[str]]
"""A line number, and the cells that start on that line."""


@dataclass(frozen=True, eq=False)
class Column:
    """One column, in which row ``i`` holds ``texts[codes[i]]``."""

    table: "Table"
    header: str
    texts: list[str]  # distinct
    codes: Ints

    def spread(self, values: Sequence[str]) -> Texts:
        """One value per row, from one per text."""
        return np.array(values, dtype=object)[self.codes]

    def fault(self, text: str, cause: str) -> HearaboutsError:
        """An error about the first cell that holds this text."""
        row = int(np.argmax(self.codes == self.texts.index(text)))
        return self.table.fault(self.table.lines[row], self.header, text, cause)

    def fault_in(self, rows: Bools, cause: str) -> HearaboutsError:
        """An error about the first of these rows."""
        row = int(np.argmax(rows))
        return self.table.fault(self.table.lines[row], self.header, self.texts[self.codes[row]], cause)


@dataclass(eq=False)
class Table:
    """Headers and rows, with what the reader decided about them so far."""

    headers: list[str]
    notes: list[str]
    line_word: str = "line"
    typed_by_hand: bool = True  # a DataFrame's rows and labels are taken as they are
    blocks: list[Block] = field(default_factory=list)

    def fill(self, blocks: Iterable[Block]) -> Self:
        Limit.COLUMNS.check(len(self.headers))
        cells = empty = 0
        for block in blocks:
            cells += len(block.codes)
            Limit.CELLS.check(cells)
            filled = block.filled() | (not self.typed_by_hand)
            empty += int((~filled).sum())
            if filled.any():
                self.blocks.append(block if filled.all() else block.take(filled))
        if empty:
            self.notes.append(f"empty rows skipped: {empty:,}")
        return self

    @cached_property
    def lines(self) -> Ints:
        return np.concatenate([np.empty(0, dtype=np.int32), *(block.lines for block in self.blocks)])

    def end_row(self, end: int) -> Row:
        """The first row, for 0, or the last, for -1."""
        block = self.blocks[end]
        return int(block.lines[end]), block.texts.take(block.dense()[end]).tolist()

    def drop_end_row(self, end: int) -> None:
        block = self.blocks[end]
        self.blocks[end] = block.take(block.lines != block.lines[end])
        self.blocks = [block for block in self.blocks if len(block.lines)]
        vars(self).pop("lines", None)

    def runs(self, columns: Sequence[int]) -> tuple["Table", Ints]:
        """A table of the first row of each run that is alike in these columns, and each row's run."""
        firsts = []
        for block in self.blocks:
            firsts.append(first := np.arange(len(block.lines)) == 0)
            for codes in map(block.column, columns):
                first[1:] |= codes[1:] != codes[:-1]
        blocks = [block.take(first) for block, first in zip(self.blocks, firsts, strict=True)]
        return replace(self, blocks=blocks), np.cumsum(np.concatenate(firsts), dtype=np.int32) - 1

    def column(self, index: int) -> Column:
        texts: list[str] = []
        parts = [np.empty(0, dtype=np.int32)]
        for block in self.blocks:
            codes, used = pd.factorize(block.column(index), size_hint=1 << 10)
            parts.append(np.add(codes, len(texts), dtype=np.int32))
            texts += block.texts[used].tolist()
        merged, distinct = pd.factorize(np.array(texts, dtype=object))
        return Column(
            self, self.title(index), distinct.tolist(), merged.astype(np.int32).take(np.concatenate(parts))
        )

    def title(self, index: int) -> str:
        """A column's name for people."""
        return self.headers[index] or f"#{index + 1}"

    def fault(self, line: int, header: str, text: str, cause: str) -> HearaboutsError:
        cell = f"{text[:40]!r}" if text else "the empty cell"
        return HearaboutsError(f"{self.line_word} {line}, column {header:.40}: {cell} {cause}")


def blocks_of_rows(rows: Iterable[Row], width: int) -> Iterator[Block]:
    """Blocks from rows that each have ``width`` cells."""
    lines: list[int] = []
    cells: list[list[str]] = []
    for line, row in chain(rows, [(0, [])]):
        if row:
            lines.append(line)
            cells.append(row)
        if lines and (not row or len(lines) * width >= BLOCK_CELLS):
            codes, texts = pd.factorize(np.array(cells, dtype=object).ravel())
            yield Block.from_dense(lines, texts.tolist(), codes.reshape(-1, width))
            lines, cells = [], []
