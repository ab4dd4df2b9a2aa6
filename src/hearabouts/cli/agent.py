"""``hearabouts agent``."""

import json
import signal
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from hearabouts.cli.console import note
from hearabouts.cli.options import folder_option, position, seconds
from hearabouts.cli.reading import read_files, reading_options
from hearabouts.cli.scan import interval_option, scanner_options

if TYPE_CHECKING:
    from hearabouts.radio.scanner import Scanner
    from hearabouts.scans import Scan

__all__ = ["agent"]

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


@click.command()
@click.argument("node", default="http://127.0.0.1:8765", envvar="HEARABOUTS_NODE")
@click.option(
    "--token",
    envvar="HEARABOUTS_TOKEN",
    show_envvar=True,
    help="A device's token. A file keeps it out of `ps`.",
)
@click.option("--token-file", type=click.File(errors="replace"), help="A file that holds the token.")
@click.option(
    "--ca",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Trust only this certificate authority (PEM).",
)
@click.option("--use-proxy", is_flag=True, help="Follow HTTP_PROXY, HTTPS_PROXY and NO_PROXY.")
@click.option("--at", metavar="X,Y", type=position, help="Label each scan with this position, in metres.")
@click.option("--room", help="Label each scan with this room.")
@click.option("--floor", help="The floor of --at or --room.")
@click.option("--building", help="The building of --at or --room.")
@click.option("--replay", metavar="FILE", help="Send this file's scans, and use no radio.")
@click.option("--simulate", is_flag=True, help="Walk the simulated building, and use no radio.")
@click.option("--labels", is_flag=True, help="Send the places in --replay or --simulate too, as a survey.")
@click.option(
    "-n", "--count", type=click.IntRange(min=0), help="Stop after this many; 0 only sends the queue."
)
@interval_option
@click.option(
    "--wait", type=seconds, default=10.0, show_default=True, help="How long the last scans may take to go."
)
@click.option(
    "--queue-limit",
    type=click.IntRange(min=1),
    default=20_000,
    show_default=True,
    help="The most scans to queue.",
)
@folder_option
@scanner_options
@reading_options
def agent(
    node: str,
    token: str | None,
    token_file: IO[str] | None,
    ca: Path | None,
    use_proxy: bool,
    count: int | None,
    interval: float,
    wait: float,
    queue_limit: int,
    folder: Path,
    scanner: "Scanner",
    **source: Any,
) -> None:
    """Scan, post to a node, and print its fixes as JSON Lines. Out of reach, scans wait on disk.

    \b
    hearabouts agent http://pi.local:8765 --token-file laptop.token
    hearabouts agent --token-file hall.token --at 3.5,8 --floor 2 --interval 60
    """
    from hearabouts.radio.agent import Agent
    from hearabouts.radio.freshness import Memory
    from hearabouts.radio.outbox import open_outbox
    from hearabouts.radio.uplink import Uplink

    if not (token := (token_file.read() if token_file else token or "").strip()):
        raise click.UsageError("give a token from `hearabouts token`, in HEARABOUTS_TOKEN or --token-file")
    scans = _source(scanner, **source)
    with (
        closing(Uplink(node, token, ca=ca, use_proxy=use_proxy)) as uplink,
        open_outbox(folder / "agent" / uplink.key, queue_limit) as outbox,
    ):
        if uplink.url.scheme == "http" and uplink.url.host not in _LOOPBACK:
            note("Without https, others on this network can read the token and the scans.")
        scanner.memory = Memory(outbox.folder / "seen")
        runner = Agent(outbox, uplink, note, lambda fix: click.echo(json.dumps(fix)))
        finished = False
        with _until_stopped():
            runner.run(scans, interval, count, may_drop=not source["replay"])
            runner.deliver(wait)
            finished = True
        tally, waiting = runner.tally, len(outbox)
        note(
            f"Delivered {tally['delivered']:,} scans, of which the node had {tally['duplicates']:,} already; "
            f"{tally['refused']:,} refused, {tally['dropped']:,} dropped, {waiting:,} queued for next time."
        )
    if finished and (waiting or tally["refused"] or tally["dropped"]):
        raise SystemExit(1)


def _source(
    scanner: "Scanner",
    replay: str | None,
    simulate: bool,
    labels: bool,
    reading: dict[str, Any],
    at: dict[str, float] | None,
    **names: str | None,
) -> Iterable["Scan | None"]:
    from hearabouts.radio import sources
    from hearabouts.scans import Scan

    place: dict[str, Any] = (at or {}) | {name: value for name, value in names.items() if value}
    if bool(replay) + simulate + bool(place) > 1:
        raise click.UsageError("choose one of --replay, --simulate and a fixed place")
    if labels and not (replay or simulate):
        raise click.UsageError("--labels goes with --replay or --simulate")
    checked = Scan({}, **place)
    if place and checked.x is None and not checked.room:
        raise click.UsageError("a fixed place needs --at or --room")
    if replay:
        return sources.replay(read_files([replay], reading), labels=labels)
    if simulate:
        return sources.walk(labels=labels)
    return (scan and replace(scan, **place) for scan in sources.listen(scanner, note))


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Ctrl-C and systemd's SIGTERM are the usual ways to end an agent. The queue is already on disk."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, previous)
