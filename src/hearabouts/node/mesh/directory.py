"""The members as people see them, and where each last said that it listens."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address
from typing import Annotated

from pydantic import AfterValidator, Field

from hearabouts.node.mesh.addresses import MAX_HOSTS, Address
from hearabouts.node.mesh.record import Message
from hearabouts.node.mesh.records import Records

__all__ = ["ADDRESSES", "Host", "Member", "Port", "addresses_of", "list_members", "publish_addresses"]

ADDRESSES = "addresses"

Host = Annotated[str, Field(pattern=r"^[0-9a-f.:]+$"), AfterValidator(lambda host: str(ip_address(host)))]
Port = Annotated[int, Field(ge=1, le=65535)]


@dataclass(frozen=True)
class Member:
    """``last_seen`` is by this node's clock, and ``None`` if the two have never had a link."""

    id: str
    name: str
    addresses: tuple[Address, ...]
    alive: bool
    last_seen: float | None


class _Listening(Message):
    addresses: list[tuple[Host, Port]] = Field(max_length=MAX_HOSTS)


def publish_addresses(records: Records, node: str, addresses: list[Address]) -> None:
    records.put(ADDRESSES, node, _Listening(addresses=list(addresses)).encode())


def addresses_of(records: Records, node: str) -> tuple[Address, ...]:
    return _read(records.get(ADDRESSES, node) or b"")


def list_members(records: Records, alive: Collection[str], seen: Mapping[str, float]) -> list[Member]:
    members = [
        Member(node, entry.name, addresses_of(records, node), node in alive, seen.get(node))
        for node, entry in records.roster.members.items()
    ]
    return sorted(members, key=lambda member: member.name)


@lru_cache(maxsize=4096)
def _read(value: bytes) -> tuple[Address, ...]:
    try:
        return tuple(Address(*pair) for pair in _Listening.model_validate_json(value).addresses)
    except ValueError:
        return ()
