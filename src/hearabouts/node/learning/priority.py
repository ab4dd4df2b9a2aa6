"""Letting requests go before the learning thread."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["RightOfWay"]


class RightOfWay:
    """Locating is hundreds of small NumPy calls, each of which offers the interpreter to other threads.

    A busy thread takes every offer, and a request then runs several times slower. So the learning thread
    stops at its next function call while a request holds `lock`, and works in the gaps between requests.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """For this thread. A profile hook is the only way to pause code that knows nothing of the node."""
        lock, before = self.lock, sys.getprofile()

        def pause(frame: object, event: str, argument: object) -> None:
            # With a time limit, since this thread may hold some lock that the request needs.
            if lock.locked() and lock.acquire(timeout=0.02):
                lock.release()

        sys.setprofile(pause)
        try:
            yield
        finally:
            sys.setprofile(before)
