"""A Mosquitto on loopback, a client that watches it, and ESPresense's messages. The tests use them too."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from hearabouts.node.mqtt import bridge, bridged

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def until(condition, seconds=30, every_s=0.002):
    """The condition's value, once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not true after {seconds} s")
        time.sleep(every_s)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Mosquitto:
    """It keeps nothing on disk, so a restart loses every retained message."""

    def __init__(self, folder, *more):
        self.port, self.config = free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://127.0.0.1:{self.port}"
        lines = ["per_listener_settings true", f"user {getpass.getuser()}", "set_tcp_nodelay true"]
        lines += ["max_queued_messages 0", f"listener {self.port} 127.0.0.1", "allow_anonymous true", *more]
        self.config.write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.process = subprocess.Popen([MOSQUITTO, "-c", self.config], stderr=subprocess.DEVNULL)
        until(self._listens)
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Watcher:
    """Keeps every message, and each topic's last one until an empty message clears it."""

    def __init__(self, broker, *topics):
        self.log, self.last, self.arrived = [], {}, threading.Event()
        subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self.client.on_message, self.client.on_subscribe = self._note, lambda *_: subscribed.set()
        self.client.connect("127.0.0.1", broker.port)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.subscribe([(topic, 0) for topic in topics or ["#"]])
        self.client.loop_start()
        until(subscribed.is_set)
        self.publish = self.client.publish

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.client.disconnect()
        self.client.loop_stop()

    def report(self, device, rssi, adjustment=0):
        """As each receiver in ``rssi`` would."""
        for receiver, dbm in rssi.items():
            reading = {"mac": "020000000009", "id": device, "rssi@1m": -59, "rssi": dbm - adjustment}
            reading |= {"rxAdj": adjustment, "rssiVar": 2.1, "distance": 2.84, "var": 0.12, "int": 310}
            self.publish(f"espresense/devices/{device}/{receiver}", json.dumps(reading))

    def state(self, device, name):
        """An entity's state, found through discovery as Home Assistant finds it."""
        config = self.last.get(f"homeassistant/sensor/hearabouts_{device}/{name}/config")
        return config and self.last.get(json.loads(config)["state_topic"])

    def position(self, device):
        return [float((self.state(device, axis) or "None").replace("None", "nan")) for axis in "xy"]

    def online(self):
        return any(
            topic.startswith("hearabouts/nodes/") and up == "online" for topic, up in self.last.copy().items()
        )

    def _note(self, client, data, message):
        payload = message.payload.decode(errors="replace")
        if payload:
            self.last[message.topic] = payload
        else:
            self.last.pop(message.topic, None)
        self.log.append((message.topic, payload))
        self.arrived.set()


class Clock:
    """Stands still until it is set. It counts the readings kept, since the node dates each one."""

    def __init__(self, now):
        self.now, self.readings = now, 0

    def __call__(self):
        now = self.now
        if threading.current_thread().name.startswith("paho"):
            self.readings += 1
        return now


def replay(node, watcher, device, scans):
    """Home Assistant's position after each scan, played at the recorded pace on a clock that we drive.

    The node needs the FIND3 family ``done``: that message follows each fix's states, changed or not.
    """
    steps = np.diff(scans.time, prepend=scans.time[0])
    times = np.cumsum(np.where((steps < 0) | (steps > 600), 600, steps))
    times += int(time.time()) - times[-1] - 60
    clock, positions, turn_s = Clock(times[0] - 60), [], bridge._TURN_S
    bridge._TURN_S = 0.001  # or it would look at the clock only 40 times a second
    try:
        with bridged(node, clock):
            until(watcher.online)
            for scan, now in zip(scans, times.tolist(), strict=True):
                clock.now, clock.readings = now, 0
                watcher.last.pop(done := f"done/location/{device}", None)
                watcher.report(device, scan.rssi)
                until(lambda heard=scan.rssi: clock.readings == len(heard))
                clock.now += 1
                until(lambda topic=done: topic in watcher.last)
                positions.append(watcher.position(device))
    finally:
        bridge._TURN_S = turn_s
    return np.array(positions)
