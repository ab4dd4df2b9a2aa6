"""A small set of values that every member keeps whole, and that converges without clocks."""

import hashlib
from collections.abc import Callable, Iterable, Mapping

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Forbidden, TooLarge
from hearabouts.node.mesh.record import MAX_KEY, MAX_VALUE_BYTES, Record
from hearabouts.node.mesh.roster import ROSTER, Admission, Removal, Roster, entry_key
from hearabouts.node.mesh.store import Store

__all__ = ["Records"]

Held = Mapping[tuple[str, str], Record]


def _call(callback: Callable[..., object], *arguments: object) -> None:
    callback(*arguments)


class Records:
    """Bytes by ``space`` and ``key``. Reads come from memory, and a write is on disk when it returns.

    Any member may write any key. A write is numbered one above the version that its author held, and the
    highest number wins, with ties settled alike everywhere. So a write beats all that its author had seen,
    but either of two unaware writes may win, even over a deletion. Give a key one writer, or give what
    must never be undone, such as a revocation, a key of its own.

    A removed node's records stay as the remover saw them. The spaces ``roll`` and ``addresses`` are taken.
    """

    def __init__(self, store: Store, dispatch: Callable[..., object] = _call) -> None:
        self._store, self._dispatch = store, dispatch
        self._site: str = store.note("site")
        self._watchers: list[tuple[str, Callable[[str], object]]] = []
        self._read_at = None
        self.held: Held = {}  # replaced whole, never changed
        self.roster, self.digest = Roster(self._site, []), ""
        self.on_write: Callable[[], object] = lambda: None
        self.refresh()

    def get(self, space: str, key: str) -> bytes | None:
        record = self.held.get((space, key))
        return record.value if record else None

    def items(self, space: str) -> dict[str, bytes]:
        """Without the deleted keys."""
        return {r.key: r.value for r in self.held.values() if r.space == space and r.value is not None}

    def put(self, space: str, key: str, value: bytes | None) -> None:
        """``None`` deletes. Writing the value that is already there does nothing."""
        self.put_many(space, {key: value})

    def put_many(self, space: str, values: Mapping[str, bytes | None]) -> None:
        """Several keys, with one write to disk."""
        if space == ROSTER:
            raise HearaboutsError(f"the space {ROSTER!r} holds the site's members")
        for key, value in values.items():
            if max(len(space), len(key)) > MAX_KEY or len(value or b"") > MAX_VALUE_BYTES:
                raise TooLarge(
                    f"the record {key!r:.60} is past {MAX_VALUE_BYTES} bytes, or its key past {MAX_KEY}"
                )
        self._write(space, values)

    def watch(self, space: str, callback: Callable[[str], object]) -> None:
        """``callback(key)`` follows each change, made here or elsewhere, on the mesh's event thread."""
        self._watchers.append((space, callback))

    def enter(self, entry: Admission | Removal) -> None:
        """Add to the roster."""
        value = entry.encode()
        self._write(ROSTER, {entry_key(self._store.identity.id, value): value})

    def remove(self, node: str) -> None:
        with self._store.lock:
            self.refresh()
            kept = frozenset(record.digest for record in self.held.values() if record.author == node)
            self.enter(Removal(node=node, kept=kept))

    def merge(self, offered: Iterable[Record]) -> None:
        """Keep those that are authentic, allowed and newer."""
        with self._store.lock:
            with self._store.writing():
                self.refresh()
                held, roster = self._merged(list(offered))
                for name in self.held.keys() - held.keys():
                    self._store.run("DELETE FROM records WHERE space = ? AND key = ?", *name)
                for name, record in held.items():
                    if record is not self.held.get(name):
                        self._store.run("REPLACE INTO records VALUES (?, ?, ?)", *name, record.encode())
            self._adopt(held, roster)

    def refresh(self) -> None:
        """Take in what another process wrote."""
        with self._store.lock:
            if (version := self._store.run("PRAGMA data_version")[0][0]) == self._read_at:
                return
            stored = [
                Record.model_validate_json(row[0]) for row in self._store.run("SELECT record FROM records")
            ]
            roster = Roster(self._site, [record for record in stored if record.space == ROSTER])
            self._adopt({(record.space, record.key): record for record in stored}, roster)
            self._read_at = version
        self.on_write()

    def _write(self, space: str, values: Mapping[str, bytes | None]) -> None:
        identity = self._store.identity
        with self._store.lock:
            self.refresh()
            if self.held and identity.id not in self.roster.members:
                raise Forbidden("this node was removed from its site; it needs a new code to join again")
            fresh = [
                Record.signed(identity, space, key, old.version + 1 if old else 1, value)
                for key, value in values.items()
                if (old := self.held.get((space, key))) is None or old.value != value
            ]
            if fresh:
                self.merge(fresh)
                self.on_write()

    def _merged(self, offered: list[Record]) -> tuple[Held, Roster]:
        held, roster = dict(self.held), self.roster
        if entries := [r for r in offered if r.space == ROSTER and (ROSTER, r.key) not in held]:
            roster = Roster(self._site, roster.entries, entries)
            held = {name: record for name, record in held.items() if roster.allows(record)}
            held |= {(ROSTER, record.key): record for record in roster.entries}
        for record in offered:
            old = held.get(name := (record.space, record.key))
            if (
                record.space != ROSTER
                and (old is None or record.rank > old.rank)
                and roster.allows(record)
                and record.is_from(roster.known[record.author].certificate)
            ):
                held[name] = record
        return held, roster

    def _adopt(self, held: Held, roster: Roster) -> None:
        before, digests = self.held, sorted(record.digest for record in held.values())
        self.held, self.roster = held, roster
        self.digest = hashlib.sha256("".join(digests).encode()).hexdigest()
        for space, callback in self._watchers:
            for name in before.keys() | held.keys():
                old = before.get(name)
                if name[0] == space and (old.value if old else None) != self.get(*name):
                    self._dispatch(callback, name[1])
