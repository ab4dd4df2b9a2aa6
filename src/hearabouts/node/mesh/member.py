"""A running node's part in its site."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import zenoh

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Unavailable
from hearabouts.node.mesh.addresses import Address, free_port, own_hosts
from hearabouts.node.mesh.directory import Member, addresses_of, list_members, publish_addresses
from hearabouts.node.mesh.joining import JoinListener
from hearabouts.node.mesh.links import Links
from hearabouts.node.mesh.records import Records
from hearabouts.node.mesh.store import Store
from hearabouts.node.mesh.sync import Sync
from hearabouts.node.mesh.transport import zenoh_config

__all__ = ["Mesh"]

_DIAL_NEW_S, _DIAL_LOST_S = 0.5, 10.0  # how long a peer at an address not yet dialled has to dial first
_MUTE_S = 3.0  # how long a link may be up before the peer's announcement comes over it
_OWN_ADDRESSES_EVERY_S, _SAVE_SEEN_EVERY_S = 2.0, 600.0

_log = logging.getLogger(__name__)


class Mesh:
    """This node's ``id`` and ``name``, the site's ``records``, and its `members`. Any thread may use it.

    `MeshSupervisor` makes it, and alone calls `start`, `poll` and `close`. Callbacks run in order on one
    event thread, and may ask and write.
    """

    def __init__(self, folder: Path, listen: Address) -> None:
        self._store, self._listen = Store(folder), listen
        self._events = ThreadPoolExecutor(1, "mesh events")
        self.id, self.records = self._store.identity.id, Records(self._store, self._dispatch)
        if self.id not in self.records.roster.known:
            raise HearaboutsError(f"the mesh's files in {folder} are damaged; run `hearabouts mesh leave`")
        self.name = self.records.roster.known[self.id].name
        self._links, self._joining = Links(self.id), JoinListener(self._store, self.records, listen.host)
        self._sync = Sync(self.id, self.records, self._links)
        self._running = ExitStack()
        self.records.on_write, self._links.on_link = self._sync.announce, self._sync.fetch_from
        self._watchers: list[Callable[[str, bool], object]] = []
        self._alive: set[str] = set()
        self._seen: dict[str, float] = self._store.note("seen", {})
        self._trusted: set[str] = set()
        self._own: list[Address] = []
        self._dialled: set[Address] = set()
        self._dial_at: dict[str, float] = {}
        self._addresses_at = self._save_at = self._sound_at = 0.0

    def members(self) -> list[Member]:
        """Every member, this node among them, by name."""
        return list_members(self.records, self.reachable(), self._seen)

    def alive(self) -> set[str]:
        """The ids of the other members that this node can reach."""
        return set(self._alive)

    def reachable(self) -> set[str]:
        """Those that are `alive`, and this node."""
        return self.alive() | {self.id}

    def serve(self, topic: str, handler: Callable[[bytes], bytes]) -> None:
        """Answer questions on ``topic``, a word or a path such as ``scans/store``.

        Handlers run on a pool of 16 threads. A question is sent again if its link broke before the answer,
        so a handler must be safe to repeat. One that raises is logged here, and gives no answer.
        """
        self._links.handlers[topic] = handler

    def ask(self, nodes: Iterable[str], topic: str, payload: bytes, timeout_s: float) -> dict[str, bytes]:
        """Ask all of ``nodes`` at once, and return the answers by id. Nobody else sees the payload.

        A node that is dead, late or failing is left out, and one known to be dead costs no wait. This node
        may be among them: its handler then runs on the caller's thread.
        """
        return self.ask_each(dict.fromkeys(nodes, payload), topic, timeout_s)

    def ask_each(self, payloads: Mapping[str, bytes], topic: str, timeout_s: float) -> dict[str, bytes]:
        """As `ask`, with a payload for each node."""
        members = self.records.roster.members
        return self._links.ask_each(
            {n: each for n, each in payloads.items() if n in members}, topic, timeout_s
        )

    def watch(self, callback: Callable[[str, bool], object]) -> None:
        """``callback(id, alive)`` follows when a peer comes alive, and when it dies or is removed."""
        self._watchers.append(callback)

    def start(self) -> None:
        if not self._listen.port:
            port = free_port(self._listen.host, self._store.note("port"))
            self._listen = self._listen._replace(port=port)
            self._store.set_note("port", port)
        self._connect()
        self._running.enter_context(self._sync.worker)
        _log.info("in the mesh as %s (%.8s), at %s", self.name, self.id, self._listen)

    def poll(self) -> bool:
        """Follow changes to the members and their addresses. False once this node is not one of them."""
        self.records.refresh()
        members, now = self.records.roster.members.keys(), time.monotonic()
        if self.id not in members:
            self._sync.send_roster(self._links.linked)
            return False
        if members != self._trusted:
            self._sync.send_roster(self._links.linked)
            self._connect()
        elif self._must_dial(now) or self._is_stuck(now):
            self._connect()
        self._note_changes(now)
        if now >= self._addresses_at:
            self._addresses_at = now + _OWN_ADDRESSES_EVERY_S
            if self._own_addresses() != self._own:
                self._connect()
            publish_addresses(self.records, self.id, self._own)
        self._joining.poll()
        return True

    def close(self) -> None:
        self._joining.close()
        self._links.close()  # first, so that the sync is not left waiting for an answer
        self._running.close()
        self._events.shutdown(cancel_futures=True)
        with suppress(Unavailable):
            self._save(set())
        self._store.close()

    def _connect(self) -> None:
        members, self._trusted = self.records.roster.members, set()
        dial = {a for node in members if node != self.id for a in addresses_of(self.records, node)}
        self._own = self._own_addresses()
        trusted = [member.certificate for member in members.values()]
        try:
            self._links.open(zenoh_config(self._store.identity, trusted, self._own, dial))
        except zenoh.ZError as error:
            raise HearaboutsError(
                f"the mesh cannot listen on {self._listen}: {str(error).split(' at /')[0]}; "
                "try another --mesh-listen"
            ) from None
        self._trusted, self._dialled, self._dial_at = set(members), dial, {}
        self._sound_at = time.monotonic()

    def _own_addresses(self) -> list[Address]:
        return [Address(host, self._listen.port) for host in own_hosts(self._listen.host)]

    def _must_dial(self, now: float) -> bool:
        """Whether a peer with no link has an address that the session does not know."""
        linked, due = self._links.linked, False
        for node in self._trusted - {self.id}:
            if node in linked:
                self._dial_at[node] = now + _DIAL_LOST_S
            elif not self._dialled.issuperset(addresses_of(self.records, node)):
                due |= now >= self._dial_at.setdefault(node, now + _DIAL_NEW_S)
        return due

    def _is_stuck(self, now: float) -> bool:
        """Whether a peer is missing, and a mute link may be in its way."""
        if self._trusted <= self._links.linked | {self.id} or not self._links.has_mute_link:
            self._sound_at = now
        return now - self._sound_at > _MUTE_S

    def _note_changes(self, now: float) -> None:
        before, self._alive = self._alive, self._links.alive & self._trusted
        self._seen = self._seen | dict.fromkeys(self._links.linked & self._trusted | {self.id}, time.time())
        for node in sorted(before ^ self._alive):
            alive = node in self._alive
            _log.info("node %s is %s", self.records.roster.known[node].name, "up" if alive else "gone")
            for callback in self._watchers:
                self._dispatch(callback, node, alive)
        if before != self._alive or now >= self._save_at:
            self._save_at = now + _SAVE_SEEN_EVERY_S
            self._save(self.reachable())

    def _save(self, alive: set[str]) -> None:
        """For `hearabouts mesh list`."""
        with self._store.writing():
            self._store.set_note("alive", sorted(alive))
            self._store.set_note("seen", self._seen)

    def _dispatch(self, callback: Callable[..., object], *arguments: object) -> None:
        def call() -> None:
            try:
                callback(*arguments)
            except Exception:  # in a pool's thread it would otherwise vanish
                _log.exception("a watcher of the mesh failed")

        self._events.submit(call)
