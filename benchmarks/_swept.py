"""A site for `sweep.py`: its scans, and the files, model and node made of them."""

import os
import time
from contextlib import contextmanager
from functools import cached_property
from itertools import cycle, islice
from unittest.mock import patch

import numpy as np
import pandas as pd
from _broker import Mosquitto, Watcher, until
from _common import best_seconds
from _meters import Client, cpu_seconds, each, shown
from node import memory_mb
from node_kill import admin_token, ask, serving
from sklearn.neighbors import KNeighborsRegressor

import hearabouts as ha
from hearabouts.node.access import Tokens
from hearabouts.node.learning.learner import MODEL_FILE
from hearabouts.node.storage.database import Database
from hearabouts.scans.names import is_mac
from hearabouts.scans.trimming import trimmed

SEED = 2027
SINGLES, MANY = 300, 1000
DENSE_CELLS = 10**8
NODE = {"HEARABOUTS_REQUESTS_PER_SECOND": "1e6", "HEARABOUTS_MAX_IMPORT_BYTES": str(10**9)}


class Site:
    """Each thing is made when a feature first needs it."""

    def __init__(self, folder, train, test, file=None):
        self.folder, self.train = folder, train
        self.file = file or self.written("train.csv", train)
        self.key, rows = max(train.floors().items(), key=lambda floor: len(floor[1]))
        self.floor, self.floor_test = trimmed(train[rows]), test[test.floors()[self.key]]
        self.test = test[np.random.default_rng(SEED).permutation(len(test))[:MANY]]
        self.singles = [scan.rssi for scan in self.test[:SINGLES]]
        self.walk = [scan.rssi for scan in islice(cycle(self.floor_test), SINGLES)]
        self.where = dict(zip(("building", "floor"), self.key, strict=True))

    def written(self, name, scans):
        """As a table with a reading a row. A wide one would have 600 million cells on the largest site."""
        rows, readings = scans.readings.rows, scans.readings
        table = pd.DataFrame({"building": scans.building, "floor": scans.floor, "room": scans.room})
        table[["x", "y"]], table["time"] = scans.xy.round(2), scans.time
        table = table.dropna(axis=1, how="all").rename_axis("scan")
        head, *starts = table.to_csv().splitlines()
        with (path := self.folder / name).open("w") as file:
            file.write(f"{head},bssid,rssi\n")
            entries = zip(
                rows.tolist(), readings.columns.tolist(), readings.dbm.astype(int).tolist(), strict=True
            )
            file.writelines(f"{starts[row]},{readings.transmitters[n]},{dbm}\n" for row, n, dbm in entries)
        return path

    @cached_property
    def fitted(self):
        locator = ha.Locator()
        return locator, best_seconds(lambda: locator.fit(self.train), 1 if len(self.train) > MANY else 5)

    @property
    def locator(self):
        return self.fitted[0]

    @cached_property
    def model(self):
        self.locator.save(path := self.folder / "site.model")
        return path

    @cached_property
    def knn(self):
        """Seconds for one scan, and for many, with whichever of a sparse and a dense matrix is faster."""
        parts = [each.readings.restrict(self.train.transmitters) for each in (self.train, self.test)]
        forms = [[part.matrix(part.dbm + 105) for part in parts]]
        if np.prod(forms[0][0].shape) < DENSE_CELLS:
            forms.append([matrix.toarray() for matrix in forms[0]])
        times = []
        for known, unseen in forms:
            peer = KNeighborsRegressor(11, algorithm="brute").fit(known, self.train.xy)
            one = each(peer.predict, [unseen[row : row + 1] for row in range(10)])
            times.append((one, each(peer.predict, [unseen], 2)))
        return np.min(times, axis=0)

    @cached_property
    def one_fix(self):
        return each(self.locator.locate, self.singles)

    @contextmanager
    def serving(self, name, **settings):
        token = admin_token(self.folder / name)
        settings = {f"HEARABOUTS_{name.upper()}": value for name, value in settings.items()}
        with patch.dict(os.environ, NODE | settings), serving(self.folder / name) as (process, port):
            yield Client(process, port, token)

    @cached_property
    def uploaded(self):
        """A new node is sent the file. The seconds to store it, those to learn it, and the peak memory."""
        with self.serving("node") as node:

            def upload(content):
                node.ask("POST", "/api/import", content)
                while ask(node.port, node.token, "GET", "/api/status")["learning"]:
                    time.sleep(1)

            start = cpu_seconds(node.process, own=False)
            both = node.each(upload, [self.file.read_bytes()])
            storing = cpu_seconds(node.process, own=False) - start
            return storing, both - storing, memory_mb(node.process)[1]

    @property
    def data(self):
        """The folder of a node that has learned the site."""
        assert self.uploaded
        assert (self.folder / "node" / MODEL_FILE).exists()
        return self.folder / "node"

    def node(self, **settings):
        return self.serving(self.data.name, **{"adapt": "false"} | settings)

    def over_mqtt(self, topic, scans):
        """The node's time for each of FIND3's messages, which is sent once the last has been answered."""
        if not all(map(is_mac, self.train.transmitters)):  # the messages can name nothing else
            return ""
        with Database(self.data) as database:
            Tokens(database).issue("tag", ["label-mqtt"])
        with (
            Mosquitto(self.folder) as broker,
            Watcher(broker, "site/location/#", "hearabouts/#") as watcher,
            self.node(mqtt_url=broker.url, mqtt_find3_family="site") as node,
        ):

            def send(rssi):
                records = (f"{name.replace(':', '')}{min(-dbm, 99):02.0f}" for name, dbm in rssi.items())
                watcher.last.pop("site/location/tag", None)
                watcher.publish(f"site/{topic}", "".join(records))
                until(lambda: "site/location/tag" in watcher.last)

            until(watcher.online)
            node.locate(self.walk[:20])
            seconds = node.each(send, scans)
            if topic.startswith("learn"):  # which made a floor with no name
                node.ask("DELETE", "/api/floors?floor=")
        return shown(seconds)
