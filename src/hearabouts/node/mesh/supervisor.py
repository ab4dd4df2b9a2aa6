"""Opens and closes a node's mesh as its folder joins and leaves a site."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from filelock import FileLock

from hearabouts.errors import HearaboutsError
from hearabouts.extras import how_to_install
from hearabouts.node.mesh.addresses import parse_listen
from hearabouts.node.mesh.folder import LOCK_FILE, read_member_id
from hearabouts.node.mesh.worker import Worker

if TYPE_CHECKING:
    from hearabouts.node.mesh.member import Mesh

__all__ = ["MeshSupervisor", "need_extra"]

_WATCH_EVERY_S = 0.1
_REMOVED = (
    "this node is no longer a member of its site, and goes on alone; `hearabouts mesh leave` stores any "
    "scans that were waiting for other nodes"
)

_log = logging.getLogger(__name__)


def need_extra() -> None:
    if not (find_spec("zenoh") and find_spec("cryptography")):
        raise HearaboutsError(f"a mesh needs Zenoh; {how_to_install('mesh')}")


class MeshSupervisor:
    """While entered, `mesh` is the open mesh, or ``None`` if the folder is not a member of a site.

    ``beside(mesh)`` is entered each time a mesh opens, before it has any link, and left before it closes.
    That is the place to call `Mesh.serve`, `Mesh.watch` and `Records.watch`.
    """

    def __init__(
        self,
        folder: Path,
        listen: str | None,
        beside: Callable[["Mesh"], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.mesh: Mesh | None = None
        self._folder, self._listen, self._beside = folder, parse_listen(listen), beside
        self._member_id: str | None = None
        self._open = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(self._folder / LOCK_FILE, timeout=5, thread_local=False))
            stack.callback(self._shut)
            self._follow()
            stack.enter_context(Worker("keep the mesh open", self._follow, _WATCH_EVERY_S))
            self.close = stack.pop_all().close
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _follow(self) -> None:
        if (member_id := read_member_id(self._folder)) != self._member_id:
            self._shut()
            if member_id:
                self._start()
            self._member_id = member_id
        if self.mesh and not self.mesh.poll():
            _log.warning(_REMOVED)
            self._shut()

    def _start(self) -> None:
        need_extra()
        from hearabouts.node.mesh.member import Mesh

        with ExitStack() as stack:
            mesh = Mesh(self._folder, self._listen)
            stack.callback(mesh.close)
            if mesh.id not in mesh.records.roster.members:
                _log.warning(_REMOVED)
                return
            stack.enter_context(self._beside(mesh))
            mesh.start()
            self.mesh, self._open = mesh, stack.pop_all()

    def _shut(self) -> None:
        self.mesh = None
        self._open.close()
