"""Labelled scans on their way to the nodes that own their floors, and their deletion wherever they are.

A scan waits in the table ``outbox`` until its owner has it on disk. It travels as a *parcel*, whose name the
owner stores in the same transaction. A parcel that comes again is ignored, even if its scan has been deleted.
"""

import json
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterable, Sequence

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import NoRoom, Unavailable
from hearabouts.node.learner import Learner
from hearabouts.node.mesh.member import Mesh
from hearabouts.node.mesh.record import Message
from hearabouts.node.mesh.worker import Worker
from hearabouts.node.records import digest, parsed
from hearabouts.node.sharing.topology import TopologyCache
from hearabouts.node.site import SELECTED, Row, Selection, Site
from hearabouts.scans import Scan

__all__ = ["Outbox", "row_of"]

_DELIVER, _RECALL, _DELETE = "scans/deliver", "scans/recall", "scans/delete"
_PATIENCE_S, _AT_ONCE = 20.0, 200
_REFUSED_AGAIN_S = 60.0
_PARCELS_KEPT = 200_000
_MOVED = "moved-"  # starts the name of a parcel whose scan was already stored on its sender


class _Parcels(Message):
    parcels: list[tuple[str, str, str]]  # each one's name, source and scan


def row_of(source: str, body: str) -> Row:
    return Row.of(Scan.from_dict(parsed(body)), source)


def _distinct(writer: sqlite3.Connection, row: Row) -> Row:
    """Two nodes may have imported different scans under one id, and neither must be lost."""
    if not writer.execute("SELECT 1 FROM scans WHERE id = ? AND digest != ?", row[:2]).fetchall():
        return row
    return Row.of(Scan.from_dict(parsed(row.body) | {"id": f"{row.id:.150}-{row.digest}"}), row.source)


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
            stored = self._unpack(writer, own) + len(queued - here)
        self.worker.wake()
        return stored

    def move(self, writer: sqlite3.Connection, scans: Iterable[tuple[str, Row]]) -> None:
        """Send each stored scan to a node, once ``writer`` has committed."""
        self._queue(writer, ((node, _MOVED + secrets.token_hex(10), row) for node, row in scans))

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
        nodes, deleted = self._mesh.alive() | {self._mesh.id}, 0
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
        sql = """SELECT seq, parcel, source, body FROM outbox
            WHERE node = ? AND refusal IS NULL ORDER BY seq LIMIT ?"""
        with self._sending:
            sent = {
                node: rows
                for node in nodes & (self._mesh.alive() | {self._mesh.id})
                if (rows := self._database.query(sql, (node, _AT_ONCE)))
            }
            payloads = {
                node: _Parcels(parcels=[row[1:] for row in rows]).encode() for node, rows in sent.items()
            }
            for node, answer in self._mesh.ask_each(payloads, _DELIVER, _PATIENCE_S).items():
                self._tick_off(sent[node], json.loads(answer))
                self.worker.wake()
        with self._sent:
            self._sent.notify_all()

    def _tick_off(self, rows: Sequence[sqlite3.Row], refusals: dict[str, str]) -> None:
        with self._database.writing() as writer:
            for row in rows:
                if refusal := refusals.get(row["parcel"]):
                    writer.execute("UPDATE outbox SET refusal = ? WHERE seq = ?", (refusal, row["seq"]))
                else:
                    writer.execute("DELETE FROM outbox WHERE (seq, parcel) = (?, ?)", row[:2])

    def _readdress(self, removed: str) -> None:
        topology, sql = self._topologies.current, "SELECT parcel, source, body FROM outbox WHERE node = ?"
        with self._database.writing() as writer:
            rows = [(name, row_of(*scan)) for name, *scan in writer.execute(sql, [removed]).fetchall()]
            writer.execute("DELETE FROM outbox WHERE node = ?", [removed])
            self._queue(
                writer, ((to, n, row) for n, row in rows for to in topology.homes(row) or [self._mesh.id])
            )
        self.worker.wake()

    def _receive(self, payload: bytes) -> bytes:
        """The answer names the parcels that were refused, each with the reason. The rest are on disk."""
        parcels = [(name, row_of(*scan)) for name, *scan in _Parcels.model_validate_json(payload).parcels]
        refusals = self._accept(parcels)
        self._learner.wait(0.5 if len(parcels) < _AT_ONCE else 0)
        return json.dumps(refusals).encode()

    def _accept(self, parcels: Sequence[tuple[str, Row]]) -> dict[str, str]:
        """By halves, so that one scan that passes a limit does not hold up the rest."""
        try:
            with self._database.writing() as writer:
                self._unpack(writer, parcels)
        except HearaboutsError as error:
            if len(parcels) == 1 or isinstance(error, Unavailable):
                return {name: str(error) for name, _ in parcels}
            return self._accept(parcels[: len(parcels) // 2]) | self._accept(parcels[len(parcels) // 2 :])
        return {}

    def _unpack(self, writer: sqlite3.Connection, parcels: Sequence[tuple[str, Row]]) -> int:
        sql = "INSERT OR IGNORE INTO received VALUES (?)"
        new = [(name, row) for name, row in parcels if writer.execute(sql, [name]).rowcount]
        stored = self._site.add([_distinct(writer, row) if n.startswith(_MOVED) else row for n, row in new])
        writer.execute(
            "DELETE FROM received WHERE rowid <= (SELECT max(rowid) FROM received) - ?", [_PARCELS_KEPT]
        )
        return stored
