"""A background thread that repeats one job, and outlives its failures."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from hearabouts.errors import HearaboutsError

__all__ = ["Worker"]

_RETRY_S = 2.0

_log = logging.getLogger(__name__)


class Worker:
    """While entered, runs ``job`` on a thread: when woken or after ``every_s``, but not within ``rest_s``."""

    def __init__(self, what: str, job: Callable[[], object], every_s: float, rest_s: float = 0) -> None:
        self.trouble: str | None = None
        self._what, self._job, self._every_s, self._rest_s = what, job, every_s, rest_s
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=what, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self.wake()
        self._thread.join()

    def wake(self, *cause: object) -> None:
        self._woken.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._job()
                self.trouble = None
            except Exception as error:  # the next try may work, and nobody else would make it
                if self.trouble != (trouble := f"cannot {self._what}: {error}"):
                    _log.error("%s", trouble, exc_info=not isinstance(error, HearaboutsError | OSError))
                self.trouble = trouble
                self._stopping.wait(_RETRY_S)
            self._stopping.wait(self._rest_s)
            self._woken.wait(self._every_s)
            self._woken.clear()
