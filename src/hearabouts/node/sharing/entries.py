"""What nodes write about themselves and their floors in the site's records."""

import json
from typing import Any

from hearabouts.locator.shards import Zone
from hearabouts.node.mesh.record import Message
from hearabouts.node.storage.records import digest
from hearabouts.scans import FloorKey

__all__ = [
    "ASSIGNMENTS",
    "COPYING",
    "HOLDINGS",
    "LAYOUTS",
    "NODES",
    "SUMMARIES",
    "Assignment",
    "Copying",
    "Holding",
    "NodeInfo",
    "floor_id",
    "holding_id",
]

HOLDINGS, SUMMARIES, LAYOUTS = "holdings", "summaries", "layouts"  # by `holding_id`
ASSIGNMENTS = "assignments"  # by `floor_id`
NODES, COPYING = "nodes", "copying"  # by node


def floor_id(key: FloorKey) -> str:
    return digest(json.dumps(key))


def holding_id(node: str, key: FloorKey) -> str:
    return f"{node}-{floor_id(key)}"


class Holding(Message):
    """A floor, or a zone of one, that is in a node's database."""

    node: str
    key: FloorKey
    scans: int
    has_plan: bool
    rooms: tuple[str, ...]  # those on the plan, in lower case
    anchor: tuple[float, float, float] | None
    model: dict[str, Any] | None
    stamp: str  # changes when a copy of the model should

    @property
    def id(self) -> str:
        return holding_id(self.node, self.key)


class Assignment(Message):
    """The nodes that are to hold a floor: one with all of it, or each with a zone."""

    key: FloorKey
    zones: dict[str, Zone | None]


class Copying(Message):
    """The nodes whose floors one node is to keep copies of."""

    nodes: tuple[str, ...] = ()


class NodeInfo(Message):
    """What a running node says of itself."""

    copies: tuple[str, ...] = ()  # the holdings that it can answer for
    mqtt_prefix: str | None = None  # while it is connected to a broker
