"""Tokens, and what each may do. A device is enrolled while it has a token."""

import hashlib
import json
import secrets
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Conflict, Forbidden, NotFound, TooFast, Unauthenticated
from hearabouts.node.storage.database import Database
from hearabouts.scans.names import is_mac, transmitter_name

__all__ = ["GRANTS", "MAX_NAME", "Caller", "RateLimit", "Tokens", "check_name", "hashed", "heard_key"]

GRANTS = ("locate", "label", "label-mqtt", "monitor", "receiver", "read-all")
MAX_NAME = 200
_SESSION_S = 30 * 86_400
_BURST_S = 5  # a token may spend this many seconds of its rate at once


def check_name(what: str, name: str) -> None:
    if len(name) > MAX_NAME:
        raise HearaboutsError(f"{what} has {len(name):,} characters; the limit is {MAX_NAME}")


def heard_key(name: str) -> str:
    """One spelling for a MAC address or an id by which fixed receivers know a device.

    FIND3 puts the radio before a MAC address. ESPresense's ``irk:`` ids are secret keys, so they are hashed.
    """
    radio, _, rest = (name := name.strip().lower()).partition("-")
    if name.startswith("irk:"):
        return f"irk#{hashed(name).hex()[:16]}"
    spelled = transmitter_name.__wrapped__  # without the cache, which must not remember strangers
    return spelled(rest) if radio in ("wifi", "bluetooth") and is_mac(spelled(rest)) else spelled(name)


@dataclass(frozen=True)
class Caller:
    """What a token stands for. An admin's has no device, and may do anything."""

    id: str
    device: str
    grants: tuple[str, ...]
    place: dict[str, Any] | None  # a monitor's building, floor, x, y and room
    created: float
    heard_as: str | None = None  # a `heard_key`

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        place = row["place"] and json.loads(row["place"])
        return cls(
            row["id"], row["device"], tuple(row["grants"].split()), place, row["created"], row["heard_as"]
        )

    def may(self, *grants: str) -> bool:
        """Whether it has any of these."""
        return any(grant in self.grants for grant in ("admin", *grants))

    def need(self, *grants: str) -> None:
        if not self.may(*grants):
            wanted = f"a token with the grant {' or '.join(grants)}" if grants else "an admin's token"
            raise Forbidden(f"this needs {wanted}")

    def sees(self, device: str) -> bool:
        return self.may("read-all") or (device == self.device and self.may("locate"))


