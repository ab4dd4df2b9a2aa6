"""The JSON that routes take and give. The OpenAPI file is made from these."""

from typing import Annotated, Any, Literal

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from hearabouts.errors import HearaboutsError
from hearabouts.locator import Fix
from hearabouts.node.access import MAX_NAME

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME)]
Metres = Annotated[float, Field(ge=-1e8, le=1e8)]
Triples = list[tuple[float, float, float]]
UnixTime = Annotated[float, Field(ge=0, le=1e11)]

_UNIX_TIME = TypeAdapter[float](UnixTime)
BYTES = {"type": "string", "format": "binary"}
SENT_AT = {
    "parameters": [
        {
            "name": "X-Sent-At",
            "in": "header",
            "description": "The sender's clock now, in Unix seconds.",
            "schema": _UNIX_TIME.json_schema(),
        }
    ]
}


def sent_at(request: Request) -> float | None:
    """The header that `SENT_AT` describes."""
    try:
        return (
            None if (text := request.headers.get("x-sent-at")) is None else _UNIX_TIME.validate_python(text)
        )
    except ValidationError:
        raise HearaboutsError("X-Sent-At must be the sender's clock, in Unix seconds") from None


def body_of(schema: dict[str, Any], media_type: str = "application/json") -> dict[str, Any]:
    """The ``openapi_extra`` of a route that reads its own body."""
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


UPLOAD = body_of(BYTES, "application/octet-stream")


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Refusal(BaseModel):
    detail: str


class Facts(BaseModel):
    kind: str | None = None
    ssid: str | None = None
    mhz: float | None = None
    age_ms: float | None = None


class Scan(BaseModel):
    """With x and y, or a room, it is a labelled scan."""

    rssi: dict[str, Annotated[float, Field(le=0)]] = Field(examples=[{"02:00:00:00:00:01": -61}])
    id: Name | None = None
    device: Name | None = None
    time: str | float | None = Field(None, description="ISO 8601, or Unix seconds.")
    building: Name | None = None
    floor: Name | None = None
    x: Metres | None = None
    y: Metres | None = None
    room: Name | None = None
    track: Name | None = None
    period: Name | None = None
    partial: bool = Field(False, description="A transmitter's absence is no evidence.")
    info: dict[str, Facts] = {}


class ScanPage(BaseModel):
    scans: list[Scan]
    after: int | None = Field(description="Pass it back for the next page. Null on the last.")


class Deleted(BaseModel):
    deleted: int


class ChangedFloor(BaseModel):
    building: str
    floor: str
    open: int = Field(description="How many changes are open.")
    share: float = Field(description="Their share of the floor's signal, from 0 to 1.")


class Status(BaseModel):
    scans: int = Field(description="Labelled scans stored.")
    learned: int = Field(description="Labelled scans in the model.")
    learning: bool
    floors: int
    devices: int
    problems: list[str]
    notes: list[str] = Field([], description="What the node is connected to, in words.")
    changes: list[ChangedFloor] = Field([], description="The floors whose changes are worth a top-up.")
    method: str
    history_days: float
    disk_free_bytes: int
    time: float
    uptime_s: float
    version: str
    simulated: bool = Field(description="Whether this is the demo.")
    node: str | None = Field(None, description="Its name in its site, if it has joined one.")


class FloorName(Strict):
    building: Name = ""
    floor: Name = ""


class Floor(FloorName):
    has_plan: bool
    scans: int
    model: dict[str, int | float] | None = Field(description="The locator's figures, once it has learned.")
    here: bool = Field(True, description="Whether this node holds the floor, or a zone of it.")
    nodes: list[str] = Field([], description="In a site of several nodes, those that hold it.")
    state: Literal["up", "copy", "missing"] = Field(
        "up", description="Of its worst part: who answers for it."
    )


class Health(Status):
    waiting: int = Field(description="Labelled scans that it has yet to pass on.")
    answered: int = Field(description="How many times it has scored a scan against a floor for the site.")


class Member(BaseModel):
    id: str
    name: str
    here: bool = Field(description="Whether it is the node that was asked.")
    alive: bool
    silent_s: float | None = Field(description="Since the asked node last had a link to it. Null if never.")
    floors: list[FloorName]
    copies: list[FloorName] = Field(description="Other nodes' floors that it can answer for.")
    health: Health | None = Field(description="Its own word. Null if it did not answer.")


class Room(BaseModel):
    name: str
    scans: int
    area_m2: float | None = Field(description="Null if the room is not on the plan.")


class RoomName(FloorName):
    room: Name = Field(min_length=1)


class UnplacedRoom(RoomName):
    scans: int


class Placing(Strict):
    taught: RoomName = Field(description="Where the scans are filed now.")
    drawn: RoomName = Field(description="A room on a floor's plan.")


class Placed(BaseModel):
    placed: int = Field(description="How many scans were moved.")


class Point(BaseModel):
    x: float | None
    y: float | None
    room: str
    scans: int


class Transmitter(BaseModel):
    name: str
    scans: int
    strongest_dbm: float


class SignalMap(BaseModel):
    cell_m: float
    cells: Triples = Field(description="x, y and dBm.")


class ErrorMap(BaseModel):
    mean_error_m: float
    points: Triples = Field(description="x, y and the held-out error in metres.")


class DeviceFix(BaseModel):
    status: Literal["ok", "unknown", "away"]
    building: str | None
    floor: str | None
    x: float | None
    y: float | None
    radius_m: float | None
    room: str | None
    probability: float | None
    reason: str | None


class Device(BaseModel):
    device: str
    fix: DeviceFix
    time: float | None = Field(description="When its last fresh scan was measured, by the node's clock.")
    age_s: float | None
    heard: int
    throttled: bool
    warning: str | None


class DeviceDetail(Device):
    rssi: dict[str, float]


class PastFix(BaseModel):
    time: float
    fix: Fix


class Place(FloorName):
    x: Metres | None = None
    y: Metres | None = None
    room: Name = ""


class TokenRequest(Strict):
    device: Name | None = Field(description="Null asks for an admin's token.")
    grants: list[Name] = Field([], description="locate, label, label-mqtt, monitor, receiver or read-all.")
    place: Place | None = Field(None, description="Where a monitor is mounted.")
    heard_as: Name | None = Field(
        None, description="The ESPresense id or MAC address by which fixed receivers know the device."
    )


class Token(BaseModel):
    id: str
    device: str
    grants: list[str]
    place: Place | None
    created: float
    heard_as: str | None = None


class NewToken(Token):
    token: str


class Session(BaseModel):
    token: str


class Goal(Strict):
    target_m: float | None = Field(None, gt=0, le=1e4)
    budget_s: float | None = Field(None, gt=0, le=1e7)
    stopping: bool = True


class SurveyRequest(Goal, FloorName):
    device: Name = Field(description="The enrolled scanner that the surveyor carries.")
    strategy: Name = "auto"
    start: tuple[Metres, Metres] | None = None
    cell_m: float = Field(1, ge=0.25, le=100)
    spacing_m: float | None = Field(None, ge=0.25, le=1000)


class SurveySummary(FloorName):
    id: str
    device: str
    started: float
    ended: float | None


class TapSummary(BaseModel):
    id: str
    kind: str
    at: tuple[float, float]
    time: float
    scans: int


class Survey(SurveySummary):
    guidance: dict[str, Any] = Field(description="The verdict, the next stop, its route and the error map.")
    spent_s: float
    taps: list[TapSummary]
    scanner: Device
