"""What the links between nodes cost: a question, an idle node, a start, a record and a death.

python benchmarks/mesh_links.py [NODES]

Each node is a process on loopback that holds a mesh and nothing above it.
"""

import multiprocessing
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from _broker import until

from hearabouts.node.mesh import MeshSupervisor, admin

LOOPBACK = "127.0.0.1:0"


@contextmanager
def answering(mesh):
    mesh.serve("echo", lambda payload: payload)
    mesh.serve("alive", lambda _: str(len(mesh.alive())).encode())
    mesh.serve("cpu", lambda _: str(time.process_time()).encode())
    mesh.serve("digest", lambda _: mesh.records.digest.encode())
    yield


def run_node(folder):
    with MeshSupervisor(folder, LOOPBACK, answering):
        time.sleep(3600)


def seconds_until(condition):
    began = time.perf_counter()
    until(condition, seconds=120, every_s=0.01)
    return time.perf_counter() - began


def cpu_s(mesh, nodes):
    return sum(map(float, mesh.ask([mesh.id, *nodes], "cpu", b"", 10).values()))


def question_cost(mesh, nodes):
    times, used = [], cpu_s(mesh, nodes)
    for _ in range(2000):
        began = time.perf_counter()
        assert len(mesh.ask(nodes, "echo", bytes(1000), 10)) == len(nodes)
        times.append(time.perf_counter() - began)
    each_s = (cpu_s(mesh, nodes) - used) / len(times)
    return f"median {statistics.median(times) * 1000:.2f} ms, with {each_s * 1000:.2f} ms of CPU at all ends"


def main(count):
    with tempfile.TemporaryDirectory() as root, ExitStack() as stack:
        first, *folders = (Path(root, f"n{number}") for number in range(count))
        supervisor, processes = stack.enter_context(MeshSupervisor(first, LOOPBACK, answering)), []
        for folder in folders:
            admin.join(folder, admin.invite(first))
        for folder in folders:
            processes.append(multiprocessing.get_context("spawn").Process(target=run_node, args=[folder]))
            processes[-1].start()
            stack.callback(processes[-1].join)
            stack.callback(processes[-1].kill)
        mesh = supervisor.mesh
        others = [member.id for member in mesh.members() if member.id != mesh.id]

        def all_say(topic, value):
            return list(mesh.ask(others, topic, b"", 5).values()) == [str(value).encode()] * len(others)

        print(f"{count} nodes start and all link: {seconds_until(lambda: all_say('alive', count - 1)):.1f} s")
        time.sleep(5)
        used = time.process_time()
        time.sleep(10)
        print(f"an idle node uses {(time.process_time() - used) * 10:.1f}% of a core")
        for asked in (1, 3):
            print(f"a 1 kB question to {asked}: {question_cost(mesh, others[:asked])}")
        mesh.records.put("bench", "key", bytes(50_000))
        spread_s = seconds_until(lambda: all_say("digest", mesh.records.digest))
        print(f"a 50 kB record reaches all: {spread_s:.2f} s")
        processes[0].kill()
        print(f"a killed node is seen dead: {seconds_until(lambda: len(mesh.alive()) == count - 2):.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 13)
