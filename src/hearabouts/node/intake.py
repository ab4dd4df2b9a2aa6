"""Taking in a batch of scans: whose they are, when they were made, and which have a place."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from hearabouts.errors import HearaboutsError
from hearabouts.locator import Fix
from hearabouts.node.access import Caller, Tokens
from hearabouts.node.devices import THROTTLED, Device, Devices, measured_at
from hearabouts.node.errors import Forbidden, TooLarge
from hearabouts.node.reach import Finding, Reach
from hearabouts.node.storage.history import History
from hearabouts.node.storage.records import admitted, is_labelled, scan_of
from hearabouts.node.storage.site import Row, Site
from hearabouts.node.surveys import Surveys
from hearabouts.scans import Scan

__all__ = ["Intake", "Receipt", "clock_offset_s"]

_CLOCK_LEEWAY_S = 1.0  # a smaller difference may be the network's delay
_EARLIEST_S = 1e9  # 2001; a time before it is an uptime, not a date


@dataclass
class Receipt:
    """What became of a batch."""

    stored: int = 0
    """Labelled scans newly on disk."""
    duplicates: int = 0
    """Scans whose ids had been delivered before."""
    stale: int = 0
    """Cached lists that the scanner repeated."""
    dropped: int = 0
    """Scans that a receiver sent for a device that is not enrolled."""
    warning: str | None = None
    fixes: list[Fix | None] = field(default_factory=list)
    """One for each scan, in order, or null where the token may not know it. Enrolled devices are tracked."""


@dataclass
class _Batch:
    """Nothing in it takes effect until the scans are on disk, so that a failed batch can be sent again."""

    receipt: Receipt = field(default_factory=Receipt)
    devices: dict[str, Device | None] = field(default_factory=dict)
    labelled: list[Row] = field(default_factory=list)
    unlabelled: dict[int, Scan] = field(default_factory=dict)  # those of `fresh` that have no place
    fresh: dict[int, Scan] = field(default_factory=dict)  # enrolled devices' scans, by place in the batch
    repeats: dict[int, Device] = field(default_factory=dict)  # whose cached lists, by place in the batch


@dataclass
class Intake:
    site: Site
    tokens: Tokens
    devices: Devices
    history: History
    surveys: Surveys
    reach: Callable[[], Reach]

    def take(
        self, caller: Caller, records: Sequence[Scan | Mapping[str, Any]], sent_at: float | None = None
    ) -> Receipt:
        """All or nothing. ``sent_at`` is the sender's clock as it sent them, in Unix seconds."""
        now = time.time()
        caller.need("locate", "receiver")
        scans = self._checked(caller, records)
        offset_s = clock_offset_s(sent_at, now)
        reach, names = self.reach(), sorted({scan.device for scan in scans} - {""})
        findings = reach.weigh(scans) if scans else []
        with ExitStack() as held:
            for name in names:
                held.enter_context(self.devices.lock(name))
            reach.recall(names)
            batch = _Batch()
            for number, scan in enumerate(scans):
                self._classify(batch, caller, number, scan, offset_s, now)
            self._store(batch, reach, resent=not caller.may())
            located = self._follow(batch, findings)
            self._announce(batch, reach, now)
        for number, scan in batch.unlabelled.items():
            findings[number].teach([scan])
        self.history.add(
            [(scan.device, scan.time or now, scan.id, located[n]) for n, scan in batch.fresh.items()]
        )
        receipt = batch.receipt
        receipt.fixes = [
            fix if caller.sees(s.device) else None for s, fix in zip(scans, located, strict=True)
        ]
        receipt.warning = THROTTLED if receipt.stale else None
        if receipt.stored:
            reach.settle()
        return receipt

    def _checked(self, caller: Caller, records: Sequence[Scan | Mapping[str, Any]]) -> list[Scan]:
        settings = self.site.settings
        if not isinstance(records, list | tuple):
            raise HearaboutsError('send a list of scans, such as [{"rssi": {"02:00:00:00:00:01": -61}}]')
        if len(records) > settings.max_batch:
            raise TooLarge(f"the batch has {len(records):,} scans; max_batch is {settings.max_batch:,}")
        scans = []
        for number, record in enumerate(records, 1):
            try:
                scan = admitted(record, settings)
            except HearaboutsError as error:
                raise type(error)(f"scan {number}: {error}") from None
            if is_labelled(scan) and not caller.may("label", "monitor"):
                raise Forbidden(f"scan {number} has a place, which needs a token with the grant label")
            device = scan.device if scan.device and caller.may("receiver") else caller.device
            scans.append(scan.amended(id=scan.id or uuid.uuid4().hex, device=device))
        return scans

    def _classify(
        self, batch: _Batch, caller: Caller, number: int, scan: Scan, offset_s: float, now: float
    ) -> None:
        """Put a scan in the batch as labelled, unlabelled or a repeat, or only count it."""
        if scan.device not in batch.devices:
            batch.devices[scan.device] = self._device(scan.device)
        device, receipt = batch.devices[scan.device], batch.receipt
        monitored = caller.place if scan.device == caller.device else None
        if is_labelled(scan) and caller.may():  # an admin's labels are believed, as an import's are
            batch.labelled.append(Row.of(scan, "label"))
            return
        if device is None:
            receipt.dropped += not caller.may()
            return
        own_label = is_labelled(scan) and not monitored
        if own_label and not caller.may("label"):
            raise Forbidden(f"scan {number + 1} has a place, which needs a token with the grant label")
        known = scan.id in device.ids or self.site.has(scan.id)
        repeated = not known and device.repeats(scan, presume=not own_label)
        if repeated or device.ids.get(scan.id):
            receipt.duplicates += known
            receipt.stale += repeated
            batch.repeats[number] = device
            return
        corrected = None if scan.time is None else scan.time + offset_s
        sane = corrected is not None and _EARLIEST_S < corrected <= now + _CLOCK_LEEWAY_S
        scan = scan.amended(time=corrected if sane else now, **(monitored or {}))
        if not known:
            batch.fresh[number] = scan
        if own_label or (monitored and scan.rssi and not known):
            batch.labelled.append(Row.of(scan, "label" if own_label else "monitor"))
        elif known:
            receipt.duplicates += 1
        elif scan.rssi:
            batch.unlabelled[number] = scan

    def _device(self, name: str) -> Device | None:
        """A draft of an enrolled device. After a restart, its last stored list must still count as seen."""
        if not self.tokens.enrolled(name):
            return None
        if known := self.devices.get(name):
            return known.copy()
        device = Device(name)
        sql = "SELECT body FROM scans WHERE seq = (SELECT max(seq) FROM scans WHERE device = ?)"
        for (body,) in self.site.database.query(sql, [name]):
            device.repeats(scan_of(body), presume=False)
        return device

    def _store(self, batch: _Batch, reach: Reach, *, resent: bool) -> None:
        batch.receipt.stored = reach.store(batch.labelled, resent=resent)
        batch.receipt.duplicates += len(batch.labelled) - batch.receipt.stored
        unlabelled = batch.unlabelled.values()
        for device in {scan.device for scan in unlabelled}:
            batch.receipt.stored += self.surveys.offer(device, [s for s in unlabelled if s.device == device])

    def _follow(self, batch: _Batch, findings: Sequence[Finding]) -> list[Fix]:
        """Move the devices on, in order of time. Scans that are not news of one are located alone."""
        fixes = [each.fix.unforced() for each in findings]
        for number, scan in sorted(batch.fresh.items(), key=lambda entry: measured_at(entry[1]) or 0):
            if device := batch.devices[scan.device]:
                fixes[number] = device.follow(scan, findings[number])
        for number, repeater in batch.repeats.items():
            fixes[number] = repeater.fix or fixes[number]
        return fixes

    def _announce(self, batch: _Batch, reach: Reach, now: float) -> None:
        for device in filter(None, batch.devices.values()):
            self.devices.put(device)
            reach.share(device)
            self.devices.publish(device.describe(now, self.site.settings.away_after_s))


def clock_offset_s(sent_at: float | None, now: float) -> float:
    """What to add to a sender's times, given its clock as it sent them."""
    return now - sent_at if sent_at is not None and abs(now - sent_at) > _CLOCK_LEEWAY_S else 0
