"""Importing a file into a running node, in a child process.

That keeps pandas and a large file's memory out of the node, and the parsing off its interpreter.
"""

import json
import os
import subprocess
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from hearabouts.errors import HearaboutsError
from hearabouts.node import errors
from hearabouts.node.settings import Settings
from hearabouts.node.storage.database import Database
from hearabouts.node.storage.site import Site
from hearabouts.node.transfer.importing import Cargo, Imported

__all__ = ["import_apart"]

_SETTINGS = {"method", "monitor_scans", *(name for name in Settings.model_fields if name.startswith("max_"))}


def import_apart(site: Site, path: Path, floors: Collection[str], reading: Mapping[str, Any]) -> Imported:
    """``floors`` are names for `Cargo.keep`, and ``reading`` holds the options of `read_scans`."""
    job = {
        "folder": str(site.database.folder.resolve()),
        "settings": site.settings.model_dump(include=_SETTINGS),
        "name": path.name,
        "floors": list(floors),
        "reading": reading,
    }
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps(job).encode(),
        stdout=subprocess.PIPE,
        cwd=path.parent,
    )
    if child.returncode:
        raise errors.Unavailable(f"the import ended with status {child.returncode}; is there enough memory?")
    answer = json.loads(child.stdout)
    if "error" in answer:
        raise getattr(errors, answer["error"], HearaboutsError)(answer["detail"])
    return Imported(**answer)


def _work(job: Mapping[str, Any]) -> dict[str, Any]:
    if sys.platform != "win32":
        os.nice(5)
    try:
        cargo = Cargo(Settings(**job["settings"]))
        cargo.read(job["name"], job["reading"], job["floors"])
        if job["floors"]:
            cargo.keep(job["floors"])
        with Database(Path(job["folder"])) as database:
            cargo.add_plans(site := Site(database, cargo.settings))
            return vars(cargo.store(site))
    except HearaboutsError as error:
        return {"error": type(error).__name__, "detail": str(error)}


if __name__ == "__main__":
    json.dump(_work(json.load(sys.stdin)), sys.stdout)
