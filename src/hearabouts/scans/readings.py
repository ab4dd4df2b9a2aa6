"""Signal strengths of many scans, stored by row. What is not stored was not heard."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Self

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints, factorize, ranges

if TYPE_CHECKING:
    from scipy.sparse import csr_array

__all__ = ["NOT_HEARD_MARK", "STRONGEST_DBM", "UNHEARD_DBM", "Readings", "is_heard"]

UNHEARD_DBM = -110.0  # this or weaker is below any receiver's reach, so it is a filler such as -200
NOT_HEARD_MARK = 100.0  # the filler of UJIIndoorLoc and many later data sets
STRONGEST_DBM = 0.0  # above this a value is a percentage or a quality, not dBm


def is_heard(dbm: Floats) -> Bools:
    """Which values are readings, and not NaN or a filler for "not heard"."""
    heard: Bools = (dbm > UNHEARD_DBM) & (dbm != NOT_HEARD_MARK)
    return heard


@dataclass(frozen=True, eq=False)
class Readings:
    """Scan ``i`` heard ``columns[starts[i]:starts[i + 1]]`` at those entries of ``dbm``.

    This is the compressed-row layout. It is not a SciPy matrix, where an absent entry would mean 0 dBm.
    """

    transmitters: tuple[str, ...]
    starts: Ints  # (scans + 1,)
    columns: Ints  # (readings,) int32, into transmitters
    dbm: Floats  # (readings,) float32

    @classmethod
    def from_entries(
        cls, scans: int, transmitters: Sequence[str], rows: Ints, columns: Ints, dbm: Floats
    ) -> Self:
        """From one (row, column, dBm) triple per reading, with ``rows`` ascending and no pair repeated."""
        starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=scans))])
        return cls(tuple(transmitters), starts, columns.astype(np.int32), dbm.astype(np.float32))

    @classmethod
    def from_dense(cls, transmitters: Sequence[str], dbm: Floats) -> Self:
        """From a (scans, transmitters) table, in which NaN and the fillers mean not heard."""
        rows, columns = np.nonzero(is_heard(dbm))
        return cls.from_entries(len(dbm), transmitters, rows, columns, dbm[rows, columns])

    @classmethod
    def from_mappings(cls, scans: Sequence[Mapping[str, float]]) -> Self:
        """From one ``{transmitter: dBm}`` per scan, already checked by `Scan`."""
        columns, transmitters = factorize(chain.from_iterable(scans))
        dbm = np.fromiter(chain.from_iterable(scan.values() for scan in scans), dtype=np.float32)
        starts = np.cumsum([0, *map(len, scans)])
        return cls(tuple(transmitters), starts, columns.astype(np.int32), dbm)

    @classmethod
    def concat(cls, parts: Sequence["Readings"]) -> Self:
        """All the parts' scans in order, with transmitters matched by name."""
        numbers, transmitters = factorize(name for part in parts for name in part.transmitters)
        renumbered = np.split(numbers.astype(np.int32), np.cumsum([len(p.transmitters) for p in parts]))
        return cls(
            tuple(transmitters),
            np.cumsum(np.concatenate([[0], *(part.counts for part in parts)])),
            np.concatenate([new[part.columns] for new, part in zip(renumbered, parts, strict=False)]),
            np.concatenate([part.dbm for part in parts]),
        )

    def check(self) -> None:
        """Raise ValueError unless the arrays agree. Sparse products trust their indices blindly."""
        whole = self.starts[0] == 0 and self.starts[-1] == len(self.columns) == len(self.dbm)
        in_range = ((self.columns >= 0) & (self.columns < len(self.transmitters))).all()
        if not (whole and in_range and (self.counts >= 0).all() and is_heard(self.dbm).all()):
            raise ValueError("the readings are inconsistent")

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> Ints:
        """How many transmitters each scan heard."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def rows(self) -> Ints:
        """Each reading's scan."""
        return np.repeat(np.arange(len(self)), self.counts)

    def take(self, rows: Ints) -> Self:
        """The scans at these indices."""
        counts = self.starts[rows + 1] - self.starts[rows]
        entries = ranges(self.starts[rows], counts)
        starts = np.concatenate([[0], np.cumsum(counts)])
        return type(self)(self.transmitters, starts, self.columns[entries], self.dbm[entries])

    def heard_transmitters(self) -> list[str]:
        """The transmitters that some scan heard, sorted, so that no result depends on column order."""
        heard = np.flatnonzero(np.bincount(self.columns, minlength=len(self.transmitters)))
        return sorted(self.transmitters[column] for column in heard.tolist())

    def restrict(self, transmitters: Iterable[str]) -> Self:
        """The same scans over exactly these transmitters, in this order. Other readings are left out."""
        numbers = {name: number for number, name in enumerate(transmitters)}
        renumbered = np.array([numbers.get(name, -1) for name in self.transmitters], dtype=np.int32)
        columns = renumbered[self.columns]
        kept = np.flatnonzero(columns >= 0)
        return type(self)(tuple(numbers), np.searchsorted(kept, self.starts), columns[kept], self.dbm[kept])

    def to_dense(self, unheard: float = np.nan) -> Floats:
        """A (scans, transmitters) table in dBm."""
        table = np.full((len(self), len(self.transmitters)), unheard, dtype=np.float32)
        table[self.rows, self.columns] = self.dbm
        return table

    def matrix(self, values: Floats) -> "csr_array":
        """A sparse (scans, transmitters) matrix of a value for each reading, and 0 for not heard."""
        from scipy.sparse import csr_array  # here, since reading a file needs nothing else of SciPy

        shape = (len(self), len(self.transmitters))
        return csr_array((values, self.columns, self.starts), shape=shape, copy=True)

    def mapping(self, row: int) -> dict[str, float]:
        """One scan as ``{transmitter: dBm}``."""
        return self.mappings(slice(row, row + 1))[0]

    def mappings(self, part: slice) -> list[dict[str, float]]:
        """Some consecutive scans, each as ``{transmitter: dBm}``."""
        starts = self.starts[part.start : part.stop + 1]
        entries = slice(starts[0], starts[-1])
        names = [self.transmitters[column] for column in self.columns[entries].tolist()]
        levels = self.dbm[entries].astype(float).round(4).tolist()  # undo float32's tail
        spans = pairwise((starts - starts[0]).tolist())
        return [dict(zip(names[start:stop], levels[start:stop], strict=True)) for start, stop in spans]
