"""Keeps a locator and its model file in step with the database, whichever process wrote to that.

The locator knows each scan by the hash of its content. Any model file can therefore be brought up to date by
comparing two sets, however old it is and whatever was deleted or restored meanwhile.
"""

import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hearabouts.errors import HearaboutsError
from hearabouts.locator import Locator
from hearabouts.locator.fitting import floor_type
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.records import decode
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.node.storage.site import stored_plan
from hearabouts.node.transfer.seeding import take_seed
from hearabouts.scans import FloorKey, floor_label

__all__ = ["SyncedModel"]

_SAVE_SOON_S, _SAVE_LATER_S = 5.0, 300.0  # the file only saves time at the next start, and SD cards wear

_log = logging.getLogger(__name__)


class _Seen(NamedTuple):
    """A floor's row as it was last learned, and the number of its last scan."""

    revision: int
    epoch: int | None  # None asks for the whole floor to be compared next time
    seq: int


class SyncedModel:
    """Any thread may read `locator` and `problems`, and call `behind`. The rest is for one thread."""

    def __init__(self, database: Database, path: Path, method: str) -> None:
        self._database, self._path = database, path
        for draft in path.parent.glob(f".{path.name}.*.part"):  # left by a crash
            draft.unlink()
        self.locator = _load(path, method)
        self.problems: dict[FloorKey, str] = {}
        self.save_at: float | None = None  # by `time.monotonic`, if the file is out of date
        self._digests = {key: set(model.scans.id) for key, model in self.locator.models.items()}
        self._seen: dict[FloorKey, _Seen] = {}

    def behind(self) -> set[FloorKey]:
        """The floors on which the model differs from the database."""
        rows = self._database.query("SELECT building, floor, revision FROM floors")
        stored = {(building, floor): revision for building, floor, revision in rows}
        learned = {key: seen.revision for key, seen in self._seen.copy().items()}
        known = {*stored, *learned, *self._digests.copy(), *self.locator.plans}
        return {key for key in known if key not in stored or stored[key] != learned.get(key)}

    def next_floors(self) -> list[FloorKey]:
        """Those in use that are behind, and one other, so that no surveyor waits for a whole import."""
        waiting = self.behind()
        return [*sorted(waiting & self._seen.keys()), *sorted(waiting - self._seen.keys())[:1]]

    def sync(self, key: FloorKey) -> None:
        """Learn what has changed on one floor. A failure goes in `problems`, and stops no other floor."""
        known, seen = self._digests.setdefault(key, set()), self._seen.get(key)
        with self._database.reading() as reader:
            floor = reader.execute(f"SELECT * FROM floors {ON_FLOOR}", key).fetchone()
            after = seen.seq if seen and floor and seen.epoch == floor["epoch"] else 0
            sql = f"SELECT digest, seq FROM scans {ON_FLOOR} AND seq > ? ORDER BY seq"
            stored: dict[str, int] = dict(reader.execute(sql, (*key, after)).fetchall())
            first = next((seq for name, seq in stored.items() if name not in known), None)
            sql = f"SELECT digest, body FROM scans {ON_FLOOR} AND seq >= ? ORDER BY seq"
            new = [row for row in reader.execute(sql, (*key, first)) if row[0] not in known]
        try:
            self._learn(key, set() if after else known - stored.keys(), floor and floor["plan"], new)
            self.problems.pop(key, None)
        except Exception as error:
            expected = isinstance(error, HearaboutsError)
            _log.error("cannot learn %r: %s", floor_label(key), error, exc_info=not expected)
            self.problems[key] = str(error)
        if floor:
            epoch = None if key in self.problems else floor["epoch"]
            self._seen[key] = _Seen(floor["revision"], epoch, max(stored.values(), default=after))
        else:
            del self._digests[key]
            self._seen.pop(key, None)

    def changed(self, *, urgent: bool = False) -> None:
        """Note that the file is out of date."""
        due = time.monotonic() + (_SAVE_SOON_S if urgent else _SAVE_LATER_S)
        self.save_at = min(due, self.save_at or due)

    def save(self) -> None:
        self.save_at = None
        try:
            self.locator.save(self._path, adapted=False)  # the database holds that
        except HearaboutsError as error:
            _log.warning("the next start will rebuild the model: %s", error)
            with suppress(OSError):
                self._path.unlink()

    def _learn(
        self, key: FloorKey, gone: set[str], plan_text: str | None, new: list[tuple[str, str]]
    ) -> None:
        plan = stored_plan(plan_text)
        replanned = plan != self.locator.plans.get(key)
        if not (gone or replanned or new):
            return
        # What was deleted must leave the disk too, and a large batch would be slow to learn again.
        self.changed(urgent=bool(gone) or len(new) > 1000)
        if gone:
            if replanned:  # what stays need not lie on the old plan
                self.locator.set_plan(key, None)
            self.locator.remove(gone)
            self._digests[key] -= gone
        if replanned:
            self.locator.set_plan(key, plan)
        if new:
            self._add(key, new)
        level = logging.INFO if gone or replanned or len(new) > 100 else logging.DEBUG
        _log.log(level, "%r: learned %d scans, forgot %d", floor_label(key), len(new), len(gone))

    def _add(self, key: FloorKey, rows: list[tuple[str, str]]) -> None:
        scans, digests = decode(rows), [row[0] for row in rows]
        settings, plan = self.locator.settings, self.locator.plans.get(key)
        state = take_seed(self._database.folder, key, digests, plan, settings)
        if state is None and key not in self.locator.models:
            # Only its state is kept, as by a restart. Its maps are most of its memory, and wait until used.
            state = floor_type(settings)(key, scans, settings, plan, None).state
        self.locator.update(scans, tuning={key: state} if state else None)
        self._digests[key].update(digests)


def _load(path: Path, method: str) -> Locator:
    if path.exists():
        try:
            if (locator := Locator.load(path)).settings.method == method:
                return locator
        except HearaboutsError as error:
            _log.warning("rebuilding the model from the scans: %s", error)
    return Locator(method)
