"""What commands show: progress and notes on stderr, and tables."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

__all__ = ["check_output", "format_table", "note", "printable", "progress_bar"]


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], object] | None]:
    """A callback that draws a bar, or nothing when stderr is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def printable(text: str) -> str:
    """Text with control characters spelt out. A neighbour chooses a network's name, escape codes and all."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def note(message: str) -> None:
    click.echo(printable(message), err=True)


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns: the first to the left, and the rest to the right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows)


def check_output(path: Path, inputs: Sequence[str]) -> None:
    """Refuse, before any long work, an output that cannot be written or that would replace an input."""
    if not os.access(path.parent, os.W_OK):
        raise click.ClickException(f"cannot write {path}: its folder is missing or read-only")
    if path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise click.ClickException(f"{path} is an input; choose another name for the output")
