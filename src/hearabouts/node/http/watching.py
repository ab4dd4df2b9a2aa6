"""Following devices from the event loop."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from hearabouts.node.access import Caller
from hearabouts.node.service import Node

__all__ = ["changes"]

_CHECK_S = 0.5


async def changes(node: Node, caller: Caller) -> AsyncGenerator[list[dict[str, Any]]]:
    """The states that the caller may see: first all, then those that changed, at least every `_CHECK_S`.

    It ends when the token is revoked or the node closes. A slow reader skips states, and so holds no queue.
    """
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    latest: dict[str, dict[str, Any]] = {}

    def note(state: dict[str, Any]) -> None:
        if caller.sees(state["device"]):
            latest[state["device"]] = state
            changed.set()

    with node.devices.listening(lambda state: loop.call_soon_threadsafe(note, state)):
        for state in node.positions(caller):
            note(state)
        while not node.closing.is_set() and node.tokens.valid(caller):
            changed.clear()
            yield [latest.pop(name) for name in list(latest)]
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _CHECK_S)
