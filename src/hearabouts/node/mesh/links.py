"""The Zenoh session: who is alive, and questions to them.

Zenoh reads its trust list and its peers' addresses only as a session opens, so a change to either means a
new session. `Links` hides that: a peer stays alive across a short gap, and a question waits it out.
"""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import zenoh
from zenoh.handlers import Callback

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import TooLarge
from hearabouts.node.mesh.identity import COMMON_NAME
from hearabouts.node.mesh.transport import MAX_MESSAGE_BYTES, stop_lingering

__all__ = ["Links"]

_GRACE_S = 1.5  # a peer with no link is alive for so long
_RESEND_S = 0.02
_HANDLERS, _BACKLOG = 16, 1000

_log = logging.getLogger(__name__)


class Links:
    """``on_link(node)`` is called for each new link, on a thread of Zenoh's, and must not block."""

    def __init__(self, node: str) -> None:
        self.handlers: dict[str, Callable[[bytes], bytes]] = {}
        self.on_link: Callable[[str], object] = lambda node: None
        self._node, self._lock, self._closed = node, threading.Lock(), threading.Event()
        self._session: zenoh.Session | None = None
        self._declared: list[object] = []  # each is withdrawn when it is dropped
        self._run = ""  # names this session, since peers may still hold a dead one of the same node
        self._runs: dict[str, list[str]] = {}  # each linked peer's sessions, the newest last
        self._lost: dict[str, float] = {}
        self._pool = ThreadPoolExecutor(_HANDLERS, "mesh handler")
        self._backlog = threading.Semaphore(_BACKLOG)

    @property
    def linked(self) -> set[str]:
        with self._lock:
            return set(self._runs)

    @property
    def alive(self) -> set[str]:
        with self._lock:
            since = time.monotonic() - _GRACE_S
            return self._runs.keys() | {node for node, lost in self._lost.items() if lost > since}

    @property
    def has_mute_link(self) -> bool:
        """Whether a member's session is connected and has not announced itself.

        If that lasts, it never will, and Zenoh does not redial. Either the session closed as the link
        came up, or it took the link for part of a connection that only this side had given up.
        """
        links = self._session.info.links() if self._session else []
        connected = {str(link.zid) for link in links if link.auth_identifier == COMMON_NAME}
        with self._lock:
            return len(connected) > sum(map(len, self._runs.values()))

    def open(self, config: zenoh.Config) -> None:
        """In place of the session before. Raises `zenoh.ZError` if it cannot listen."""
        self._disconnect()
        self._session = session = zenoh.open(config)
        self._run = run = secrets.token_hex(4)
        self._declared = [
            session.declare_queryable(f"ask/{self._node}/{run}/**", Callback(self._receive, indirect=False)),
            session.liveliness().declare_subscriber(
                "alive/*/*", Callback(partial(self._notice, run), indirect=False), history=True
            ),
            session.liveliness().declare_token(f"alive/{self._node}/{run}"),
        ]

    def close(self) -> None:
        self._closed.set()
        self._disconnect()
        self._pool.shutdown(cancel_futures=True)

    def ask(self, nodes: Iterable[str], topic: str, payload: bytes, timeout_s: float) -> dict[str, bytes]:
        return self.ask_each(dict.fromkeys(nodes, payload), topic, timeout_s)

    def ask_each(self, payloads: Mapping[str, bytes], topic: str, timeout_s: float) -> dict[str, bytes]:
        if any(len(payload) > MAX_MESSAGE_BYTES for payload in payloads.values()):
            raise TooLarge(f"a message between nodes holds at most {MAX_MESSAGE_BYTES} bytes")
        deadline, waiting, answers = time.monotonic() + timeout_s, set(payloads), {}
        while True:
            left_s = max(deadline - time.monotonic(), 0.001)
            sent = {node: self._send(node, topic, payloads[node], left_s) for node in waiting - {self._node}}
            if self._node in waiting:
                waiting.remove(self._node)
                if (own := self._handle(topic, payloads[self._node])) is not None:
                    answers[self._node] = own
            for node, replies in sent.items():
                if reply := next(iter(replies), None):  # with none, the link was lost or is not up yet
                    waiting.remove(node)
                    if sample := reply.ok:
                        answers[node] = sample.payload.to_bytes()
            if not waiting or not (waiting := waiting & self.alive):
                return answers
            if time.monotonic() + _RESEND_S >= deadline or self._closed.wait(_RESEND_S):
                return answers

    def _send(self, node: str, topic: str, payload: bytes, timeout_s: float) -> Iterable[zenoh.Reply]:
        with self._lock:
            session, run = self._session, self._runs.get(node, [""])[-1]
        if not (session and run):
            return ()
        try:
            return session.get(
                f"ask/{node}/{run}/{topic}",
                payload=payload,
                timeout=timeout_s,
                consolidation=zenoh.ConsolidationMode.NONE,
                express=True,
            )
        except zenoh.ZError:
            if session is self._session:
                raise
            return ()

    def _receive(self, query: zenoh.Query) -> None:
        if self._backlog.acquire(blocking=False):
            self._pool.submit(self._answer, query)
        else:
            with query:
                query.reply_err(b"busy")

    def _answer(self, query: zenoh.Query) -> None:
        self._backlog.release()
        with suppress(zenoh.ZError), query:  # the session may close meanwhile, and the asker then asks again
            topic = str(query.key_expr).split("/", 3)[-1]
            answer = self._handle(topic, query.payload.to_bytes() if query.payload else b"")
            if answer is None:
                query.reply_err(b"failed")
            else:
                query.reply(query.key_expr, answer, express=True)

    def _handle(self, topic: str, payload: bytes) -> bytes | None:
        if (handler := self.handlers.get(topic)) is None:
            return None
        try:
            if len(answer := handler(payload)) > MAX_MESSAGE_BYTES:
                raise TooLarge(f"the answer is past {MAX_MESSAGE_BYTES} bytes")
        except Exception as error:  # in a pool's thread it would otherwise vanish
            _log.error("cannot answer %s: %s", topic, error, exc_info=not isinstance(error, HearaboutsError))
            return None
        return answer

    def _notice(self, own_run: str, sample: zenoh.Sample) -> None:
        _, node, run = str(sample.key_expr).split("/", 2)
        with self._lock:
            if node == self._node or own_run != self._run:
                return
            runs = [other for other in self._runs.get(node, []) if other != run]
            if appeared := sample.kind == zenoh.SampleKind.PUT:
                runs.append(run)
            if runs:
                self._runs[node] = runs
            elif self._runs.pop(node, None):
                self._lost[node] = time.monotonic()
        if appeared:
            stop_lingering()
            self.on_link(node)

    def _disconnect(self) -> None:
        with self._lock:
            session, self._session, self._run = self._session, None, ""
            self._lost |= dict.fromkeys(self._runs, time.monotonic())
            self._runs = {}
        # First, since a link that comes up while a session closes outlives it, and would announce its token.
        self._declared = []
        if session:
            stop_lingering()
            try:
                session.close()  # type: ignore[no-untyped-call]
            except zenoh.ZError as error:
                _log.warning("the mesh's links did not close cleanly: %s", error)
