"""Labelled scans on their way to the nodes that own their floors, and their deletion wherever they are.

A scan waits in the table ``outbox`` until its owner's `inbox` has it on disk.
"""

import json
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterable, Sequence

from hearabouts.node.errors import NoRoom
from hearabouts.node.learning.learner import Learner
from hearabouts.node.mesh.member import Mesh
from hearabouts.node.mesh.record import Message
from hearabouts.node.mesh.worker import Worker
from hearabouts.node.sharing.inbox import MOVED, Parcel, accept, row_of, store_once
from hearabouts.node.sharing.topology import TopologyCache
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.records import digest
from hearabouts.node.storage.site import SELECTED, Row, Selection, Site

__all__ = ["Outbox", "store_here"]

_DELIVER, _RECALL, _DELETE = "scans/deliver", "scans/recall", "scans/delete"
_PATIENCE_S, _AT_ONCE = 20.0, 200
_REFUSED_AGAIN_S = 60.0
_WAITING = "SELECT seq, parcel, source, body FROM outbox WHERE node = ?"


class _Parcels(Message):
    parcels: list[Parcel]


class Outbox:
    def __init__(self, mesh: Mesh, topologies: TopologyCache, site: Site, learner: Learner) -> None:
        self._mesh, self._topologies, self._site, self._learner = mesh, topologies, site, learner
        self._database, self._again_at = site.database, 0.0
        self._sending, self._sent = threading.Lock(), threading.Condition()
        self.worker = Worker("pass on labelled scans", self._send, every_s=1)
        mesh.serve(_DELIVER, self._receive)
        mesh.serve(_RECALL, self._recall)
        mesh.serve(_DELETE, lambda which: b"%d" % site.delete(Selection(**json.loads(which))))
        mesh.watch(self.worker.wake)

    def store(self, rows: Sequence[Row], *, resent: bool) -> int:
        """All or nothing. The parcels of scans that may be ``resent`` have the same name at every node."""
        if not rows:
            return 0
        topology, me = self._topologies.current, self._mesh.id
        parcels = [
            (node, digest(row.id) if resent else secrets.token_hex(10), row)
            for row in rows
            for node in topology.homes(row) or [me]
        ]
        with self._database.writing() as writer:
            own = [(name, row) for node, name, row in parcels if node == me]
            here = {row.id for _, row in own}
            queued = self._queue(writer, (parcel for parcel in parcels if parcel[0] != me))
            stored = store_once(self._site, own) + len(queued - here)
        self.worker.wake()
        return stored

    def move(self, writer: sqlite3.Connection, scans: Iterable[tuple[str, Row]]) -> None:
        """Send each stored scan to a node, once ``writer`` has committed."""
        self._queue(writer, ((node, MOVED + secrets.token_hex(10), row) for node, row in scans))

    def _queue(self, writer: sqlite3.Connection, parcels: Iterable[tuple[str, str, Row]]) -> set[str]:
        """Each is a node, a name and a scan. Returns the ids of the scans that were not waiting already."""
        sql = "INSERT OR IGNORE INTO outbox VALUES (NULL, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        new = {
            row.id
            for node, name, row in parcels
            if writer.execute(sql, (node, name, row.id, *row[2:-1])).rowcount
        }
        most = self._site.settings.max_scans
        if new and writer.execute("SELECT count(*) FROM outbox").fetchone()[0] > most:
            raise NoRoom(f"more scans than max_scans, {most:,}, would be waiting for other nodes")
        return new

    def waiting(self) -> list[tuple[str, int, str | None]]:
        """For a node: how many scans wait for it, and why if it refused them."""
        sql = "SELECT node, count(*), max(refusal) FROM outbox GROUP BY node, refusal IS NULL"
        return self._database.query(sql)

    def wait(self, seconds: float = 1.0) -> None:
        """Until the nodes that are up have their scans."""
        with self._sent:
            self._sent.wait_for(
                lambda: self._mesh.alive().isdisjoint(n for n, _, refusal in self.waiting() if not refusal),
                seconds,
            )

    def delete(self, which: Selection) -> tuple[int, set[str]]:
        """How many were deleted, and the nodes that took part. Outboxes go first, so that none slips by."""
        nodes, deleted = self._mesh.reachable(), 0
        for topic in (_RECALL, _DELETE):
            answers = self._mesh.ask(nodes, topic, json.dumps(vars(which)).encode(), _PATIENCE_S)
            nodes, deleted = set(answers), deleted + sum(map(int, answers.values()))
        return deleted, nodes

    def _recall(self, which: bytes) -> bytes:
        with self._sending, self._database.writing() as writer:
            return b"%d" % writer.execute(f"DELETE FROM outbox WHERE {SELECTED}", json.loads(which)).rowcount

    def _send(self) -> None:
        nodes = {row[0] for row in self._database.query("SELECT DISTINCT node FROM outbox")}
        for node in nodes - self._topologies.current.names.keys():
            self._readdress(node)
        if nodes and time.monotonic() >= self._again_at:
            self._again_at = time.monotonic() + _REFUSED_AGAIN_S
            with self._database.writing() as writer:
                writer.execute("UPDATE outbox SET refusal = NULL WHERE refusal IS NOT NULL")
        sql = f"{_WAITING} AND refusal IS NULL ORDER BY seq LIMIT ?"
        with self._sending:
            sent = {
                node: rows
                for node in nodes & self._mesh.reachable()
                if (rows := self._database.query(sql, (node, _AT_ONCE)))
            }
            payloads = {
                node: _Parcels(parcels=[row[1:] for row in rows]).encode() for node, rows in sent.items()
            }
            for node, answer in self._mesh.ask_each(payloads, _DELIVER, _PATIENCE_S).items():
                _tick_off(self._database, sent[node], json.loads(answer))
                self.worker.wake()
        with self._sent:
            self._sent.notify_all()

    def _readdress(self, removed: str) -> None:
        topology = self._topologies.current
        with self._database.writing() as writer:
            rows = [(name, row_of(*scan)) for _, name, *scan in writer.execute(_WAITING, [removed])]
            writer.execute("DELETE FROM outbox WHERE node = ?", [removed])
            self._queue(
                writer, ((to, n, row) for n, row in rows for to in topology.homes(row) or [self._mesh.id])
            )
        self.worker.wake()

    def _receive(self, payload: bytes) -> bytes:
        parcels = _Parcels.model_validate_json(payload).parcels
        refusals = accept(self._site, parcels)
        self._learner.wait(0.5 if len(parcels) < _AT_ONCE else 0)
        return json.dumps(refusals).encode()


def store_here(site: Site) -> dict[str, str]:
    """On a node that has left its site, take in its own outbox. What `accept` refuses stays there."""
    with site.database.writing() as writer:  # each was acknowledged, so none may pass for a repeat
        writer.execute("UPDATE outbox SET parcel = ? || hex(randomblob(10))", [MOVED])
    refusals: dict[str, str] = {}
    for (node,) in site.database.query("SELECT DISTINCT node FROM outbox"):
        rows = site.database.query(f"{_WAITING} ORDER BY seq", [node])
        refusals |= accept(site, [row[1:] for row in rows])
        _tick_off(site.database, rows, refusals)
    return refusals


def _tick_off(database: Database, rows: Sequence[sqlite3.Row], refusals: dict[str, str]) -> None:
    with database.writing() as writer:
        for row in rows:
            if refusal := refusals.get(row["parcel"]):
                writer.execute("UPDATE outbox SET refusal = ? WHERE seq = ?", (refusal, row["seq"]))
            else:
                writer.execute("DELETE FROM outbox WHERE (seq, parcel) = (?, ?)", row[:2])
