"""Array types, and the index arithmetic that several packages share."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

__all__ = ["Bools", "Floats", "Ints", "Texts", "chunks", "factorize", "indices_in", "members", "ranges"]

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]

Key = TypeVar("Key", bound=Hashable)


def factorize(values: Iterable[Key]) -> tuple[Ints, list[Key]]:
    """Each value's number, and the distinct values in order of first appearance."""
    numbers: dict[Key, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, values), dtype=np.intp)
    return codes, list(numbers)


def indices_in(known: Iterable[Key], values: Iterable[Key]) -> Ints:
    """Each value's index among ``known``, or −1."""
    numbers = {value: number for number, value in enumerate(known)}
    return np.array([numbers.get(value, -1) for value in values], dtype=np.intp)


def members(codes: Ints, groups: int) -> list[Ints]:
    """For each of ``groups`` codes, the ascending indices that hold it."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes, minlength=groups)))[:groups]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """``arange(start, start + length)`` for each pair, joined."""
    offsets: Ints = (starts - lengths.cumsum() + lengths).repeat(lengths)
    return offsets + np.arange(len(offsets))


def chunks(total: int, size: int) -> Iterator[slice]:
    """Slices of at most ``size`` that cover ``range(total)``."""
    return (slice(start, min(start + size, total)) for start in range(0, total, size))
