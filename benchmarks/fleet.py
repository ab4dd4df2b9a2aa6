"""`hearabouts fit --scheduler` on simulated campuses of up to 200 floors and a million scans.

python benchmarks/fleet.py [FLOORS...]

Each campus is a multiple of 5 floors, and a part of the largest.
The Dask cluster is real, and listens on loopback only. During the largest fit one worker is killed.
"""

import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask
import numpy as np
import psutil
from _common import print_table
from distributed import LocalCluster

import hearabouts as ha
from hearabouts.locator import model_file
from hearabouts.node.service import Node
from hearabouts.simulation import Building

CAMPUSES = sorted(map(int, sys.argv[1:] or (200, 50, 25)), reverse=True)
STOREYS, SCANS, WORKERS = 5, 5000, 2
KILL_AFTER = max(CAMPUSES) // 5  # floors


def building(number):
    return Building(STOREYS, name=f"b{number:02}", seed=number)


def command(*arguments, watch=lambda: None):
    """Run `hearabouts`. Returns its wall seconds, processor seconds and peak MB."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen([sys.executable, "-m", "hearabouts", *map(str, arguments)], stderr=errors)
        process = psutil.Process(child.pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            peak = max(peak, peak_mb(child.pid))
            watch()
            time.sleep(0.1)
        seconds = sum(process.cpu_times()[:2])
        errors.seek(0)
        assert child.wait() == 0, errors.read().decode()
    return time.perf_counter() - start, seconds, peak


def peak_mb(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM")), 0)


def fit_on(cluster, files, model, kill):
    """The client's figures, then the workers' processor seconds and the largest one's peak MB."""
    workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
    before = {worker.pid: sum(worker.cpu_times()[:2]) for worker in workers}
    first, spent, peaks = cluster.scheduler.n_tasks, {}, [0]

    def measure(pid):
        spent[pid] = sum(psutil.Process(pid).cpu_times()[:2]) - before.get(pid, 0)
        peaks.append(peak_mb(pid))

    def watch():
        if kill and not spent and cluster.scheduler.n_tasks - first >= KILL_AFTER:
            measure(workers[0].pid)
            workers[0].kill()

    client = command("fit", *files, "-o", model, "--scheduler", cluster.scheduler_address, watch=watch)
    assert bool(spent) == kill
    cluster.wait_for_workers(WORKERS, timeout=300)  # the killed one's successor
    for nanny in cluster.workers.values():
        measure(nanny.pid)
    return *client, sum(spent.values()), max(peaks)


def states(path):
    with model_file.reading(path) as (_, floors):
        return {key: {name: array.tobytes() for name, array in state.items()} for key, _, state in floors}


def node_start(folder, model):
    """Processor seconds to import one floor and to start its node, and that node's error."""
    _, import_s, _ = command("import", model, "--floor", "b00/2", "--data", folder)
    start = time.process_time()
    with Node(folder) as node:
        start_s = time.process_time() - start
        visits = building(0).visits(200, seed=1)
        visits = visits[visits.floor == "2"]
        fixes = node.learner.locator.locate(visits, force=True)
    return import_s, start_s, np.hypot(*(np.array([(fix.x, fix.y) for fix in fixes]) - visits.xy).T).mean()


def write_campus(folder):
    """A file for each building."""
    for number in range(max(CAMPUSES) // STOREYS):
        building(number).visits(SCANS).to_frame().to_csv(folder / f"b{number:02}.csv", index=False)


def fits(files, models):
    """A row of the table for each campus, as it is measured."""
    with LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit="2GB",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        fit_on(cluster, files[:1], models[min(CAMPUSES)], kill=False)  # so that the workers have imported
        for floors, model in models.items():
            kill = floors == max(CAMPUSES)
            wall_s, client_s, client_mb, worker_s, worker_mb = fit_on(
                cluster, files[: floors // STOREYS], model, kill
            )
            yield [
                f"{floors}{', one worker killed' * kill}",
                f"{floors * SCANS:,}",
                f"{wall_s:.0f} s",
                f"{os.getloadavg()[1]:.0f}",
                *(f"{seconds:.0f} s" for seconds in (worker_s, client_s)),
                f"{(worker_s + client_s) / floors:.2f} s",
                *(f"{mb:,.0f} MB" for mb in (client_mb, worker_mb, model.stat().st_size / 1e6)),
            ]


def measure(folder):
    files, models = sorted(folder.glob("*.csv")), {floors: folder / f"{floors}.model" for floors in CAMPUSES}
    times = ["Wall", "Load", "Workers' CPU", "Client's CPU", "CPU a floor"]
    print_table(["Floors", "Scans", *times, "Client's peak", "A worker's peak", "File"], [])
    for row in fits(files, models):
        print("|", " | ".join(row), "|", flush=True)

    _, alone_s, _ = command("fit", *files[: min(CAMPUSES) // STOREYS], "-o", folder / "alone.model")
    print(f"\n{min(CAMPUSES)} floors in one process: {alone_s:.1f} s of CPU")
    largest = states(models[max(CAMPUSES)])
    assert len(largest) == max(CAMPUSES)
    for other in (folder / "alone.model", *models.values()):
        assert states(other).items() <= largest.items()
    print("Each floor's state is identical in one process, on the cluster, and with a worker killed.")
    import_s, start_s, error_m = node_start(folder / "node", models[max(CAMPUSES)])
    print(f"One floor: {import_s:.1f} s to import, {start_s:.2f} s to start its node, {error_m:.2f} m error")
    start, before = time.process_time(), psutil.Process().memory_info().rss
    locator = ha.Locator.load(models[max(CAMPUSES)])
    grown_mb = (psutil.Process().memory_info().rss - before) / 1e6
    print(
        f"All {len(locator.floors)} floors: {time.process_time() - start:.1f} s to load, {grown_mb:,.0f} MB"
    )


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    dask.config.set({"distributed.deploy.lost-worker-timeout": "5m"})  # or a slow restart is called off
    with tempfile.TemporaryDirectory() as scratch:
        write_campus(Path(scratch))
        measure(Path(scratch))
