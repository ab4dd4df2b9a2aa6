"""From a path or a file object to its bytes or text, unpacked, a piece at a time."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from hearabouts.errors import HearaboutsError
from hearabouts.formats.limits import Limit
from hearabouts.formats.options import option

__all__ = ["PIECE", "Content", "decoded", "opened", "text_pieces"]

PIECE = 1 << 20  # small enough for the processor's cache, large enough to hide NumPy's cost per call
_OPENS_JSON = re.compile(r"[\s\ufeff]*[\[{]")
_GZIP = b"\x1f\x8b"
# A survey has too few letters for a guess from its language, which garbles even valid UTF-8. So the choice
# is among these, by which of them decodes the text.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Content(io.RawIOBase):
    """A stream whose `head` can be looked at before it is read, as a pipe's cannot."""

    def __init__(self, stream: IO[Any] | gzip.GzipFile) -> None:
        self._stream = stream
        self._total = 0
        self.encoding: str | None = None  # known only if the stream gives text
        self.head = b""
        while len(self.head) <= PIECE and (more := self._fetch()):
            self.head += more
        self._waiting = memoryview(self.head)

    def _fetch(self) -> bytes:
        piece = self._stream.read(PIECE)
        if isinstance(piece, str):
            self.encoding = "utf-8"
            piece = piece.encode()
        self._total += len(piece)
        Limit.BYTES.check(self._total)
        return bytes(piece)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._waiting = self._waiting or memoryview(self._fetch())
        size = min(len(buffer), len(self._waiting))
        buffer[:size] = self._waiting[:size]
        self._waiting = self._waiting[size:]
        return size


@contextmanager
def opened(source: Any) -> Iterator[Content]:
    """The content of a path, of ``"-"`` or of a file object, which is left open."""
    with ExitStack() as stack:
        if isinstance(source, str) and source == "-":
            source = getattr(sys.stdin, "buffer", sys.stdin)
        elif isinstance(source, str | os.PathLike):
            source = stack.enter_context(Path(source).expanduser().open("rb"))
            Limit.BYTES.check(os.fstat(source.fileno()).st_size)
        if not hasattr(source, "read"):
            raise HearaboutsError(f"give a path, a file object or a DataFrame, not {type(source).__name__}")
        content = Content(source)
        yield Content(gzip.GzipFile(fileobj=content)) if content.head.startswith(_GZIP) else content


def text_pieces(content: Content, encoding: str | None, notes: list[str]) -> Iterator[str]:
    """The text in pieces of whole lines, each line ended by a line feed."""
    encoding = content.encoding or encoding or _encoding_of(content.head, notes)
    text = io.TextIOWrapper(io.BufferedReader(content), encoding=encoding)
    lines = 0
    try:
        while piece := text.read(PIECE):
            limit = Limit.JSON_LENGTH if _OPENS_JSON.match(piece) else Limit.LINE_LENGTH
            piece += text.readline(limit.most + 1)
            if not piece.endswith("\n"):
                piece += "\n"
            limit.check(len(piece) - piece.rfind("\n", 0, -1) - 2)  # only the last line can be so long
            lines += piece.count("\n")
            Limit.LINES.check(lines)
            yield _plain(piece)
    except UnicodeError:
        raise HearaboutsError(
            f"the text after line {lines:,} is not all {encoding}; "
            f"name its encoding, as in {option('encoding', 'cp1252')}"
        ) from None


def decoded(content: bytes) -> str:
    """A whole file's text, or nothing if it is not text."""
    return _plain(str(_detected(content) or ""))


def _plain(text: str) -> str:
    """Joined files have a byte-order mark at each seam, and fixed-width exports pad with NULs."""
    return (text.replace("\0", "") if "\0" in text else text).replace("\ufeff", "")


def _detected(content: bytes) -> charset_normalizer.CharsetMatch | None:
    return charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, steps=1, chunk_size=1).best()


def _encoding_of(head: bytes, notes: list[str]) -> str:
    end = len(head)
    if end > PIECE:  # end the sample before a separator, and so between two characters in any encoding
        end = next((end for end in range(PIECE, 0, -4) if head[end] < ord("0")), PIECE)
    match = _detected(head[:end])
    otherwise = f"name its encoding, as in {option('encoding', 'cp1251')}"
    if match is None:
        raise HearaboutsError(f"it is not CSV, TSV, JSON or xlsx; if it is text after all, {otherwise}")
    if not match.encoding.startswith("utf"):
        notes.append(f"text read as {match.encoding}; if names look wrong, {otherwise}")
    return match.encoding
