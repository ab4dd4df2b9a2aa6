"""Rooms that were taught by name, and their place on a plan."""

from typing import Any

from fastapi import APIRouter

from hearabouts.node.http import shapes
from hearabouts.node.http.guard import TheNode, needs
from hearabouts.node.storage.room_filing import Room, unplaced

__all__ = ["router"]

router = APIRouter(prefix="/api/rooms", tags=["floors"])


@router.get("/unplaced", dependencies=needs("read-all"), response_model=list[shapes.UnplacedRoom])
def list_unplaced_rooms(node: TheNode) -> Any:
    """The rooms, on every floor, that scans name and that floor's plan lacks. Grant: `read-all`."""
    with node.database.reading() as reader:
        return unplaced(reader)


@router.post("/place", dependencies=needs())
def place_room(node: TheNode, placing: shapes.Placing) -> shapes.Placed:
    """File the scans that name only a room under a room on any floor's plan. Admin."""
    placed = node.site.place_room(Room(**vars(placing.taught)), Room(**vars(placing.drawn)))
    node.learner.wait()
    return shapes.Placed(placed=placed)
