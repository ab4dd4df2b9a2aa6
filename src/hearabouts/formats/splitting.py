"""Splitting even rows into cells, with no step in Python for each cell."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hearabouts.arrays import Ints
from hearabouts.formats.blocks import SPARSE_FROM, STRINGS, Block, make_block

__all__ = ["split_plain"]

_WORD = 8  # bytes in a uint64
_LONGEST = 64 * _WORD  # a piece with a longer cell is split the general way
# By size, the mask that keeps so many bytes of a word. A cell that is longer than a word keeps none.
_MASKS = np.array([*((1 << 8 * size) - 1 for size in range(_WORD + 1)), 0], dtype=np.uint64)
_HASH_WEIGHTS = np.cumprod(np.full(_LONGEST // _WORD, 0x9E3779B97F4A7C15, dtype=np.uint64))


def split_plain(piece: str, separator: str, width: int, first_line: int) -> Block | None:
    """None if the rows are uneven, a cell is long, or quotation marks do more than enclose a plain cell."""
    text = b"".join([b"\n", piece.encode(), bytes(_WORD + 1)])
    data = np.frombuffer(text, dtype=np.uint8)
    newline = data == ord("\n")
    edge = newline | (data == ord(separator))
    edges = np.flatnonzero(edge)  # cell i lies between edges i and i + 1
    rows = np.count_nonzero(newline) - 1
    if len(edges) != rows * width + 1 or not newline[edges[::width]].all():
        return None

    sample = Counter(piece[: 4096 + 4 * width].replace("\n", separator).split(separator))
    filler, count = sample.most_common(1)[0]
    places, starts, ends = None, edges[:-1], edges[1:]
    if count >= SPARSE_FROM * sample.total() and len(mark := filler.encode()) <= _WORD:
        size = edges[-1]
        filler_follows = edge[len(mark) + 1 :][:size].copy()
        for offset, byte in enumerate(mark, 1):
            filler_follows &= data[offset:][:size] == byte
        places = np.flatnonzero(~filler_follows[starts])
        starts, ends = starts[places], ends[places]
    sizes = ends - starts - 1
    if sizes.max(initial=0) > _LONGEST:
        return None
    codes, texts = _distinct_cells(text, starts, sizes)
    if places is not None:
        codes, texts = codes + 1, np.concatenate([np.array([filler], dtype=STRINGS), texts])
    if '"' in piece:
        quotes = np.strings.count(texts, '"')
        enclosed = (quotes == 2) & np.strings.startswith(texts, '"') & np.strings.endswith(texts, '"')
        if quotes[~enclosed].any():
            return None
        texts = np.strings.strip(texts, '"')
    return make_block(width, np.arange(rows) + first_line, texts, codes, places)


def _distinct_cells(text: bytes, edges: Ints, sizes: Ints) -> tuple[Ints, NDArray[Any]]:
    """Each cell's number, and the texts by number. Cells are compared as integers, a word at a time."""
    keys = _words(text, edges, 1)[:, 0] & _MASKS.take(sizes, mode="clip")
    codes, distinct = pd.factorize(keys, size_hint=1 << 12)
    texts = [_spelled(distinct[:, None])]
    longer = np.flatnonzero(sizes > _WORD)
    lengths = (sizes[longer] + _WORD - 1) // _WORD
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        cells = longer[lengths == length]
        words = _words(text, edges[cells], length)
        words[:, -1] &= _MASKS.take(sizes[cells] - _WORD * (length - 1))
        found, distinct = _distinct_rows(words)
        codes[cells] = found + sum(map(len, texts))
        texts.append(_spelled(distinct))
    return codes, np.concatenate(texts)


def _words(text: bytes, edges: Ints, length: int) -> NDArray[np.uint64]:
    """(edges, length) the words that follow each edge."""
    size = _WORD * length
    windows = np.ndarray(len(text) - size, dtype=f"V{size}", buffer=text, offset=1, strides=(1,))
    return windows[edges].view("<u8").reshape(-1, length)


def _distinct_rows(words: NDArray[np.uint64]) -> tuple[Ints, NDArray[np.uint64]]:
    """Each row's number, and the rows by number. A row whose hash is another's gets a number to itself."""
    hashes = (words ^ words >> 32) @ _HASH_WEIGHTS[: words.shape[1]]
    codes, keys = pd.factorize(hashes, size_hint=1 << 12)
    examples = np.empty(len(keys), dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    clashes = np.flatnonzero(words != words.take(examples.take(codes), axis=0)) // words.shape[1]
    codes[clashes] = len(keys) + np.arange(len(clashes))
    return codes, words.take(np.concatenate([examples, clashes]), axis=0)


def _spelled(words: NDArray[np.uint64]) -> NDArray[Any]:
    return words.astype("<u8").view(f"S{_WORD * words.shape[1]}").ravel().astype(STRINGS)
