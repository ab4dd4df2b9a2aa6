"""Many scans, stored by column."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from hearabouts.arrays import Bools, Floats, Ints, Texts, chunks, factorize, members
from hearabouts.errors import HearaboutsError
from hearabouts.scans.names import FloorKey
from hearabouts.scans.readings import STRONGEST_DBM, Readings
from hearabouts.scans.scan import TEXT_FIELDS, Info, Scan

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["TEXT_FIELDS", "Scans"]

_COLUMNS = (*TEXT_FIELDS, "xy", "time", "partial")
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False, repr=False)
class Scans:
    """A table of scans. ``len``, iteration, slices, masks and index arrays work as on a NumPy array.

    Each field but ``info`` has one entry per scan. Absent text is ``""`` and an absent number is NaN.
    """

    readings: Readings
    id: Texts
    building: Texts
    floor: Texts
    room: Texts
    device: Texts
    track: Texts
    period: Texts
    xy: Floats  # (scans, 2) metres
    time: Floats  # Unix seconds
    partial: Bools
    info: Info  # the latest facts about each transmitter

    @classmethod
    def build(cls, readings: Readings, *, info: Info | None = None, **columns: Any) -> Self:
        """From columns that are already clean. One value stands for all scans; the rest are absent."""

        def column(name: str, absent: object, dtype: type, *shape: int) -> Any:
            given: Any = np.asarray(columns.pop(name) if name in columns else absent, dtype=dtype)
            return np.broadcast_to(given, (len(readings), *shape))

        return cls(
            readings,
            **{name: column(name, "", object) for name in TEXT_FIELDS},
            xy=column("xy", np.nan, float, 2),
            time=column("time", np.nan, float),
            partial=column("partial", False, bool),
            info=info or {},
            **columns,  # anything left is a misspelling, and fails here
        )

    @classmethod
    def from_records(cls, records: Iterable[Scan | Mapping[str, Any]]) -> Self:
        """From `Scan` objects, or from what `Scan.from_dict` takes."""
        scans = []
        for number, record in enumerate(records, 1):
            try:
                scans.append(record if isinstance(record, Scan) else Scan.from_dict(record))
            except HearaboutsError as error:
                raise HearaboutsError(f"scan {number}: {error}") from None
        return cls.build(
            Readings.from_mappings([scan.rssi for scan in scans]),
            info={name: facts for scan in scans for name, facts in scan.info.items()},
            xy=np.array([(scan.x, scan.y) for scan in scans], dtype=float).reshape(-1, 2),
            **{name: [getattr(scan, name) for scan in scans] for name in (*TEXT_FIELDS, "time", "partial")},
        )

    @classmethod
    def from_frame(cls, frame: "pd.DataFrame", **options: Any) -> "Scans":
        """From a DataFrame in any layout that `read_scans` knows, with the same options."""
        from hearabouts.formats import read_scans

        return read_scans(frame, **options)

    @classmethod
    def concat(cls, parts: Sequence["Scans"]) -> Self:
        """All the parts' scans in order, with transmitters matched by name."""
        return cls(
            Readings.concat([part.readings for part in parts]),
            info={name: facts for part in parts for name, facts in part.info.items()},
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS},
        )

    def __len__(self) -> int:
        return len(self.readings)

    def __iter__(self) -> Iterator[Scan]:
        for part in chunks(len(self), _ROWS_AT_ONCE):
            yield from self._scans(part)

    def __repr__(self) -> str:
        return f"<Scans: {len(self):,} scans, {len(self.transmitters):,} transmitters>"

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Scan: ...
    @overload
    def __getitem__(self, index: slice | Ints | Bools | Sequence[int]) -> Self: ...
    def __getitem__(self, index: Any) -> "Scan | Scans":
        if isinstance(index, int | np.integer):
            row = range(len(self))[index]
            return next(self._scans(slice(row, row + 1)))
        rows = np.arange(len(self))[index]
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        return type(self)(self.readings.take(rows), info=self.info, **columns)

    def _scans(self, part: slice) -> Iterator[Scan]:
        columns = {name: getattr(self, name)[part].tolist() for name in (*TEXT_FIELDS, "partial")}
        columns = {name: values for name, values in columns.items() if any(values)}
        columns["time"], (columns["x"], columns["y"]) = self.time[part].tolist(), self.xy[part].T.tolist()
        starts = self.readings.starts
        if (
            strongest := self.readings.dbm[starts[part.start] : starts[part.stop]].max(initial=-1)
        ) > STRONGEST_DBM:
            raise HearaboutsError(f"a reading is {strongest:g}, but dBm are negative")
        heard = self.readings.mappings(part)
        known = self.info.keys() & set().union(*heard) if self.info else ()
        facts = Scan({}, info={name: self.info[name] for name in known}).info if known else {}
        for rssi, labels in zip(heard, zip(*columns.values(), strict=True), strict=True):
            info = {name: facts[name] for name in rssi if name in facts} if facts else {}
            yield Scan.of_checked(rssi, info, dict(zip(columns, labels, strict=True)))

    @property
    def transmitters(self) -> tuple[str, ...]:
        return self.readings.transmitters

    @property
    def positioned(self) -> Bools:
        """Which scans have x and y."""
        return ~np.isnan(self.xy[:, 0])

    @property
    def labelled(self) -> Bools:
        """Which scans have a position or a room."""
        named: Bools = self.room != ""
        return self.positioned | named

    def floors(self) -> dict[FloorKey, Ints]:
        """Each floor's rows, sorted by building and floor."""
        codes, keys = factorize(zip(self.building.tolist(), self.floor.tolist(), strict=True))
        return dict(sorted(zip(keys, members(codes, len(keys)), strict=True), key=lambda floor: floor[0]))

    def to_frame(self) -> "pd.DataFrame":
        """The wide table: the label columns in use, then one per transmitter, with NaN for not heard."""
        import pandas as pd

        columns = {name: getattr(self, name) for name in TEXT_FIELDS if getattr(self, name).any()}
        if self.positioned.any():
            columns |= {"x": self.xy[:, 0], "y": self.xy[:, 1]}
        if not np.isnan(self.time).all():
            columns["time"] = pd.to_datetime(np.round(self.time * 1e6).astype("datetime64[us]"), utc=True)
        if self.partial.any():
            columns["partial"] = self.partial
        levels = pd.DataFrame(self.readings.to_dense(), columns=list(self.transmitters))
        return pd.concat([pd.DataFrame(columns, index=levels.index), levels], axis=1)
