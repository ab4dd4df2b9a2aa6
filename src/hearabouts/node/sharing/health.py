"""The site as people see it: its floors, its nodes, and what is wrong."""

import json
import shlex
import time
from collections.abc import Callable, Collection, Iterator
from typing import Any

from hearabouts.node.mesh.member import Mesh
from hearabouts.node.sharing.entries import Holding
from hearabouts.node.sharing.topology import Topology
from hearabouts.scans import FloorKey, floor_label, floor_path

__all__ = ["Health", "floor_problems", "site_floors"]

_ASK, _PATIENCE_S = "node/status", 2.0
_WORST_FIRST = ("missing", "copy", "up")


def _state(topology: Topology, holding: Holding, reachable: Collection[str]) -> str:
    answering = [node for node in topology.answerers(holding) if node in reachable]
    if not answering or holding in topology.unusable:
        return "missing"
    return "up" if answering[0] == holding.node else "copy"


def site_floors(
    topology: Topology, me: str, reachable: set[str], own: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """This node's ``own`` floors as they are now, and the others' as last published."""
    floors: dict[FloorKey, dict[str, Any]] = {
        (floor["building"], floor["floor"]): floor
        | {"here": True, "nodes": [topology.names[me]], "state": "up"}
        for floor in own
    }
    for key, holdings in topology.floors.items():
        for holding in (each for each in holdings if each.node != me):
            empty = {"building": key[0], "floor": key[1], "has_plan": False, "scans": 0, "here": False}
            floor = floors.setdefault(key, {**empty, "model": holding.model, "nodes": [], "state": "up"})
            floor["scans"] += holding.scans
            floor["has_plan"] |= holding.has_plan
            floor["nodes"].append(topology.names[holding.node])
            floor["state"] = min(floor["state"], _state(topology, holding, reachable), key=_WORST_FIRST.index)
    return [floors[key] for key in sorted(floors)]


def floor_problems(topology: Topology, reachable: set[str]) -> Iterator[str]:
    for key, holdings in topology.floors.items():
        names = [topology.names[holding.node] for holding in holdings]
        for holding, name in zip(holdings, names, strict=True):
            what = f"{'part of ' * (len(holdings) > 1)}{floor_label(key)}"
            if holding in topology.unusable:
                yield f"{what} is missing: the node {name} uses another method or release"
            elif (state := _state(topology, holding, reachable)) == "missing":
                yield f"{what} is missing: the node {name} is down"
            elif state == "copy":
                yield f"{what} is answered from a copy: the node {name} is down"
        if len(holdings) > 1 and key not in topology.assignments:
            yield (
                f"{floor_label(key)} is held by {' and '.join(names)}, and new scans go to {names[0]}; if it "
                f"is one floor in one frame, merge it: hearabouts mesh assign "
                f"{shlex.quote(floor_path(key))} {shlex.quote(names[0])}"
            )


class Health:
    def __init__(self, mesh: Mesh, status: Callable[[], dict[str, Any]]) -> None:
        self._mesh = mesh
        mesh.serve(_ASK, lambda _: json.dumps(status()).encode())

    def nodes(self, topology: Topology) -> list[dict[str, Any]]:
        """Each member, with its own word on its health if it answers."""
        members = self._mesh.members()
        answers = self._mesh.ask([member.id for member in members], _ASK, b"", _PATIENCE_S)
        holdings = topology.holdings
        return [
            {
                "id": member.id,
                "name": member.name,
                "here": member.id == self._mesh.id,
                "alive": member.alive,
                "silent_s": member.last_seen and max(time.time() - member.last_seen, 0),
                "floors": [_named(each) for each in holdings if each.node == member.id],
                "copies": [_named(each) for each in holdings if member.id in topology.answerers(each)[1:]],
                "health": json.loads(answers.get(member.id, b"null")),
            }
            for member in members
        ]


def _named(holding: Holding) -> dict[str, str]:
    return {"building": holding.key[0], "floor": holding.key[1]}
