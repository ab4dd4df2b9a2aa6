"""The learning thread: labelled scans first, then requests, the model file and unlabelled scans."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Unavailable
from hearabouts.node.learning.adapting import Adapting
from hearabouts.node.learning.priority import RightOfWay
from hearabouts.node.learning.syncing import SyncedModel
from hearabouts.node.memory import release_memory
from hearabouts.node.storage.site import Site
from hearabouts.scans import FloorKey, Scan, Scans
from hearabouts.survey import finish_top_up

__all__ = ["MODEL_FILE", "Learner"]

MODEL_FILE = "site.model"
_POLL_S = 0.2  # how soon another process's write is noticed
_RETRY_S = 10.0
_HEAVY_S = 0.05  # work that takes longer has freed memory that is worth giving back
_ADAPT_EVERY_S = 1.0
_PATIENCE_S = 20.0  # of a request that waits for this thread

_log = logging.getLogger(__name__)


class _Slow(Unavailable):
    pass


class Learner:
    """Any thread may read `locator` and `problems`. Only the learning thread changes them."""

    def __init__(self, site: Site) -> None:
        self._model = SyncedModel(site.database, site.database.folder / MODEL_FILE, site.settings.method)
        self.locator, self.problems = self._model.locator, self._model.problems
        self.adapting = Adapting(site.database, self.locator, wanted=site.settings.adapt)
        self.seconds, self.right_of_way = 0.0, RightOfWay()
        self._jobs: deque[tuple[Callable[[], object], Future[None]]] = deque()
        self._adapt_at = 0.0
        self._stopping = False
        self._wake, self._progress = threading.Event(), threading.Condition()
        self._thread = threading.Thread(target=self._run, name="learner", daemon=True)

    def start(self) -> None:
        """Catch up first: a model that lacks floors would put their scans on the others."""
        self._catch_up()
        self._follow_adapting()
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join()
        try:
            self.adapting.save(now=True)
        except HearaboutsError as error:
            _log.error("cannot store what unlabelled scans have taught: %s", error)
        if self._model.save_at is not None:
            self._model.save()

    def behind(self) -> set[FloorKey]:
        """The floors on which the model differs from the database."""
        return self._model.behind()

    def wait(self, seconds: float = 1.0) -> bool:
        """Until all that is stored has been learned. False if that takes longer."""
        self._wake.set()
        with self._progress:
            return self._progress.wait_for(lambda: not self.behind(), seconds)

    def observe(self, scans: Iterable[Scan]) -> None:
        """Hand over unlabelled scans to learn from later. Past a limit the oldest are dropped."""
        self.adapting.offer(scans)

    def absorb(self) -> None:
        """Learn now from all the unlabelled scans that wait, with no rests, and store the result."""

        def drain() -> None:
            while self.adapting.learn(rested=True):
                pass

        self._ask(drain)

    def revert(self, key: FloorKey) -> None:
        """Forget what unlabelled scans have taught a floor."""
        self._ask(lambda: self.adapting.revert(key))

    def finish_top_up(self, key: FloorKey, made: Scans) -> None:
        """Close the changes that a top-up's scans cover. If that is slow, it goes on after this returns."""
        with suppress(_Slow):
            self._ask(lambda: finish_top_up(self.locator, key, made))

    def notices(self) -> list[dict[str, Any]]:
        """The floors whose open changes are worth a top-up."""
        summaries = {key: report.summary() for key, report in self.adapting.reports.items()}
        return [
            {"building": key[0], "floor": key[1], "open": summary["open"], "share": summary["share"]}
            for key, summary in summaries.items()
            if summary["notice"]
        ]

    def _ask(self, job: Callable[[], object]) -> None:
        """Have the learning thread do something, once it has caught up, and store what comes of it."""
        self._jobs.append((job, done := Future[None]()))
        self._wake.set()
        try:
            done.result(_PATIENCE_S)
        except TimeoutError:
            raise _Slow("the node is busy learning, and will do that next") from None

    def _run(self) -> None:
        while not self._stopping:
            self._wake.wait(_POLL_S)
            self._wake.clear()
            try:
                with self.right_of_way.giving_way():
                    self._catch_up()
                    self._do_jobs()
                    self._save()
                    self._adapt()
            except Exception as error:  # were this thread to end, nothing would be learned again
                _log.error("cannot learn now: %s", error, exc_info=not isinstance(error, HearaboutsError))
                self._wake.wait(_RETRY_S)

    def _catch_up(self) -> None:
        while not self._stopping and (floors := self._model.next_floors()):
            start = time.perf_counter()
            for key in floors:
                with _releasing_memory():
                    self._model.sync(key)
            self.seconds += time.perf_counter() - start
            with self._progress:
                self._progress.notify_all()

    def _do_jobs(self) -> None:
        while self._jobs:
            job, done = self._jobs.popleft()
            try:
                self._catch_up()
                self._follow_adapting()
                job()
                self._follow_adapting()
                self.adapting.save(now=True)
                self._model.changed()
                done.set_result(None)
            except Exception as error:
                _log.error("cannot adapt: %s", error, exc_info=not isinstance(error, HearaboutsError))
                done.set_exception(error)

    def _adapt(self) -> None:
        if self.adapting.on and time.monotonic() >= self._adapt_at:
            with _releasing_memory():
                self._follow_adapting()
                self.adapting.learn()
                self.adapting.save()
            self._adapt_at = time.monotonic() + _ADAPT_EVERY_S

    def _follow_adapting(self) -> None:
        self.adapting.follow(unsettled=self.behind())

    def _save(self) -> None:
        if self._model.save_at is not None and time.monotonic() >= self._model.save_at:
            with _releasing_memory():
                self._model.save()


@contextmanager
def _releasing_memory() -> Iterator[None]:
    start = time.perf_counter()
    yield
    if time.perf_counter() - start > _HEAVY_S:
        release_memory()
