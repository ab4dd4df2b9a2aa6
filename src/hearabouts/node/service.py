"""The node as one object. HTTP, and any other protocol, only translates to and from it."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hearabouts.locator import Fix
from hearabouts.node.access import Caller, RateLimit, Tokens
from hearabouts.node.devices import Device, Devices
from hearabouts.node.errors import Forbidden, NotFound, Unavailable
from hearabouts.node.intake import Intake
from hearabouts.node.learning.learner import Learner
from hearabouts.node.mesh import MeshSupervisor
from hearabouts.node.reach import Reach
from hearabouts.node.settings import Settings
from hearabouts.node.storage.database import Database, claim
from hearabouts.node.storage.history import History
from hearabouts.node.storage.site import Site
from hearabouts.node.surveys import Surveys
from hearabouts.scans import Scan, floor_label

if TYPE_CHECKING:
    from hearabouts.node.mesh.member import Mesh
    from hearabouts.node.sharing.joined import Joined

__all__ = ["Node"]

_WATCH_EVERY_S, _TIDY_EVERY_S = 1.0, 60.0

_log = logging.getLogger(__name__)


def _not_serving(request: bytes) -> bytes:
    raise Unavailable("this node is still starting")


class Node:
    """Claims ``folder`` and learns what is stored there. Any thread may use it, until `close`."""

    def __init__(self, folder: Path, settings: Settings | None = None) -> None:
        self.settings = settings = settings or Settings.load(folder)
        self.closing, self.simulated = threading.Event(), False
        self.notes: dict[str, str] = {}  # for `status`, from whatever runs beside the node, by topic
        self.troubles: dict[str, str] = {}
        self.joined: Joined | None = None  # while the folder is in a site
        self.at_broker = False
        self.on_relay: Callable[[bytes], bytes] = _not_serving  # answers other nodes' HTTP requests
        self._started, self._version = time.monotonic(), version("hearabouts")
        with ExitStack() as stack:
            stack.enter_context(claim(folder))
            self.database = stack.enter_context(Database(folder))
            self.tokens, self.rate = Tokens(self.database), RateLimit(settings.requests_per_second)
            self.site, self.history = Site(self.database, settings), History(self.database, settings)
            self.devices, self.learner = Devices(), Learner(self.site)
            self.surveys = Surveys(self.site, self.tokens)
            self._alone = Reach(self.site, self.learner)
            self.intake = Intake(
                self.site, self.tokens, self.devices, self.history, self.surveys, lambda: self.reach
            )
            self.scratch = folder / "scratch"  # for uploads and downloads; a crash may have left some
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            self.tidy(time.time())
            self.learner.start()
            stack.callback(self.learner.stop)
            self._supervisor = stack.enter_context(MeshSupervisor(folder, settings.mesh_listen, self._join))
            janitor = threading.Thread(target=self._keep_tidy, name="janitor", daemon=True)
            janitor.start()
            stack.callback(janitor.join)
            stack.callback(self.closing.set)
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def mesh(self) -> "Mesh | None":
        """``None`` while the folder is in no site."""
        return self._supervisor.mesh

    @property
    def reach(self) -> Reach:
        return self.joined or self._alone

    def admit(self, token: str) -> Caller:
        """Whose token this is, if it is valid and within its rate."""
        caller = self.tokens.authenticate(token)
        self.rate.spend(caller)
        return caller

    def locate(self, scans: Sequence[Scan], *, force: bool = False) -> Sequence[Fix]:
        """Each alone, and nothing is remembered. The scans come from `records.admitted`."""
        return self.reach.locate(scans, force=force)

    def positions(self, caller: Caller) -> list[dict[str, Any]]:
        """The state of each enrolled device that the caller may see."""
        return [self._describe(name) for name in self.tokens.devices() if caller.sees(name)]

    def position(self, caller: Caller, device: str, *, fetch: bool = False) -> dict[str, Any]:
        """One device's state, with its latest readings. With ``fetch``, another node may be asked."""
        self.check_sight(caller, device)
        known = self.devices.get(device) or Device(device)
        return self._describe(device) | {"rssi": self.reach.readings(known) if fetch else known.readings}

    def check_sight(self, caller: Caller, device: str) -> None:
        if not caller.sees(device):
            raise Forbidden("another device's position needs a token with the grant read-all")
        if not self.tokens.enrolled(device):
            raise NotFound(f"no device is named {device!r:.60}")

    def remove_device(self, device: str) -> None:
        self.tokens.remove_device(device)
        self.devices.keep_only(set(self.tokens.devices()))

    def survey(self, survey_id: str) -> dict[str, Any]:
        """A survey's guidance and taps, with the state of its scanner."""
        described = self.surveys.describe(survey_id)
        return described | {"scanner": self._describe(described["device"])}

    def end_survey(self, survey_id: str) -> None:
        """Ending a top-up also closes the changes that it has covered."""
        self.surveys.end(survey_id)
        if topped_up := self.surveys.topped_up(survey_id):
            self.learner.finish_top_up(*topped_up)

    def status(self) -> dict[str, Any]:
        status = self.own_status()
        status["problems"] += self.reach.problems()
        return status

    def own_status(self) -> dict[str, Any]:
        """With nothing about the rest of its site."""
        problems = self.learner.adapting.problems | self.learner.problems
        return {
            "scans": self.site.count(),
            "learned": sum(len(model.scans) for model in self.learner.locator.models.values()),
            "learning": bool(self.learner.behind()),
            "floors": len(self.site.floor_keys()),
            "devices": len(self.tokens.devices()),
            "problems": [
                *(f"{floor_label(key)}: {problem}" for key, problem in problems.items()),
                *self.troubles.copy().values(),
            ],
            "notes": list(self.notes.copy().values()),
            "changes": self.learner.notices(),
            "method": self.settings.method,
            "history_days": self.settings.history_days,
            "disk_free_bytes": shutil.disk_usage(self.database.folder).free,
            "time": time.time(),
            "uptime_s": time.monotonic() - self._started,
            "version": self._version,
            "simulated": self.simulated,
            "node": mesh.name if (mesh := self.mesh) else None,
        }

    def tidy(self, now: float) -> None:
        """Forget what is past its time."""
        try:
            self.devices.keep_only(set(self.tokens.devices()))
            self.tokens.expire_sessions(now)
            self.history.expire(now)
            self.surveys.expire(now)
        except Unavailable as error:
            _log.error("cannot erase old data: %s", error)

    @contextmanager
    def _join(self, mesh: "Mesh") -> Iterator[None]:
        from hearabouts.node.sharing.joined import Joined

        with (joined := Joined(self, mesh)).working():
            self.joined = joined
            try:
                yield
            finally:
                self.joined = None

    def _describe(self, name: str) -> dict[str, Any]:
        return (self.devices.get(name) or Device(name)).describe(time.time(), self.settings.away_after_s)

    def _keep_tidy(self) -> None:
        tidied, offset_s = time.monotonic(), time.time() - time.monotonic()
        while not self.closing.wait(_WATCH_EVERY_S):
            before_s, offset_s = offset_s, time.time() - time.monotonic()
            if offset_s < before_s - _WATCH_EVERY_S:  # the clock was put back
                self.devices.shift(offset_s - before_s, time.time())
            self.devices.announce_departures(time.time(), self.settings.away_after_s)
            if time.monotonic() - tidied >= _TIDY_EVERY_S:
                self.tidy(time.time())
                tidied = time.monotonic()
