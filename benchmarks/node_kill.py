"""Kill a node with SIGKILL while it takes writes, restart it, and look for every scan that it acknowledged.

python benchmarks/node_kill.py [ROUNDS]
"""

import http.client
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from hearabouts.node.access import Tokens
from hearabouts.node.storage.database import Database

WRITERS = 3


@contextmanager
def started(command):
    """A server on a free loopback port, which it names on stderr. Yields the process and the port."""
    with tempfile.NamedTemporaryFile("r") as log, Path(log.name).open("a") as sink:
        process = subprocess.Popen(command, stderr=sink)
        try:
            deadline = time.monotonic() + 120
            while not (found := re.search(r"listening on \S+:(\d+)", text := Path(log.name).read_text())):
                assert process.poll() is None and time.monotonic() < deadline, f"it did not start: {text}"  # noqa: PT018
                time.sleep(0.02)
            yield process, int(found[1])
        finally:
            process.terminate()
            process.wait()


def serving(folder):
    command = [sys.executable, "-m", "hearabouts", "serve", "--data", folder]
    return started([*command, "--host", "127.0.0.1", "--port", "0"])


def admin_token(folder):
    with Database(Path(folder)) as database:
        return Tokens(database).issue()[0]


def ask(port, token, method, path, body=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request(method, path, body, {"Authorization": f"Bearer {token}"})
        reply = connection.getresponse()
        content = reply.read()
        assert reply.status < 300, content
        return json.loads(content)


def write_until_killed(port, token, name, acknowledged):
    rng = random.Random(name)
    for batch in count():
        scans = [
            {
                "id": f"{name}-{batch}-{number}",
                "floor": str(rng.randrange(2)),
                "x": rng.randrange(10),
                "y": rng.randrange(5),
                "rssi": {f"ap{each}": rng.randint(-90, -40) for each in range(6)},
            }
            for number in range(rng.randint(1, 5))
        ]
        try:
            ask(port, token, "POST", "/api/scans", json.dumps(scans))
        except (OSError, http.client.HTTPException):
            return
        acknowledged.update({scan["id"]: scan["rssi"] for scan in scans})


def run(folder, rounds):
    """Returns how many scans were acknowledged, and how many of those were lost or altered."""
    token, acknowledged, lost, rng = admin_token(folder), {}, set(), random.Random(0)
    for number in range(rounds + 1):
        with serving(folder) as (process, port), ThreadPoolExecutor(WRITERS) as pool:
            status = ask(port, token, "GET", "/api/status")
            assert status["learned"] == status["scans"], status
            with Database(Path(folder)) as database:
                assert database.query("PRAGMA quick_check")[0][0] == "ok"
                stored = dict(database.query("SELECT id, json_extract(body, '$.rssi') FROM scans"))
            lost |= {name for name, rssi in acknowledged.items() if json.loads(stored.get(name, "0")) != rssi}
            if number == rounds:
                break
            before = len(acknowledged)
            writers = [
                pool.submit(write_until_killed, port, token, f"{number}-{each}", acknowledged)
                for each in range(WRITERS)
            ]
            while len(acknowledged) == before and not any(writer.done() for writer in writers):
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.25))
            process.kill()
            for writer in writers:
                writer.result()
    return len(acknowledged), len(lost)


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    with tempfile.TemporaryDirectory() as folder:
        acknowledged, lost = run(folder, rounds)
    print(f"{rounds} kills and restarts: {acknowledged} scans acknowledged, {lost} lost")
    sys.exit(bool(lost))
