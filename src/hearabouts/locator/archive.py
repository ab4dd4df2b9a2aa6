"""NumPy ``.npz`` archives with a JSON header and no pickle, as models and adaptations are stored in."""

import json
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

__all__ = ["DAMAGE", "Arrays", "TooLarge", "header_array", "opened"]

Arrays = Mapping[str, NDArray[Any]]

DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, tokenize.TokenError),
    *(ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError),
)
"""What reading a damaged archive, or building on its content, can raise."""


class TooLarge(ValueError):
    pass


def header_array(header: Mapping[str, Any]) -> NDArray[np.uint8]:
    """The member ``header``."""
    return np.frombuffer(json.dumps(header).encode(), np.uint8)


@contextmanager
def opened(stream: IO[bytes], most_bytes: int) -> Iterator[tuple[Any, Arrays]]:
    """The header, or None if there is none, and the arrays, each of which is read when it is asked for."""
    with NpzFile(stream, allow_pickle=False) as archive:
        assert archive.zip
        if (size := sum(member.file_size for member in archive.zip.infolist())) > most_bytes:
            raise TooLarge(f"unpacks to {size:,} bytes; the limit is {most_bytes:,}")
        if name := archive.zip.testzip():  # NumPy acts on an array's shape before its checksum is reached
            raise zipfile.BadZipFile(f"bad checksum of {name}")
        yield json.loads(bytes(archive["header"])) if "header" in archive else None, archive
