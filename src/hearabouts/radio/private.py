"""Files that only their owner may read, since scans say where someone lives and goes."""

from pathlib import Path

from hearabouts.files import replacing

__all__ = ["touch_private", "write_private"]


def touch_private(path: Path) -> Path:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    return path


def write_private(path: Path, text: str) -> None:
    with replacing(touch_private(path)) as stream:
        stream.write(text.encode())
