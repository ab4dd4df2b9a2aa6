"""The site's authority: who is a member, worked out from signed admissions and removals.

The founder admits itself, and every other admission is signed by the member that invited. A removal lists
the records of the removed node that stay in force. Whatever else that node signs is void, so it gains
nothing by handing records to a peer that has yet to hear of the removal. Entries are never changed or
deleted, and their order does not matter.
"""

import hashlib
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field, TypeAdapter

from hearabouts.node.mesh.identity import id_of
from hearabouts.node.mesh.record import Message, Record

__all__ = ["ROSTER", "Admission", "Name", "Removal", "Roster", "entry_key"]

ROSTER = "roll"  # the space's name on disk and between nodes

Name = Annotated[str, Field(pattern=r"^\w[\w .-]{0,63}$")]


class Admission(Message):
    certificate: str = Field(max_length=2000)
    name: Name


class Removal(Message):
    node: str
    kept: frozenset[str]  # digests


_ENTRY: TypeAdapter[Admission | Removal] = TypeAdapter(Admission | Removal)


def entry_key(author: str, value: bytes) -> str:
    """The content names the entry, so no other record can take its place."""
    return hashlib.sha256(author.encode() + value).hexdigest()[:32]


class Roster:
    """``site`` is the founder's id. The signatures of ``checked`` records were verified earlier."""

    def __init__(self, site: str, checked: Iterable[Record], offered: Iterable[Record] = ()) -> None:
        self.entries: list[Record] = []  # the authentic ones, void or not
        self.known: dict[str, Admission] = {}  # every node that was ever admitted
        self._kept: dict[str, frozenset[str]] = {}
        self._admitted: set[str] = set()
        admissions = self._authenticate(site, list(checked), list(offered))
        while fresh := {
            node
            for node, record in admissions
            if node not in self._admitted and (node == site or self._stands(record))
        }:
            self._admitted |= fresh
        self.members = {node: self.known[node] for node in sorted(self._admitted - self._kept.keys())}

    def allows(self, record: Record) -> bool:
        """Whether the record's author had the right to write it. The signature is not checked here."""
        return record.space == ROSTER or self._stands(record)

    def _stands(self, record: Record) -> bool:
        kept = self._kept.get(record.author)
        return record.author in self._admitted and (kept is None or record.digest in kept)

    def _authenticate(
        self, site: str, checked: list[Record], offered: list[Record]
    ) -> list[tuple[str, Record]]:
        waiting: dict[str, list[tuple[Record, str, Admission | Removal]]] = {}
        for record in checked + offered:
            if read := _read(record):
                waiting.setdefault(record.author, []).append((record, *read))
        trusted, admissions = {id(record) for record in checked}, []
        authors = [
            (site, entry.certificate)
            for _, node, entry in waiting.get(site, [])
            if node == site and isinstance(entry, Admission)
        ]
        for author, certificate in authors:  # grows as admissions are found
            for record, node, entry in sorted(waiting.pop(author, []), key=lambda one: one[0].key):
                if id(record) not in trusted and not record.is_from(certificate):
                    continue
                self.entries.append(record)
                if isinstance(entry, Removal):
                    self._kept[node] = self._kept.get(node, entry.kept) & entry.kept
                else:
                    self.known.setdefault(node, entry)
                    admissions.append((node, record))
                    authors.append((node, entry.certificate))
        return admissions


def _read(record: Record) -> tuple[str, Admission | Removal] | None:
    """The node that an entry is about, and the entry, if it is well formed."""
    if record.value is None or (record.key, record.version) != (entry_key(record.author, record.value), 1):
        return None
    try:
        entry = _ENTRY.validate_json(record.value)
        return entry.node if isinstance(entry, Removal) else id_of(entry.certificate), entry
    except ValueError:
        return None
