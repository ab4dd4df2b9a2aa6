"""Some rows of a table, with each distinct text kept once, and so parsed once.

In a wide table nearly every cell is the same filler, and a `SparseBlock` lists only the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearabouts.arrays import Bools, Ints

__all__ = ["SPARSE_FROM", "STRINGS", "Block", "SparseBlock", "make_block"]

SPARSE_FROM = 2 / 3  # the filler's share of the cells, from which listing the others takes less memory
STRINGS = np.dtypes.StringDType()  # a quarter of the size of Python's


@dataclass(frozen=True, eq=False)
class Block:
    """Cell ``i``, counted along the rows, holds ``texts[codes[i]]``. A text may be unused, or there twice."""

    width: int
    lines: Ints  # (rows,) where each row is in the source
    texts: NDArray[Any]
    codes: Ints

    @staticmethod
    def from_dense(lines: ArrayLike, texts: Sequence[str], codes: Ints) -> "Block":
        """From a (rows, columns) array of indices into ``texts``."""
        flat, width = codes.ravel(), codes.shape[1]
        counts = np.bincount(flat)
        if counts.max() < SPARSE_FROM * len(flat):
            return make_block(width, lines, texts, flat)
        places = np.flatnonzero(flat != counts.argmax())
        return make_block(width, lines, [texts[int(counts.argmax())], *texts], flat[places] + 1, places)

    def dense(self) -> Ints:
        """The (rows, columns) array of indices into `texts`."""
        return self.codes.reshape(-1, self.width)

    def column(self, index: int) -> Ints:
        """One column's indices into `texts`."""
        return self.codes[index :: self.width]

    def counts(self, columns: Bools) -> Ints:
        """How many cells of these columns hold each text."""
        return np.bincount(self.dense().compress(columns, axis=1).ravel(), minlength=len(self.texts))

    def tally(self, kinds: Ints, count: int) -> Ints:
        """How many cells of each kind each column has, as (columns, count), given each text's kind."""
        pairs = kinds.take(self.dense()) + np.arange(self.width) * count
        return np.bincount(pairs.ravel(), minlength=self.width * count).reshape(self.width, count)

    def cells(self, wanted: Bools, columns: Bools) -> tuple[Ints, Ints, Ints]:
        """The row, column and code of each cell of these columns whose text is ``wanted``, row by row."""
        codes = self.dense().compress(columns, axis=1)
        kept = wanted.take(codes)
        rows, among = np.divmod(np.flatnonzero(kept).astype(np.int32), np.int32(codes.shape[1]))
        return rows, np.flatnonzero(columns).take(among), codes[kept]

    def filled(self) -> Bools:
        """Which rows have any text."""
        written: Bools = self.texts != ""
        filled = written.take(self.column(0))
        filled[~filled] = written.take(self.dense()[~filled]).any(axis=1)
        return filled

    def take(self, rows: Bools) -> "Block":
        return Block(self.width, self.lines[rows], self.texts, self.dense()[rows].ravel())


@dataclass(frozen=True, eq=False)
class SparseBlock(Block):
    """Cell ``places[i]`` holds ``texts[codes[i]]``, and any other holds ``texts[0]``."""

    places: Ints  # ascending

    def dense(self) -> Ints:
        codes = np.zeros(len(self.lines) * self.width, dtype=self.codes.dtype)
        codes[self.places] = self.codes
        return codes.reshape(-1, self.width)

    def column(self, index: int) -> Ints:
        places = np.arange(index, len(self.lines) * self.width, self.width, dtype=np.int32)
        if not len(self.places):
            return np.zeros_like(places)
        found = np.searchsorted(self.places[:-1], places)
        return np.where(self.places[found] == places, self.codes[found], 0)

    def counts(self, columns: Bools) -> Ints:
        listed = self.codes[columns[self.places % self.width]]
        counts = np.bincount(listed, minlength=len(self.texts))
        counts[0] = len(self.lines) * columns.sum() - len(listed)
        return counts

    def tally(self, kinds: Ints, count: int) -> Ints:
        pairs = self.places % self.width * count + kinds[self.codes]
        tally = np.bincount(pairs, minlength=self.width * count).reshape(self.width, count)
        tally[:, kinds[0]] += len(self.lines) - tally.sum(axis=1)
        return tally

    def cells(self, wanted: Bools, columns: Bools) -> tuple[Ints, Ints, Ints]:
        if wanted[0]:
            return super().cells(wanted, columns)
        row, column = np.divmod(self.places, self.width)
        kept = wanted[self.codes] & columns[column]
        return row[kept], column[kept], self.codes[kept]

    def filled(self) -> Bools:
        blank = self.texts == ""
        odd = np.bincount(self.places[blank[self.codes] != blank[0]] // self.width, minlength=len(self.lines))
        return odd > 0 if blank[0] else odd < self.width

    def take(self, rows: Bools) -> Block:
        codes = self.dense()[rows].ravel()
        places = np.flatnonzero(codes)
        return SparseBlock(self.width, self.lines[rows], self.texts, codes[places], places.astype(np.int32))


def make_block(
    width: int, lines: ArrayLike, texts: ArrayLike, codes: Ints, places: Ints | None = None
) -> Block:
    """Sparse if given ``places``. Texts lose the spaces around them, and numbers get the narrowest type."""
    stripped = np.strings.strip(np.asarray(texts, dtype=STRINGS))
    narrow: Any = codes.astype(np.int16 if len(stripped) < 1 << 15 else np.int32)
    given = width, np.asarray(lines, dtype=np.int32), stripped, narrow
    return Block(*given) if places is None else SparseBlock(*given, places.astype(np.int32))
