"""What a data folder says of its part in a site. The commands and the running node meet here."""

from pathlib import Path

from filelock import FileLock, Timeout

from hearabouts.files import replacing

__all__ = ["LOCK_FILE", "MESH_FOLDER", "is_running", "read_member_id", "write_member_id"]

MESH_FOLDER = "mesh"
LOCK_FILE = "mesh.lock"  # held by the running node
_ID_FILE = "member"


def read_member_id(folder: Path) -> str | None:
    """The id under which the folder has joined a site, if it has."""
    try:
        return (folder / MESH_FOLDER / _ID_FILE).read_text() or None
    except FileNotFoundError:
        return None


def write_member_id(folder: Path, node: str | None) -> None:
    """The last step of joining and the first of leaving: a running node acts on it."""
    with replacing(folder / MESH_FOLDER / _ID_FILE) as stream:
        stream.write((node or "").encode())


def is_running(folder: Path) -> bool:
    if not folder.exists():
        return False
    try:  # another command may hold the lock for a moment
        with FileLock(folder / LOCK_FILE).acquire(timeout=0.02, poll_interval=0.01):
            return False
    except Timeout:
        return True
