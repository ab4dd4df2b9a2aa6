"""Judging a device's run of scans by the survey alone, so that what is learned never feeds on itself."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from hearabouts.arrays import Bools, Floats
from hearabouts.locator.adaptation.calibration import Calibration
from hearabouts.locator.adaptation.floor import area_of, spots_of, surveyed_map
from hearabouts.locator.auto.evidence import USUAL_WEIGHTS
from hearabouts.locator.auto.expectation import without
from hearabouts.locator.auto.floor import AutoFloor
from hearabouts.locator.auto.ground import Lattice
from hearabouts.locator.auto.learning import try_out
from hearabouts.locator.auto.signals import Heard, strengths
from hearabouts.locator.auto.tally import CLEAR_DBM, Tally, centred
from hearabouts.scans import Readings

__all__ = ["Anchor", "Run"]

_SHARPNESS = 2.0  # undoes the tempering that a fix needs, or each place would learn its neighbours' signals
_SAME_SPOT_DB, _FEWEST_SPOTS = 6.0, 5
_CROWD = 4.0  # scans of one run that count in full at one spot
_FEWEST = 10
_GAUGED_PLACES, _GAUGED_SCANS = 256, 300
_LEVEL_DB = 6.0
_FLOOR_AWAY_DB = -6.0
_WEAKEST = 0.05
_BELIEVED = (5.0, 11.0)  # offsets, in standard errors over transmitters, that count not at all and in full


@dataclass(frozen=True, eq=False)
class Run:
    """Scans by a device that was moving about."""

    readings: Readings
    offset_db: float
    partial: Bools
    places: Floats  # (scans, places) where each was made
    shares: Floats  # (scans,) 1 / n for each of n scans that seem to be from one spot
    calibration: Calibration | None  # the device's, with this run counted

    @property
    def weights(self) -> Floats:
        """(scans, places) how much each adds to each place."""
        weights: Floats = self.places * np.minimum(_CROWD * self.shares, 1)[:, None]
        return weights


class Anchor:
    """The area ``name`` as the survey found it, without the transmitters that have gone ``stale``."""

    def __init__(self, floor: AutoFloor, name: str, stale: frozenset[str]) -> None:
        base = self.base = floor.areas[name]
        self.spots, self.stale, self.seed = spots_of(base), stale, floor.settings.seed
        self.scans = without(floor.taught(name), stale)
        untouched = stale.isdisjoint(base.transmitters) or stale.issuperset(base.transmitters)
        self.area = base if untouched else area_of(self.scans, base)
        self.usual_error_m = float(floor.held_out.errors_m.mean()) if floor.held_out else self.spots.spacing_m
        self.expected = surveyed_map(base, self.spots)
        self.trusted = self.expected.only(set(self.area.transmitters))
        ground = self.area.ground
        xy = ground.xy + base.origin if isinstance(ground, Lattice) else np.full((1, 2), np.nan)
        cells = self.spots.find(xy, ground.rooms)
        share = (cells[:, None] == np.arange(len(self.spots.xy))).astype(np.float32)
        self._pool = share / np.maximum(np.exp(ground.prior) @ share, 1e-9)  # (cells, places), less the prior

    def place(self, readings: Readings, partial: Bools, known: Calibration | None) -> Run | None:
        """``None`` if the device lay still. A run with no scans is one that was not made here."""
        offset_db, shares = known.offset_db if known else 0.0, 1 / _crowds(readings)
        if shares.sum() < _FEWEST_SPOTS:
            return None
        for _ in range(2):
            places, fits = self._weights(replace(readings, dbm=readings.dbm - np.float32(offset_db)), partial)
            measured_db = self._offset_db(readings, places, shares * fits)
            offset_db = offset_db if measured_db is None else measured_db
        if shares @ fits < shares.sum() / 2 or self._from_afar(readings, offset_db, known):
            fits[:] = False
        elif self._still(places[fits], shares[fits]):
            return None
        readings, places, shares = readings.take(fits.nonzero()[0]), places[fits], shares[fits]
        calibration = known
        if measured_db is not None and len(readings):
            shared_db = offset_db * self._agreement(readings, places, shares, offset_db)
            found = Calibration(shared_db, float(np.quantile(readings.dbm, _WEAKEST)), len(readings))
            calibration = known.plus(found) if known else found
        return Run(readings, offset_db, partial[fits], places, shares, calibration)

    def compare(self, run: Run, weights: Floats) -> tuple[Floats, Tally]:
        """(scans, transmitters) dB off the survey, and the tally of scans that count for ``weights``.

        Each reading is compared at the places that the scan's other readings point to.
        """
        expected = self.expected.at(np.arange(min(len(self.spots.xy), _GAUGED_PLACES)))  # they are scrambled
        dbm = run.readings.restrict(expected.transmitters).to_dense() - np.float32(run.offset_db)
        trusted = np.array([name not in self.stale for name in expected.transmitters])
        rows, columns = np.nonzero(~np.isnan(dbm))
        levels = expected.dbm.T[columns]  # (readings, places)
        fit = -2.5 * np.log1p(np.square((dbm[rows, columns, None] - levels) / _LEVEL_DB) / 4)
        used = (fit + 0.5 * np.log(expected.chance.T[columns] + 0.03)) * trusted[columns, None]
        whole = np.add.reduceat(used, np.searchsorted(rows, np.arange(len(dbm))))
        others, blame, louder_db = whole[rows] - used, np.zeros_like(dbm), np.zeros_like(dbm)
        blame[rows, columns] = others.max(axis=1) - (others + fit).max(axis=1)
        where = scipy.special.softmax(others, axis=1)
        mean = np.vecdot(where, levels)
        # A difference counts for less where the other readings leave the place, and so the level, in doubt.
        doubt = np.sqrt(1 + np.vecdot(where, np.square(levels - mean[:, None])) / _LEVEL_DB**2)
        louder_db[rows, columns] = np.maximum(dbm[rows, columns] - levels.max(axis=1), 0) / doubt
        dbm[rows, columns] = (dbm[rows, columns] - mean) / doubt
        clear_dbm = CLEAR_DBM
        if run.calibration:
            clear_dbm = max(clear_dbm, run.calibration.sensitivity_dbm - run.calibration.offset_db + 3)
        due = scipy.special.softmax(whole, axis=1) @ (expected.chance * (expected.dbm > clear_dbm))
        due *= (due > 0.25) & ~run.partial[:, None]
        off_db = centred(dbm)
        return off_db, Tally.of(weights, off_db, due, blame, louder_db)

    def recognises(self, tally: Tally) -> bool:
        """Whether most transmitters agree with the survey, as they do not from another floor."""
        return tally.scatter() <= 2 * self.usual.scatter() + _LEVEL_DB**2

    @cached_property
    def held_out_loss(self) -> float | None:
        """That of the survey alone, which a map from the traffic must beat."""
        return try_out(self.area, self.scans, len(self.scans), self.seed)

    @cached_property
    def usual(self) -> Tally:
        """The tally of the surveyed scans themselves."""
        scans = self.scans[:: 1 + len(self.scans) // _GAUGED_SCANS]
        readings = scans.readings.restrict(self.base.transmitters)
        rows = readings.counts.nonzero()[0]
        ones = np.ones(len(rows))
        run = Run(readings.take(rows), 0, scans.partial[rows], ones[:, None], ones, None)
        return self.compare(run, ones)[1]

    def _weights(self, readings: Readings, partial: Bools) -> tuple[Floats, Bools]:
        """Each scan's share of each place, whatever its device's offset, and whether it fits at all."""
        area = self.area
        readings = readings.restrict(area.transmitters)
        weights, fits = np.zeros((len(readings), self._pool.shape[1]), np.float32), readings.counts > 0
        if fits.any():
            match = area.match(replace(Heard.of(readings.take(fits.nonzero()[0])), partial=partial[fits]))
            blind = np.array(area.tuning.weights) * [kind != "offset" for kind in USUAL_WEIGHTS]
            shares = area.believe(match, blind) @ self._pool
            weights[fits] = scipy.special.softmax(_SHARPNESS * np.log(shares + 1e-20), axis=1)
            fits[fits] = match.judge()[1] <= area.tuning.worst_misfit
        return weights, fits

    def _offset_db(self, readings: Readings, places: Floats, shares: Floats) -> float | None:
        """From readings that were expected to be clear, since weak ones are heard only when they run high."""
        trusted = self.trusted
        expected = places @ trusted.dbm
        off_db = readings.restrict(trusted.transmitters).to_dense() - expected
        weights = shares[:, None] * (~np.isnan(off_db) & (places @ trusted.chance > 0.5))
        if not weights.any():
            return None
        rough_db, weakest = _median(off_db, weights), np.quantile(readings.dbm, _WEAKEST)
        strong = weights * ((expected + rough_db > weakest + 8) & (expected > CLEAR_DBM))
        return _median(off_db, strong) if strong.sum() >= _FEWEST else rough_db

    def _agreement(self, readings: Readings, places: Floats, shares: Floats, offset_db: float) -> float:
        """From 0 to 1, how surely the offset is the device's, which shifts every transmitter alike.

        Leaving the surveyed area also shifts the median, but brings some closer and takes others away.
        """
        off_db = readings.restrict(self.trusted.transmitters).to_dense() - places @ self.trusted.dbm
        heard = shares @ ~np.isnan(off_db)
        often = heard >= heard.max() / 4
        means = (shares @ np.nan_to_num(off_db))[often] / heard[often]
        error_db = means.std() / np.sqrt(len(means))
        return float(np.interp(abs(offset_db) / (error_db + 1e-9), _BELIEVED, (0, 1)))

    def _from_afar(self, readings: Readings, offset_db: float, known: Calibration | None) -> bool:
        """Whether the floor's transmitters are all faint beside others, as they are from the floor below."""
        power = np.bincount(readings.columns, strengths(readings.dbm) ** 3, len(readings.transmitters))
        ours = power[np.isin(readings.transmitters, self.base.transmitters)].sum()
        return bool(ours < power.sum() / 2 and offset_db - (known.offset_db if known else 0) < _FLOOR_AWAY_DB)

    def _still(self, places: Floats, shares: Floats) -> bool:
        if np.isnan(self.spots.xy).any():
            return bool((shares @ places).max() > 0.6 * shares.sum())
        xy = places @ self.spots.xy
        middle = [_median(axis, shares) for axis in xy.T]
        return _median(np.hypot(*(xy - middle).T), shares) < 1.2 * self.usual_error_m


def _crowds(readings: Readings) -> Floats:
    """For each scan, how many of the run differ from it no more than two scans at one spot do."""
    dbm = readings.restrict(readings.heard_transmitters()).to_dense()
    heard, dbm = (~np.isnan(dbm)).astype(float), np.nan_to_num(dbm).astype(float)
    both, squares = heard @ heard.T, np.square(dbm) @ heard.T
    apart2 = (squares + squares.T - 2 * dbm @ dbm.T) / np.maximum(both, 1)
    overlap = 2 * both / np.maximum(heard.sum(axis=1) + heard.sum(axis=1)[:, None], 1)
    crowds: Floats = np.maximum(((apart2 < _SAME_SPOT_DB**2) & (overlap > 0.5)).sum(axis=1), 1)
    return crowds


def _median(values: Floats, weights: Floats) -> float:
    counted = weights > 0
    return float(np.quantile(values[counted], 0.5, weights=weights[counted], method="inverted_cdf"))
