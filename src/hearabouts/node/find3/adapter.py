"""What FIND3's requests mean to the node."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

from hearabouts.errors import HearaboutsError
from hearabouts.formats.find3 import Fingerprint
from hearabouts.node.access import MAX_NAME, Caller, check_name, heard_key
from hearabouts.node.errors import Forbidden, NotFound
from hearabouts.node.find3.efficacy import Efficacy
from hearabouts.node.find3.messages import push_message
from hearabouts.node.intake import Receipt
from hearabouts.node.pooling import Pool
from hearabouts.node.service import Node
from hearabouts.node.storage.records import digest
from hearabouts.node.storage.site import Selection

__all__ = ["LESSON_S", "Adapter"]

LESSON_S = 1800  # FIND3 goes on labelling until it is told to stop, and a forgotten lesson spoils the room
_HOLD_S = 90  # a passive scanner reports every 40 s
_ROUNDING_S = 1e-3


class _Sent(NamedTuple):
    fingerprint: Fingerprint
    arrived: float


class Adapter:
    """Any thread may use it. It remembers each enrolled device's last fingerprint, to echo it."""

    def __init__(self, node: Node) -> None:
        self._node, self.efficacy = node, Efficacy(node)
        self._pool = Pool(node, window_s=0, hold_s=_HOLD_S)
        self._sent: dict[str, _Sent] = {}

    def take(self, caller: Caller, sent: Fingerprint, body: bytes, *, past: bool = False) -> Receipt:
        """A device's own scan. Unless it is from the ``past``, it is new whatever its clock says."""
        caller.need("locate", "receiver")
        if sent.location and not caller.may("label"):
            raise Forbidden("learning a room needs a token with the grant label")
        record, now = sent.to_record(), time.time()
        if not record["rssi"]:
            raise HearaboutsError("the fingerprint has no Wi-Fi or Bluetooth reading")
        device = caller.device
        if caller.may("receiver"):
            imported = caller.may() and sent.location  # an admin's labels need no enrolled device
            device = self.named(sent.device) or (sent.device if imported else caller.device)
            if not (imported or device) or (not caller.may("locate") and device == caller.device):
                raise _not_enrolled(sent.device)
        record |= {
            "device": device,
            "time": sent.time if past or (caller.may() and sent.location) else now,
            # The app resends when a reply is slow. Without a clock, a resend cannot be told from a new scan.
            "id": sent.time and digest(f"{device} {body!r}"),
        }
        before = self._sent.get(device)
        self._remember(device, None if past else _Sent(replace(sent, family=""), now))
        try:  # the push is sent from within, so the fingerprint had to be there first
            return self._node.intake.take(caller, [record])
        except HearaboutsError:
            self._sent.pop(device, None)
            self._remember(device, before)
            raise

    def hear(self, caller: Caller, report: Fingerprint) -> int:
        """What a fixed scanner heard. Returns how many readings were of enrolled devices."""
        caller.need("receiver")
        scanner, enrolled, kept = report.device or caller.device, self._node.tokens.heard(), 0
        if not scanner:
            raise HearaboutsError("d must name the scanner")
        for radio, readings in report.sensors.items():
            check_name("the scanner's name", receiver := f"{scanner}-{radio}")  # as in FIND3's dumps
            for address, dbm in readings.items():
                if len(address) <= MAX_NAME and (device := enrolled.get(heard_key(address))):
                    self._pool.hear(receiver, device, dbm)
                    kept += 1
        self._pool.flush()
        return kept

    def teach(self, caller: Caller, name: str, room: str) -> str:
        """Label what fixed scanners hear of a device with ``room``, or with none. Returns the device."""
        caller.need("label")
        check_name("location", room)
        if (device := self.named(name)) != caller.device or not device:
            caller.need("receiver")
        if not device:
            raise _not_enrolled(name)
        self._pool.teach(device, room, LESSON_S)
        return device

    def forget(self, room: str) -> None:
        """Delete a room's scans, in any spelling. Those with a position stay, since FIND3 knows of none."""
        node = self._node
        names = [row[0] for row in node.database.query("SELECT DISTINCT room FROM scans WHERE x IS NULL")]
        spellings = {room, room.lower(), *(name for name in names if name.lower() == room.lower())}
        if not sum(node.reach.delete(Selection(room=name, placed=False)) for name in spellings):
            raise NotFound(f"no scan names only the room {room!r:.60}")
        node.learner.wait()

    def named(self, name: str) -> str:
        """The enrolled device that FIND3 would call so, or ``""``."""
        tokens = self._node.tokens
        if tokens.enrolled(name):
            return name
        by_name = {device.lower(): device for device in tokens.devices()}
        return by_name.get(name.lower()) or tokens.heard().get(heard_key(name[: MAX_NAME + 1]), "")

    def visible(self, caller: Caller, name: str) -> str:
        """As `named`, if the caller may see it. A device also knows itself by the name that it last sent."""
        own = self._sent.get(caller.device)
        device = self.named(name) or (
            caller.device if own and own.fingerprint.device == name.lower() else name
        )
        self._node.check_sight(caller, device)
        return device

    def message(self, caller: Caller, device: str, family: str) -> dict[str, Any] | None:
        """The push message for a device, if it has ever been heard."""
        state, sent = self._node.position(caller, device), self._sent.get(device)
        if sent and sent.arrived + _ROUNDING_S < (state["time"] or 0):
            sent = None  # a later scan came another way
        if not (sent or state["time"]):
            return None
        return push_message(self._node.site, state, family, sent.fingerprint if sent else None)

    def _remember(self, device: str, sent: _Sent | None) -> None:
        if device not in self._sent:  # a good time to forget those that were removed
            for name in self._sent.copy().keys() - set(self._node.tokens.devices()):
                self._sent.pop(name, None)
        if sent and self._node.tokens.enrolled(device):
            self._sent[device] = sent


def _not_enrolled(name: str) -> NotFound:
    return NotFound(f"no device is named {name!r:.60}; `hearabouts token --device` enrols it")
