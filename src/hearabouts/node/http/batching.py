"""Locating the scans of concurrent requests as one batch."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from hearabouts.locator import Fix
from hearabouts.node.service import Node
from hearabouts.scans import Scan

__all__ = ["Batcher"]

_TURNS_TO_ARRIVE = 2  # of the event loop, from a request's bytes to its route
_LARGEST_BATCH, _THREADS = 256, 64


class Batcher:
    """Locates at once the scans that are in flight together, which costs far less each.

    It waits only until the event loop has no more requests to hand over, never for a timer. Where other nodes
    are asked, that is done on a thread, so that a slow one holds up no other request.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._threads = node, ThreadPoolExecutor(_THREADS, "asker")
        self._waiting: list[tuple[Scan, asyncio.Future[Fix]]] = []

    def locate(self, scan: Scan) -> asyncio.Future[Fix]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._gather, 0, 0)
        self._waiting.append((scan, future := loop.create_future()))
        return future

    def _gather(self, count: int, still_turns: int) -> None:
        still_turns = still_turns + 1 if len(self._waiting) == count else 0
        if still_turns < _TURNS_TO_ARRIVE and len(self._waiting) < _LARGEST_BATCH:
            asyncio.get_running_loop().call_soon(self._gather, len(self._waiting), still_turns)
        else:
            self._answer()

    def _answer(self) -> None:
        waiting, self._waiting = [each for each in self._waiting if not each[1].cancelled()], []
        scans, futures = [scan for scan, _ in waiting], [future for _, future in waiting]
        if self._node.reach.asks_others:
            asked = asyncio.get_running_loop().run_in_executor(self._threads, self._node.locate, scans)
            asked.add_done_callback(lambda _: _hand_out(asked.result, futures))
        else:
            _hand_out(lambda: self._node.locate(scans), futures)


def _hand_out(locate: Callable[[], Sequence[Fix]], futures: list[asyncio.Future[Fix]]) -> None:
    try:
        fixes = locate()
    except Exception as error:  # handed to the requests, which would otherwise wait for ever
        for future in futures:
            if not future.cancelled():
                future.set_exception(error)
    else:
        for future, fix in zip(futures, fixes, strict=True):
            if not future.cancelled():
                future.set_result(fix)
