"""Radio in a simulated building: path loss, walls, floors, shadowing, fading and lost beacons."""

import math
from collections.abc import Collection, Mapping
from copy import copy
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from hearabouts.arrays import Floats, Ints, chunks
from hearabouts.scans import Readings, Scans
from hearabouts.simulation.office import Office

__all__ = ["Building"]

_CELL_M = 0.5  # signals are worked out once, on this grid
_STOREY_M = 3.5
_AT_ONE_METRE_DBM = -42.0
_PATH_LOSS_EXPONENT = 2.6
_WALL_DB = 5.0
_FLOOR_DB = 16.0
_FLOORS_REACHED = 2
_FLOORS_REMEMBERED = 8
_SHADOWING_DB, _SHADOWING_M = 3.5, 2.0  # smooth, and fixed in place
_FADING_DB = 2.0  # differs from cell to cell, but not from scan to scan
_NOISE_DB = 3.5
_SENSITIVITY_DBM = -88.0  # heard half the time
_BEACONS_CAUGHT = 0.93


class Building:
    """``floors`` like floors, named "0", "1", …, with ``access_points`` on each. ``seed`` fixes them all."""

    def __init__(
        self,
        floors: int = 2,
        *,
        access_points: int = 12,
        office: Office | None = None,
        name: str = "main",
        seed: int = 0,
    ) -> None:
        self.name, self.floors, self.seed = name, floors, seed
        self.office = office or Office()
        self._size = np.array([self.office.width_m, self.office.depth_m])
        rng = np.random.default_rng(seed)
        self.access_point_xy: Floats = rng.random((floors * access_points, 2)) * self._size
        self.access_point_floor: Ints = np.repeat(np.arange(floors), access_points)
        self.transmitters = tuple(_address(rng) for _ in self.access_point_floor)
        self._walls: dict[int, Ints] = {}
        self._fields: dict[int, tuple[Ints, Floats]] = {}

    def scan(
        self, xy: Floats, floor: int, rng: np.random.Generator, *, device: str = "", offset_db: float = 0.0
    ) -> Scans:
        """A labelled scan at each of ``xy``, by a device that reads ``offset_db`` too strong."""
        sources, field = self._field(floor)
        names = [self.transmitters[source] for source in sources]
        column, row = np.clip(xy // _CELL_M, 0, np.array(field.shape[:2]) - 1).astype(int).T
        parts = []
        for part in chunks(len(xy), 8192):
            dbm = field[column[part], row[part]] + offset_db
            dbm += _NOISE_DB * rng.standard_normal(dbm.shape, dtype=np.float32)
            heard = rng.random(dbm.shape) < _BEACONS_CAUGHT * expit((dbm - _SENSITIVITY_DBM) / 2)
            parts.append(Readings.from_dense(names, np.where(heard, np.minimum(dbm, -20).round(), np.nan)))
        labels: dict[str, Any] = {"building": self.name, "floor": str(floor), "device": device}
        return Scans.build(Readings.concat(parts), xy=xy, room=self.office.room_at(xy), **labels)

    def survey(self, *, spacing_m: float = 2.0, repeats: int = 3, seed: int = 0) -> Scans:
        """``repeats`` scans at each point of a lattice, on every floor."""
        rng = np.random.default_rng([self.seed, 1, seed])
        axes = np.meshgrid(*(np.arange(0.4 * spacing_m, size, spacing_m) for size in self._size))
        xy = np.repeat(np.stack(axes, axis=-1).reshape(-1, 2), repeats, axis=0)
        return Scans.concat([self.scan(xy, floor, rng, device="surveyor") for floor in range(self.floors)])

    def visits(self, per_floor: int, *, offset_db: float = 0.0, seed: int = 0) -> Scans:
        """Scans at random places, on every floor."""
        rng = np.random.default_rng([self.seed, 2, seed])
        return Scans.concat(
            [
                self.scan(
                    rng.random((per_floor, 2)) * self._size, n, rng, device="phone", offset_db=offset_db
                )
                for n in range(self.floors)
            ]
        )

    def rewired(self, moved: Mapping[int, ArrayLike], replaced: Collection[int] = ()) -> "Building":
        """The same building, with some access points moved to new positions, and some given new addresses."""
        later, rng = copy(self), np.random.default_rng([self.seed, 4])
        later.access_point_xy, later._walls, later._fields = self.access_point_xy.copy(), {}, {}
        for source, xy in moved.items():
            later.access_point_xy[source] = xy
        fresh = (name for _ in count() if (name := _address(rng)) not in self.transmitters)
        later.transmitters = tuple(
            next(fresh) if n in replaced else name for n, name in enumerate(self.transmitters)
        )
        return later

    def _field(self, floor: int) -> tuple[Ints, Floats]:
        """The access points within reach of a floor, and their mean dBm on its grid: (x, y, point)."""
        if floor not in self._fields:
            if len(self._fields) >= _FLOORS_REMEMBERED:
                self._fields.clear()
                self._walls.clear()
            sources = np.flatnonzero(abs(self.access_point_floor - floor) <= _FLOORS_REACHED)
            maps = [self._mean_dbm(int(source), floor) for source in sources]
            self._fields[floor] = sources, np.stack(maps, axis=-1, dtype=np.float32)
        return self._fields[floor]

    def _mean_dbm(self, source: int, floor: int) -> Floats:
        rng = np.random.default_rng([self.seed, 3, source, floor])
        axes = (np.arange(_CELL_M / 2, size, _CELL_M) for size in self._size)
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        at, storeys = self.access_point_xy[source], abs(int(self.access_point_floor[source]) - floor)
        distance_m = np.hypot(np.linalg.norm(grid - at, axis=-1), 1.5 + _STOREY_M * storeys)
        if source not in self._walls:
            self._walls[source] = self.office.walls_between(at, grid.reshape(-1, 2)).astype(np.int16)
        walls = self._walls[source].reshape(distance_m.shape)
        width = _SHADOWING_M / _CELL_M
        smooth = gaussian_filter(rng.standard_normal(walls.shape), width, mode="wrap")
        dbm: Floats = (
            _AT_ONE_METRE_DBM
            - 10 * _PATH_LOSS_EXPONENT * np.log10(distance_m)
            - _WALL_DB * walls / (1 + storeys)
            - _FLOOR_DB * storeys
            + _SHADOWING_DB * smooth * 2 * math.sqrt(math.pi) * width  # the filter's gain, undone
            + _FADING_DB * rng.standard_normal(walls.shape)
        )
        return dbm


def _address(rng: np.random.Generator) -> str:
    return (b"\x02" + rng.bytes(5)).hex(":")
