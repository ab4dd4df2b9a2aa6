"""Time and memory to read tables, against pandas.read_csv. Prints a Markdown table.

    python benchmarks/reading.py

The data folder is $HEARABOUTS_DATA, by default ../shared/data. Peak memory needs Linux.
"""

import gzip
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from _common import DATA

from hearabouts.formats import read_scans

FILES = [  # name, path, copies
    ("UJI as published", "uji/original/trainingData.csv.gz", (1, 10)),
    ("UJI with empty cells", "uji/train.csv.gz", (1, 10)),
    ("Flat, six receivers", "flat/train.csv.gz", (250,)),
    ("UJI with a reading a row", "uji/train.csv.gz", (3,)),
]
READERS = {"read_scans": read_scans, "pandas.read_csv": pd.read_csv}
RUNS = 3


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(reader: str, path: Path, warm_up: Path) -> tuple[float, float]:
    """CPU seconds, and the rise in peak memory, once everything is imported."""
    READERS[reader](warm_up)
    before, start = peak_mb(), time.process_time()
    READERS[reader](path)
    return time.process_time() - start, peak_mb() - before


def write_copies(source: Path, target: Path, copies: int) -> None:
    with target.open("wb") as out:
        for copy in range(copies):
            with gzip.open(source) as lines:
                header = next(lines)
                out.write(b"" if copy else header)
                out.writelines(lines)


def write_long(source: Path, target: Path, copies: int) -> None:
    wide = pd.read_csv(source).copy()  # in one block, to which pandas adds a column without a warning
    names = [name for name in wide.columns if name.lower().startswith("wap")]
    long = wide.reset_index(names="scan").melt(
        ["scan", "building", "floor", "x", "y"], names, "bssid", "rssi"
    )
    long = long.dropna().astype({"rssi": int}).sort_values("scan", kind="stable")
    long["bssid"] = long.bssid.map({name: (2 << 40 | i).to_bytes(6).hex(":") for i, name in enumerate(names)})
    parts = [long.assign(scan=long.scan + copy * len(wide)) for copy in range(copies)]
    pd.concat(parts).to_csv(target, index=False)


def main() -> None:
    print("| File | Size | " + " | ".join(f"`{name}`" for name in READERS) + " |\n|---|---|---|---|")
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        path, warm_up = Path(folder, "table.csv"), Path(folder, "small.csv")
        warm_up.write_text("x,y,ap1\n1,2,-61\n")
        # Files are written in a child too, since a child inherits this process's peak memory as its own.
        for name, source, sizes in FILES:
            for copies in sizes:
                write = write_long if "a row" in name else write_copies
                fresh.submit(write, DATA / source, path, copies).result()
                cells = [f"{name} × {copies}", f"{path.stat().st_size / 1e6:.0f} MB"]
                for reader in READERS:
                    seconds, mb = min(
                        fresh.submit(measure, reader, path, warm_up).result() for _ in range(RUNS)
                    )
                    cells.append(f"{seconds:.2f} s, {mb:.0f} MiB")
                print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
