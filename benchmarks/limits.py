"""Each limit of the readers, just within it and just past it, under a cap. Prints a Markdown table.

    python benchmarks/limits.py [NAME ...]

Given names from CASES, it tries only those. It needs Linux.
"""

import io
import json
import multiprocessing
import resource
import sys
import time
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np
import openpyxl
import shapely
from PIL import Image

from hearabouts import HearaboutsError, Plan, read_scans
from hearabouts.formats.limits import Limit
from hearabouts.formats.plans import read_plans
from hearabouts.plan import Grid, limits

CAP_BYTES, CAP_S = 8 << 30, 300
SCAN = b'{"x":1,"y":2,"rssi":{"ap1":-61,"ap2":-62,"ap3":-63,"ap4":-64,"ap5":-65}},'
HOUSE = "  - {{id: f{}, bounds: [[0, 0, 0], [9, 9, 3]]}}\n"


class Stream:
    """A file of ``count`` copies of a part between a head and a tail, which is never held whole."""

    def __init__(self, head: bytes, part: bytes, count: int, tail: bytes = b"") -> None:
        whole, rest = divmod(count, each := max(1, (1 << 20) // len(part)))
        self.pieces = filter(None, chain([head], repeat(part * each, whole), [part * rest + tail]))

    def read(self, _: int) -> bytes:
        return next(self.pieces, b"")


def table(columns: int, rows: int, cell: bytes = b"") -> Any:
    header = b",".join(b"ap%d" % number for number in range(columns))
    row = b",".join(b"-%d" % (40 + i % 50) if i == 0 or not cell else cell for i in range(columns))
    return Stream(header + b"\n", row + b"\n", rows)


def zipped(members: Iterable[tuple[str, Any]]) -> io.BytesIO:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, stream in members:
            with archive.open(name, "w") as member:
                member.writelines(iter(partial(stream.read, 1 << 20), b""))
    return io.BytesIO(packed.getvalue())


def workbook(rows: int, columns: int, size: int = 0) -> io.BytesIO:
    """With a cell in the far corner. Given a size, its second row is repeated to about that many bytes."""
    sheet = openpyxl.Workbook().active
    sheet["A1"], sheet["A2"] = "ap1", -61
    sheet.cell(rows, columns, -62 if columns == 1 else " ")
    sheet.parent.save(packed := io.BytesIO())
    with zipfile.ZipFile(packed) as archive:
        members: dict[str, Any] = {name: io.BytesIO(archive.read(name)) for name in archive.namelist()}
    if size:
        row = b"<row>" + b'<c t="n"><v>-61.000000000000</v></c>' * 100 + b"</row>"
        names = b"".join(b'<c t="inlineStr"><is><t>ap%d</t></is></c>' % number for number in range(100))
        head = b"<worksheet><sheetData><row>" + names + b"</row>"
        members["xl/worksheets/sheet1.xml"] = Stream(head, row, size // len(row), b"</sheetData></worksheet>")
    return zipped(members.items())


def drawn(kind: str, shapes: Iterable[Any], **top: Any) -> io.StringIO:
    features = [{"kind": kind, **json.loads(shapely.to_geojson(shape))} for shape in shapes]
    return io.StringIO(json.dumps({"units": "m", "features": features, **top}))


def tiles(count: int) -> io.StringIO:
    return drawn(
        "walkable", (shapely.box(i % 200, i // 200, i % 200 + 1, i // 200 + 1) for i in range(count))
    )


def circle(corners: int) -> io.StringIO:
    turns = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return drawn("walkable", [shapely.Polygon(500 * np.column_stack([np.cos(turns), np.sin(turns)]))])


def lattice(crossings: int) -> io.StringIO:
    across = [shapely.LineString([(0, y + 0.5), (crossings // 100, y + 0.5)]) for y in range(100)]
    return drawn(
        "wall", across + [shapely.LineString([(x + 0.5, 0), (x + 0.5, 100)]) for x in range(crossings // 100)]
    )


def picture(pixels: int) -> io.BytesIO:
    image = Image.new("L", (8000, pixels // 8000))
    image.paste(255, (20, 20, image.width - 20, image.height - 20))
    image.save(packed := io.BytesIO(), "PNG")
    return io.BytesIO(packed.getvalue())


def padded(size: int) -> Any:
    return Stream(
        drawn("walkable", [shapely.box(0, 0, 9, 9)]).read()[:-1].encode() + b',"a":[',
        b"[1.5,2],",
        size // 8,
        b"0]}",
    )


def nested(depth: int) -> bytes:
    return b"[" * (depth - 1) + b"]" * (depth - 1)


def home(floors: int, more: bytes = b"") -> io.BytesIO:
    return io.BytesIO(("floors:\n" + "".join(map(HOUSE.format, range(floors)))).encode() + more)


CASES: dict[str, tuple[Any, Callable[[Any], object], Callable[[int], object]]] = {
    "json depth": (Limit.JSON_DEPTH, read_scans, lambda n: io.BytesIO(b'{"rssi":{},"a":%b}' % nested(n))),
    "columns": (Limit.COLUMNS, read_scans, lambda n: table(n, 3)),
    "line": (Limit.LINE_LENGTH, read_scans, lambda n: table(1000, 1, b" " * (n // 999 - 1))),
    "files": (
        Limit.FILES,
        read_scans,
        lambda n: zipped((f"{i}.txt", io.BytesIO(b'{"a 020000000001":50}')) for i in range(n)),
    ),
    "yaml": (limits.YAML_BYTES, read_plans, lambda n: home(1, b"a: [" + b"1," * (n // 2 - 30) + b"]")),
    "yaml depth": (limits.YAML_DEPTH, read_plans, lambda n: home(1, b"a: " + nested(n))),
    "aliases": (limits.YAML_ALIASES, read_plans, lambda n: home(1, b"a: [&a 1" + b", *a" * n + b"]")),
    "floors": (limits.FLOORS, read_plans, home),
    "extent": (limits.EXTENT, read_plans, lambda n: f"{n}x{n}"),
    "features": (limits.FEATURES, read_plans, tiles),
    "vertices": (limits.VERTICES, read_plans, circle),
    "crossings": (limits.CROSSINGS, read_plans, lattice),
    "plan bytes": (limits.BYTES, read_plans, padded),
    "pixels": (limits.PIXELS, partial(read_plans, scale=0.02), picture),
    "grid": (limits.CELLS, Grid, lambda n: Plan.rectangle(1000, n / 1000)),
    "sheet": (Limit.SHEET_CELLS, read_scans, lambda n: workbook(n // 1000, 1000)),
    "lines": (Limit.LINES, read_scans, lambda n: table(2, n)),
    "filled": (Limit.CELLS, read_scans, lambda n: table(100, n // 100)),
    "workbook": (Limit.WORKBOOK_BYTES, read_scans, lambda n: workbook(3, 1, n)),
    "json": (Limit.JSON_LENGTH, read_scans, lambda n: Stream(b"[", SCAN, n // len(SCAN), SCAN[:-1] + b"]")),
    "unpacked": (Limit.BYTES, read_scans, lambda n: table(1000, n // 9000, b"100.0000")),
}


def attempt(name: str, past: bool) -> str:
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_S, CAP_S))
    limit, read, make = CASES[name]
    source = make(limit.most + limit.most // 100 + 1 if past else limit.most - limit.most // 100)
    start = time.process_time()
    try:
        read(source)
        outcome = "read"
    except HearaboutsError as error:
        outcome = "refused" if f"{limit.most:,} {limit.what}" in str(error) else str(error)
    except MemoryError:
        outcome = "out of memory"
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{outcome} in {time.process_time() - start:.1f} s, {peak_mb:,.0f} MiB"


def apart(name: str, past: bool) -> str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fresh:
        try:
            return fresh.submit(attempt, name, past).result()
        except BrokenProcessPool:
            return "stopped by the cap"


if __name__ == "__main__":
    print("| Limit | 1% within | 1% past |\n|---|---|---|")
    for name, (limit, *_) in CASES.items():
        if not sys.argv[1:] or name in sys.argv[1:]:
            print(f"| {limit.most:,} {limit.what} | {apart(name, False)} | {apart(name, True)} |", flush=True)
