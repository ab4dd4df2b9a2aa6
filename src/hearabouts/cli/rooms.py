"""``hearabouts learn``, ``where`` and ``rooms``: a lone laptop, with no node and no plan."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hearabouts.cli.console import format_table, note, printable
from hearabouts.cli.options import folder_option
from hearabouts.cli.scan import fresh_scans, interval_option, scanner_options
from hearabouts.errors import HearaboutsError

if TYPE_CHECKING:
    from hearabouts.radio.scanner import Scanner

__all__ = ["learn", "rooms", "where"]


@click.command()
@click.argument("room")
@click.option(
    "-n", "--count", type=click.IntRange(min=1), default=8, show_default=True, help="Scans to make."
)
@interval_option
@folder_option
@scanner_options
def learn(room: str, count: int, interval: float, folder: Path, scanner: "Scanner") -> None:
    """Learn the room that this machine is in. Move about in it meanwhile.

    \b
    hearabouts learn kitchen
    """
    from hearabouts.radio.freshness import Memory
    from hearabouts.radio.rooms import Rooms
    from hearabouts.radio.scanner import StaleScan

    room = room.strip()
    if not room or not room.isprintable():
        raise HearaboutsError("a room needs a name in plain text, such as kitchen")
    store, learned = Rooms(folder), 0
    scanner.memory = Memory(folder / "rooms.seen")
    try:
        for scan in fresh_scans(scanner, count, interval):
            if scan.rssi:
                store.add(room, scan)
                learned += 1
            note(f"Heard {len(scan.rssi)} transmitters.")
    except StaleScan:
        if not learned:
            raise
        note("No more fresh scans came.")
    if not learned:
        raise HearaboutsError("nothing was heard, so nothing was learned; try --scanner ble")
    click.echo(f"Learned {room} from {learned} of {count} scans; it now has {store.counts()[room]}.")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the whole fix.")
@interval_option
@folder_option
@scanner_options
def where(as_json: bool, interval: float, folder: Path, scanner: "Scanner") -> None:
    """Print which of the learned rooms this machine is in, or `unknown`."""
    from hearabouts.radio.rooms import Rooms

    locator = Rooms(folder).locator()
    fix = locator.locate(next(fresh_scans(scanner, 1, interval)))
    click.echo(json.dumps(fix.to_dict()) if as_json else printable(fix.room or "unknown"))
    if fix.reason:
        note(f"The room is unknown: {fix.reason}.")


@click.command()
@click.option("--forget", metavar="ROOM", help="Delete this room's scans.")
@folder_option
def rooms(forget: str | None, folder: Path) -> None:
    """List the rooms that `learn` has learned, or forget one."""
    from hearabouts.radio.rooms import Rooms

    store = Rooms(folder)
    if forget is not None:
        note(f"Forgot {forget} and its {store.forget(forget.strip())} scans.")
    elif counts := store.counts():
        click.echo(format_table([("Room", "Scans"), *((printable(k), str(n)) for k, n in counts.items())]))
        note(f"The scans are in {store.path}.")
    else:
        note("No room has been learned; stand in one and run `hearabouts learn ROOM`.")
