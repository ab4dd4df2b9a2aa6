"""The database's tables. A migration is never edited once released: add the next one."""

__all__ = ["APPLICATION_ID", "MIGRATIONS", "ON_FLOOR", "TABLES"]

APPLICATION_ID = 0x48656172  # "Hear", which tells a node's database from any other SQLite file
ON_FLOOR = "WHERE (building, floor) = (?, ?)"  # takes a `FloorKey`

TABLES = (
    "tokens",
    "floors",
    "pictures",
    "scans",
    "transmitters",
    "surveys",
    "held",
    "history",
    "adaptations",
    "calibrations",
    "outbox",
    "shared_tokens",
)
"""What a restore replaces, parents before children."""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE tokens (
            hash BLOB PRIMARY KEY, id TEXT NOT NULL UNIQUE, device TEXT NOT NULL, grants TEXT NOT NULL,
            place TEXT, created REAL NOT NULL
        )""",
        "CREATE INDEX tokens_by_device ON tokens (device)",
        "CREATE TABLE links (hash BLOB PRIMARY KEY, expires REAL NOT NULL)",
        # `revision` changes with anything on the floor, and `epoch` with anything but an added scan.
        # Both are random, so that a floor that is deleted or restored never looks unchanged.
        # `layout` changes when the plan, the picture and the scans' places are saved together.
        """CREATE TABLE floors (
            building TEXT NOT NULL, floor TEXT NOT NULL,
            revision INTEGER NOT NULL DEFAULT (random()), epoch INTEGER NOT NULL DEFAULT (random()),
            plan TEXT, layout INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (building, floor)
        )""",
        """CREATE TABLE pictures (
            building TEXT NOT NULL, floor TEXT NOT NULL, bounds TEXT NOT NULL, webp BLOB NOT NULL,
            PRIMARY KEY (building, floor), FOREIGN KEY (building, floor) REFERENCES floors ON DELETE CASCADE
        )""",
        # `body` is the whole scan as JSON, and `digest` its hash. The other columns are for searching.
        """CREATE TABLE scans (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, digest TEXT NOT NULL,
            building TEXT NOT NULL, floor TEXT NOT NULL, x REAL, y REAL, room TEXT NOT NULL,
            device TEXT NOT NULL, source TEXT NOT NULL, body TEXT NOT NULL,
            FOREIGN KEY (building, floor) REFERENCES floors ON DELETE CASCADE
        )""",
        "CREATE INDEX scans_by_floor ON scans (building, floor, seq, x, y, digest)",
        "CREATE INDEX scans_by_device ON scans (device, source)",
        "CREATE TABLE transmitters (name TEXT PRIMARY KEY) WITHOUT ROWID",
        """CREATE TABLE surveys (
            id TEXT PRIMARY KEY, building TEXT NOT NULL, floor TEXT NOT NULL, device TEXT NOT NULL,
            started REAL NOT NULL, ended REAL, state TEXT NOT NULL,
            FOREIGN KEY (building, floor) REFERENCES floors ON DELETE CASCADE
        )""",
        """CREATE TABLE held (
            survey TEXT NOT NULL REFERENCES surveys ON DELETE CASCADE, id TEXT NOT NULL,
            measured REAL NOT NULL, body TEXT NOT NULL, PRIMARY KEY (survey, id)
        )""",
        """CREATE TABLE history (
            device TEXT NOT NULL, time REAL NOT NULL, scan TEXT NOT NULL, fix TEXT NOT NULL,
            UNIQUE (device, scan)
        )""",
        "CREATE INDEX history_by_time ON history (time)",
        "CREATE INDEX history_by_device ON history (device, time)",
    ),
    (
        "ALTER TABLE tokens ADD COLUMN heard_as TEXT",  # the id by which fixed receivers know the device
        # What unlabelled scans have taught: for a floor sums and a change log, and for a device its levels.
        """CREATE TABLE adaptations (
            building TEXT NOT NULL, floor TEXT NOT NULL, state BLOB NOT NULL,
            PRIMARY KEY (building, floor), FOREIGN KEY (building, floor) REFERENCES floors ON DELETE CASCADE
        )""",
        "CREATE TABLE calibrations (device TEXT PRIMARY KEY, state TEXT NOT NULL)",
        # For a node in a mesh. The modules `outbox`, `handover` and `enrolments` in `sharing` explain them.
        """CREATE TABLE outbox (
            seq INTEGER PRIMARY KEY, node TEXT NOT NULL, parcel TEXT NOT NULL, refusal TEXT, id TEXT NOT NULL,
            building TEXT NOT NULL, floor TEXT NOT NULL, x REAL, y REAL, room TEXT NOT NULL,
            device TEXT NOT NULL, source TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (node, parcel)
        )""",
        "CREATE INDEX outbox_by_node ON outbox (node, refusal)",
        "CREATE TABLE received (parcel TEXT NOT NULL UNIQUE)",
        """CREATE TABLE handed (
            building TEXT NOT NULL, floor TEXT NOT NULL, terms TEXT NOT NULL, last INTEGER NOT NULL,
            PRIMARY KEY (building, floor), FOREIGN KEY (building, floor) REFERENCES floors ON DELETE CASCADE
        )""",
        "CREATE TABLE shared_tokens (hash TEXT PRIMARY KEY, entry TEXT NOT NULL)",
    ),
)