class Tokens:
    """Every check reads the database, so a change by another process counts at once."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(
        self,
        device: str | None = None,
        grants: Collection[str] = (),
        place: Mapping[str, Any] | None = None,
        *,
        session: bool = False,
        heard_as: str | None = None,
    ) -> tuple[str, Caller]:
        """A new token for a device or, with none, for an admin. This is the only time that it is known.

        A browser's ``session`` is an admin's token that `expire_sessions` ends. ``heard_as`` is the id or
        MAC address by which fixed receivers know the device, if that is not its name.
        """
        if device is None:
            if grants or place or heard_as:
                raise HearaboutsError(
                    "grants, a position and an id are for a device's token; name the device"
                )
            device, given = "", ["admin", "session"] if session else ["admin"]
        else:
            device = device.strip()
            check_name("the device's name", device)
            if not device or not device.isprintable():
                raise HearaboutsError("a device needs a name, in printable characters")
            if device.lower().startswith("irk:"):
                raise HearaboutsError(
                    "an irk: id is the phone's secret key, and a name is shown to others; "
                    "name the device, and give the id as what it is heard as (--heard-as)"
                )
            given = _grants(grants, placed=bool(place))
        token = secrets.token_hex(20)
        row = hashed(token), secrets.token_hex(4), device, " ".join(given), place and json.dumps(place)
        with self._database.writing() as writer:
            key = None if heard_as is None else self._unclaimed(heard_as, device)
            writer.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, time.time(), key))
        return token, self.authenticate(token)

    def authenticate(self, token: str) -> Caller:
        if not token:
            raise Unauthenticated("send `Authorization: Bearer TOKEN`; `hearabouts token` makes one")
        if not (rows := self._database.query("SELECT * FROM tokens WHERE hash = ?", [hashed(token)])):
            raise Unauthenticated("the token is unknown or revoked; `hearabouts token` makes a new one")
        return Caller.of(rows[0])

    def listed(self) -> list[Caller]:
        return [Caller.of(row) for row in self._database.query("SELECT * FROM tokens ORDER BY created")]

    def valid(self, caller: Caller) -> bool:
        return bool(self._database.query("SELECT 1 FROM tokens WHERE id = ?", [caller.id]))

    def devices(self) -> list[str]:
        rows = self._database.query("SELECT DISTINCT device FROM tokens WHERE device != '' ORDER BY 1")
        return [row[0] for row in rows]

    def granted(self, grant: str) -> set[str]:
        """The devices that have a token with this grant."""
        return {caller.device for caller in self.listed() if grant in caller.grants}

    def heard(self) -> dict[str, str]:
        """For each `heard_key`, its device."""
        given = self._database.query("SELECT heard_as, device FROM tokens WHERE heard_as IS NOT NULL")
        return {heard_key(name): name for name in self.devices()} | dict(given)

    def enrolled(self, device: str) -> bool:
        return bool(device and self._database.query("SELECT 1 FROM tokens WHERE device = ?", [device]))

    def revoke(self, which: str) -> None:
        """By its id, or by the token itself."""
        with self._database.writing() as writer:
            if not writer.execute(
                "DELETE FROM tokens WHERE id = ? OR hash = ?", (which, hashed(which))
            ).rowcount:
                raise NotFound("there is no such token")

    def expire_sessions(self, now: float) -> None:
        with self._database.writing() as writer:
            sql = "DELETE FROM tokens WHERE grants = 'admin session' AND created < ?"
            writer.execute(sql, [now - _SESSION_S])

    def remove_device(self, device: str) -> None:
        """Its tokens, history, calibration and surveys. Its labelled scans describe the site, and stay."""
        if not self.enrolled(device):
            raise NotFound(f"no device is named {device!r:.60}")
        with self._database.writing() as writer:
            writer.execute("DELETE FROM tokens WHERE device = ?", [device])
            writer.execute("DELETE FROM calibrations WHERE device = ?", [device])
            writer.execute("DELETE FROM history WHERE device = ?", [device])
            writer.execute("DELETE FROM surveys WHERE device = ?", [device])

    def _unclaimed(self, heard_as: str, device: str) -> str:
        check_name("the id", heard_as)
        if not (key := heard_key(heard_as)) or not key.isprintable():
            raise HearaboutsError("an id or a MAC address is needed, in printable characters")
        if "/" in key:
            raise HearaboutsError(
                "give the id alone, which is ID in the topic espresense/devices/ID/RECEIVER"
            )
        if (other := self.heard().get(key, device)) != device:
            raise Conflict(f"that id belongs to the device {other!r:.60}; remove that one first")
        return key


class RateLimit:
    """A leaky bucket for each device token. One thread at a time may use it."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._empty_at: dict[str, float] = {}

    def spend(self, caller: Caller) -> None:
        if caller.may():
            return
        now = time.monotonic()
        empty_at = max(self._empty_at.get(caller.id, now), now)
        if empty_at - now >= _BURST_S:
            raise TooFast(f"this token may make {self._per_second:g} requests a second")
        self._empty_at[caller.id] = empty_at + 1 / self._per_second


def _grants(asked: Collection[str], *, placed: bool) -> list[str]:
    if unknown := set(asked) - set(GRANTS):
        raise HearaboutsError(f"there is no grant {min(unknown)!r:.40}; there are {', '.join(GRANTS)}")
    if "monitor" in asked and not placed:
        raise HearaboutsError("a monitor needs the place where it is mounted: x and y, or a room")
    given = {*asked, "monitor"} if placed else set(asked)
    if not given or given & {"label", "label-mqtt", "monitor"}:
        given.add("locate")
    return [grant for grant in GRANTS if grant in given]


def hashed(token: str) -> bytes:
    """A token is 160 random bits, so a fast hash with no salt is enough."""
    return hashlib.sha256(token.strip().lower().encode(errors="replace")).digest()
