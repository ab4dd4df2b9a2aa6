"""Anti-entropy: compare digests with peers, and fetch the records that they have and this node lacks."""

import logging
import random
import threading
import time
from collections.abc import Iterable

from hearabouts.errors import HearaboutsError
from hearabouts.node.mesh.links import Links
from hearabouts.node.mesh.record import Message, Rank, Record
from hearabouts.node.mesh.records import Records
from hearabouts.node.mesh.roster import ROSTER
from hearabouts.node.mesh.worker import Worker

__all__ = ["Sync"]

_COMPARE, _FETCH, _NOTICE = "records/compare", "records/fetch", "records/notice"
_EVERY_S, _FAN_OUT = 2.0, 2  # on a timer, with so many random peers, in case news went astray
_COMPARE_S, _FETCH_S, _NOTICE_S = 2.0, 20.0, 0.5
_BATCH_BYTES = 1_000_000

_log = logging.getLogger(__name__)


class _Compare(Message):
    digest: str
    fetch_from: str | None  # the asker, if it has news


class _Index(Message):
    ranks: list[tuple[str, str, Rank]]


class _Wanted(Message):
    names: list[tuple[str, str]]


class _Batch(Message):
    records: list[Record]


class Sync:
    """It works while its ``worker`` is entered."""

    def __init__(self, node: str, records: Records, links: Links) -> None:
        self._node, self._records, self._links = node, records, links
        self._lock, self._due, self._news, self._round_at = threading.Lock(), set[str](), False, 0.0
        self.worker = Worker("compare records with other nodes", self._compare_with_peers, _EVERY_S)
        links.handlers |= {_COMPARE: self._compare, _FETCH: self._fetch, _NOTICE: self._notice}

    def announce(self) -> None:
        """Have every peer fetch from this node."""
        with self._lock:
            self._news = True
        self.worker.wake()

    def fetch_from(self, node: str) -> None:
        with self._lock:
            self._due.add(node)
        self.worker.wake()

    def send_roster(self, nodes: Iterable[str]) -> None:
        """Call it before links are cut: a node learns from it that it was removed."""
        self._links.ask(nodes, _NOTICE, _Batch(records=self._records.roster.entries).encode(), _NOTICE_S)

    def _compare_with_peers(self) -> None:
        with self._lock:
            due, news, self._due, self._news = self._due, self._news, set(), False
        alive = sorted(self._links.alive)
        if time.monotonic() >= self._round_at:
            due |= set(random.sample(alive, min(_FAN_OUT, len(alive))))
            self._round_at = time.monotonic() + _EVERY_S
        question = _Compare(digest=self._records.digest, fetch_from=self._node if news else None)
        asked = (set(alive) if news else due) & self._records.roster.members.keys()
        for node, index in self._links.ask(asked, _COMPARE, question.encode(), _COMPARE_S).items():
            try:
                self._catch_up(node, _Index.model_validate_json(index))
            except ValueError as error:
                reason = error if isinstance(error, HearaboutsError) else "its answer is malformed"
                _log.error("cannot take records from node %.8s: %s", node, reason)

    def _catch_up(self, node: str, index: _Index) -> None:
        held = self._records.held
        names = [
            (space, key)
            for space, key, rank in index.ranks
            if (space, key) not in held or rank > held[space, key].rank
        ]
        names.sort(key=lambda name: name[0] != ROSTER)  # the roster decides which others count
        while names and node in self._records.roster.members:
            answer = self._links.ask([node], _FETCH, _Wanted(names=names).encode(), _FETCH_S).get(node)
            if not answer or not (records := _Batch.model_validate_json(answer).records):
                return
            self._records.merge(records)
            names = names[names.index((records[-1].space, records[-1].key)) + 1 :]

    def _compare(self, payload: bytes) -> bytes:
        question = _Compare.model_validate_json(payload)
        if question.digest == self._records.digest:
            return _Index(ranks=[]).encode()
        if question.fetch_from:
            self.fetch_from(question.fetch_from)
        return _Index(ranks=[(*name, record.rank) for name, record in self._records.held.items()]).encode()

    def _fetch(self, payload: bytes) -> bytes:
        held, records, size = self._records.held, [], 0
        for name in _Wanted.model_validate_json(payload).names:
            if size > _BATCH_BYTES and name[0] != ROSTER:
                break
            if record := held.get(name):
                records.append(record)
                size += len(record.value or b"") + 300
        return _Batch(records=records).encode()

    def _notice(self, payload: bytes) -> bytes:
        self._records.merge(_Batch.model_validate_json(payload).records)
        return b""
