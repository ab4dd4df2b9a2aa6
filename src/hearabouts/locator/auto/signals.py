"""Scans in the form that the evidence works on: strengths from 0 to 1, and numbers for names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Self

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints
from hearabouts.scans import Readings

__all__ = ["MIDDLE", "RANGE_DB", "Heard", "name_keys", "scramble", "strengths"]

RANGE_DB = 105.0
MIDDLE = 0.25  # maps centre their strengths on this, so that single precision can subtract their squares


def strengths(dbm: Floats) -> Floats:
    """p = (dBm + 105) / 105. It is positive for every reading, which leaves 0 to mean not heard."""
    p: Floats = np.maximum(dbm + RANGE_DB, 0.5) / RANGE_DB
    return p


def name_keys(names: Iterable[str]) -> Ints:
    """A 64-bit hash of each name, the same everywhere, so that names are matched by array operations."""
    return np.fromiter(map(_key, names), dtype=np.int64)


@lru_cache(maxsize=1 << 15)
def _key(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=8).digest(), signed=True)


def scramble(values: Ints) -> Ints:
    """A pseudo-random number for each value. Unlike a shuffle, it stays the same when others are added."""
    bits = values.astype(np.uint64)
    for _ in range(3):  # each step can be undone, so different values stay different
        bits = (bits ^ (bits >> 31)) * np.uint64(0x5851F42D4C957F2D) + 1
    return bits.view(np.int64)


@dataclass(frozen=True, eq=False)
class Heard:
    """Some scans as one area sees them: a small dense table of only the columns that they use."""

    columns: Ints  # (used,) among the area's transmitters
    p: Floats  # (scans, used)
    squares: Floats  # (scans,) Σp², including transmitters that belong to other areas
    cubes: Floats  # (scans,) Σp³, likewise
    partial: Bools

    @classmethod
    def gather(
        cls, rows: Ints, columns: Ints, p: Floats, squares: Floats, cubes: Floats, partial: Bools
    ) -> Self:
        """From a (row, column, p) for each reading."""
        wanted = np.bincount(columns) > 0
        table = np.zeros((len(squares), np.count_nonzero(wanted)), dtype=np.float32)
        table[rows, wanted.cumsum()[columns] - 1] = p
        return cls(wanted.nonzero()[0], table, squares, cubes, partial)

    @classmethod
    def of(cls, readings: Readings) -> Self:
        """From whole scans whose columns are the area's own, and which each heard something."""
        rows, p = readings.rows, strengths(readings.dbm)
        squares, cubes = (np.bincount(rows, p**n, len(readings)).astype(np.float32) for n in (2, 3))
        return cls.gather(rows, readings.columns, p, squares, cubes, np.zeros(len(readings), dtype=bool))

    def against(self, levels: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """(scans, cells) (Σ w d)² and Σ w d², where d is how far a reading is above a cell's level.

        ``levels`` is (transmitters, cells), less `MIDDLE`. ``weight`` has the shape and zeros of ``p``.
        """
        p, expected = self.p - MIDDLE, levels[self.columns]
        weighted = weight * p
        total = weighted.sum(axis=1, keepdims=True) - weight @ expected
        squares = weight @ (expected * expected) - 2 * weighted @ expected
        squares += (weighted * p).sum(axis=1, keepdims=True)
        return np.square(total, out=total), squares

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(
            self.columns, self.p[rows], self.squares[rows], self.cubes[rows], self.partial[rows]
        )
