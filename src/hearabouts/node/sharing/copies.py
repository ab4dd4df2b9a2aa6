"""Copies of other nodes' floor models, with which this node answers for them while they are down."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hearabouts.errors import HearaboutsError
from hearabouts.files import replacing
from hearabouts.locator import Locator, model_file
from hearabouts.locator.method import Floor
from hearabouts.node.errors import NotFound
from hearabouts.node.learning.learner import Learner
from hearabouts.node.mesh.folder import MESH_FOLDER
from hearabouts.node.mesh.member import Mesh
from hearabouts.node.sharing.entries import COPYING, Copying, Holding
from hearabouts.node.sharing.topology import TopologyCache
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.schema import ON_FLOOR
from hearabouts.scans import floor_label

__all__ = ["Copies"]

_FETCH, _FETCH_S = "floors/model", 60.0
_AGAIN_S = 10.0  # the least time between two fetches of one floor

_log = logging.getLogger(__name__)


class Copies:
    """Each is a model file of one floor, named by its holding and that holding's stamp.

    A removed node's files are left for the admin to import or delete: they may be the last of its scans.
    """

    def __init__(
        self, mesh: Mesh, topologies: TopologyCache, learner: Learner, database: Database, scratch: Path
    ) -> None:
        self._mesh, self._topologies, self._learner, self._scratch = mesh, topologies, learner, scratch
        self._database, self._folder = database, database.folder / MESH_FOLDER / "copies"
        self._tried: dict[str, float] = {}
        self.models: Mapping[str, Floor] = {}  # by holding; replaced whole
        self.problems: dict[str, str] = {}
        mesh.serve(_FETCH, self._give)

    def refresh(self) -> None:
        nodes = Copying.model_validate_json(self._mesh.records.get(COPYING, self._mesh.id) or "{}").nodes
        topology = self._topologies.current
        wanted = {each.id: each for each in topology.parts.values() if each.node in nodes}
        self.models = {name: model for name, model in self.models.items() if name in wanted}
        self.problems = {name: text for name, text in self.problems.items() if name in wanted}
        for path in sorted(self._folder.glob("*.model"), key=lambda path: -path.stat().st_mtime):
            name = path.name.partition(".")[0]
            if name in wanted and name not in self.models:
                self._load(wanted[name], path)
            elif name not in wanted and name.startswith(tuple(topology.names)):
                path.unlink(missing_ok=True)
        for name, holding in wanted.items():
            path = self._folder / f"{name}.{holding.stamp}.model"
            rested = time.monotonic() >= self._tried.get(name, 0)
            if rested and holding.node in self._mesh.alive() and not path.exists():
                self._tried[name] = time.monotonic() + _AGAIN_S
                self._fetch(holding, path)

    def _fetch(self, holding: Holding, path: Path) -> None:
        if not (sent := self._mesh.ask([holding.node], _FETCH, holding.encode(), _FETCH_S)):
            self._complain(holding, "its node did not send it; see that node's log")
            return
        self._folder.mkdir(exist_ok=True)
        with replacing(path) as stream:
            stream.write(sent[holding.node])
        if self._load(holding, path):
            for old in {*self._folder.glob(f"{holding.id}.*.model")} - {path}:
                old.unlink()

    def _load(self, holding: Holding, path: Path) -> bool:
        try:
            with self._learner.right_of_way.giving_way():
                model = Locator.load(path).models[holding.key]
        except (HearaboutsError, KeyError) as error:
            self._complain(holding, str(error))
            path.unlink(missing_ok=True)
            return False
        self.models = {**self.models, holding.id: model}
        self.problems.pop(holding.id, None)
        return True

    def _complain(self, holding: Holding, fault: str) -> None:
        self.problems[holding.id] = problem = f"cannot copy {floor_label(holding.key)}: {fault}"
        _log.warning("%s", problem)

    def _give(self, payload: bytes) -> bytes:
        key, locator = Holding.model_validate_json(payload).key, self._learner.locator
        if (model := locator.models.get(key)) is None:
            raise NotFound(f"{floor_label(key)} has no model here")
        plan, adaptation = locator.plans.get(key), locator.adaptations.get(key)
        # The model knows scans by their digests, but an import of the copy must know them by their ids.
        ids = dict(self._database.query(f"SELECT digest, id FROM scans {ON_FLOOR}", key))
        scans = replace(model.scans, id=np.array([ids.get(name, name) for name in model.scans.id], object))
        with TemporaryDirectory(dir=self._scratch) as folder:
            model_file.write(
                path := Path(folder, "floor.model"),
                locator.settings,
                {key: (scans, model.state)},
                {key: plan.to_geojson()} if plan else {},
                {key: adaptation.to_bytes()} if adaptation else {},
            )
            return path.read_bytes()
