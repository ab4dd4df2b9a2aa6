"""What nodes tell each other: a summary of each shard, a request to one, and its reply."""

from typing import Annotated, ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from hearabouts.locator.auto.signals import Heard, strengths
from hearabouts.locator.fix import Fix
from hearabouts.locator.shards.wire import (
    CompressedMessage,
    Doubles,
    Flags,
    Octets,
    Packed,
    Singles,
    Struct,
    require,
)
from hearabouts.locator.shards.zones import Zone
from hearabouts.scans import FloorKey, floor_label

__all__ = [
    "MAX_SCANS",
    "MAX_TRANSMITTERS",
    "MOST_ENTRIES",
    "MOST_SKETCHED",
    "Answer",
    "Outline",
    "Part",
    "Reply",
    "Request",
    "Sketch",
    "Summary",
    "Sums",
]

MAX_SCANS = 256  # in one request
MOST_SKETCHED = 2048  # exemplars or cells
MOST_ENTRIES = 1 << 22  # a sketch's exemplars times its transmitters
MAX_TRANSMITTERS = 1 << 15  # of one area


class Part(NamedTuple):
    """What a shard covers. ``zone`` is empty for a whole floor."""

    building: str
    floor: str
    zone: str = ""

    @property
    def key(self) -> FloorKey:
        return self.building, self.floor

    @property
    def label(self) -> str:
        return floor_label(self.key) + (f", zone {self.zone}" if self.zone else "")


class Sketch(Struct):
    """Enough of an area to guess its score for a scan. It holds no position, room, device or time."""

    exemplars: Packed
    log_shares: Octets | None = None  # auto: (transmitters, some cells)
    margin: float = Field(default=0, ge=-10, le=10)  # auto: added to the guess
    stands_for: float = Field(default=1, ge=1)  # other methods: the floor has so many scans for each exemplar


class Outline(Struct):
    """One area: a floor's scans with positions, or those with only a room."""

    name: str
    transmitters: Annotated[tuple[str, ...], Field(max_length=MAX_TRANSMITTERS)]
    weights: Singles  # each one's peak log share under auto, and its mean strength under the other methods
    ignored: tuple[str, ...] = ()  # these three are as in `Listing`
    learned: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    sketch: Sketch

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.transmitters)
        require(len(self.weights) == count == len(set(self.transmitters)), "transmitters and weights differ")
        require(((self.weights >= 0) & (self.weights <= 200)).all(), "a weight is out of range")
        self.sketch.exemplars.over(self.transmitters).check()
        require(self.sketch.exemplars.counts.all(), "an exemplar has no readings")
        require(set(self.withheld).isdisjoint(self.transmitters), "a transmitter is both used and withheld")
        most = min(MOST_SKETCHED, MOST_ENTRIES // count)
        require(len(self.sketch.exemplars.counts) <= most, "the sketch has too many exemplars")
        if self.sketch.log_shares is not None:
            cells, rest = divmod(len(self.sketch.log_shares), count)
            require(
                0 < cells <= MOST_SKETCHED and not rest, "the sketch's cells do not match the transmitters"
            )
        return self


class Summary(CompressedMessage):
    """All that other nodes need of a shard, to know which scans may be its own."""

    MAX_BYTES: ClassVar[int] = 2 << 20

    floor: FloorKey
    zone: Zone | None
    method: str
    radios: tuple[str, ...]  # the node radios that the settings put on this floor
    areas: Annotated[tuple[Outline, ...], Field(max_length=2)]

    @property
    def part(self) -> Part:
        return Part(*self.floor, self.zone.name if self.zone else "")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.method == "auto":
            require(all(area.sketch.log_shares is not None for area in self.areas), "a sketch has no cells")
            require(len({area.name for area in self.areas}) == len(self.areas), "an area is named twice")
        else:
            require(len(self.areas) <= 1 and not self.zone, "only auto has zones or several areas")
        return self


class Sums(Struct):
    """For each scan, what one area needs to know of the readings that it is not sent. See `Shortlist`."""

    squares: Singles
    cubes: Singles
    strangers: Singles


class Request(CompressedMessage):
    """Scans for one shard, with only the transmitters that it knows, and no device, id or time."""

    MAX_BYTES: ClassVar[int] = 32 << 20

    transmitters: tuple[str, ...]
    scans: Packed
    partial: Flags
    sums: Annotated[dict[str, Sums], Field(max_length=2)]  # auto: for each area that is asked

    def __len__(self) -> int:
        return len(self.partial)

    def heard(self, area: str, transmitters: tuple[str, ...]) -> Heard:
        """The scans as one of the areas in ``sums`` sees them."""
        own, sums = self.scans.over(self.transmitters).restrict(transmitters), self.sums[area]
        return Heard.gather(own.rows, own.columns, strengths(own.dbm), sums.squares, sums.cubes, self.partial)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self) <= MAX_SCANS, f"it has over {MAX_SCANS} scans")
        require(len(self) == len(self.scans.counts), "its columns differ in length")
        for sums in self.sums.values():
            require(
                len(sums.squares) == len(sums.cubes) == len(sums.strangers) == len(self), "a sum is missing"
            )
            require(min(sums.squares.min(), sums.cubes.min()) > 1e-10, "a sum is not positive")
        require(len(set(self.transmitters)) == len(self.transmitters), "a transmitter is named twice")
        self.scans.over(self.transmitters).check()
        return self


class Answer(Struct):
    """One area's answer for each scan of a request, as if the scan were surely made there."""

    area: str
    scores: Doubles  # auto: (scans,), higher is better; other methods: (scans, up to 7) least distances
    fixes: Annotated[tuple[Fix, ...], Field(min_length=1, max_length=MAX_SCANS)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        scans = len(self.fixes)
        require(len(self.scores) and len(self.scores) % scans == 0, "scores and fixes differ in number")
        for fix in self.fixes:
            require(fix.probability is not None and 0 <= fix.probability <= 1, "a fix has no probability")
            require((fix.x is None) == (fix.y is None) == (fix.radius_m is None), "a fix has half a position")
        return self


class Reply(CompressedMessage):
    MAX_BYTES: ClassVar[int] = 1 << 20

    part: Part
    method: str
    answers: Annotated[tuple[Answer, ...], Field(max_length=2)]
