"""``hearabouts scan``, and the options of every command that scans."""

import functools
import json
import time
from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING, Any

import click

from hearabouts.cli.console import format_table, note, printable
from hearabouts.cli.options import seconds

if TYPE_CHECKING:
    from hearabouts.radio.scanner import Scanner
    from hearabouts.scans import Scan

__all__ = ["SCANNERS", "fresh_scans", "interval_option", "scan", "scanner_options"]

SCANNERS = ("auto", "linux", "iw", "nmcli", "windows", "netsh", "macos", "termux", "ubus", "ble")
_STALE_IN_A_ROW = 12  # at the default interval, longer than Android's 30 s between scans

interval_option = click.option(
    "--interval", type=seconds, default=3.0, show_default=True, help="The pause between scans."
)


def scanner_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that choose a radio, as the argument ``scanner``."""

    @click.option(
        "--scanner",
        "names",
        type=click.Choice(SCANNERS),
        multiple=True,
        default=["auto"],
        envvar="HEARABOUTS_SCANNER",
        help="How to scan; auto is this system's Wi-Fi. Repeat it to join Wi-Fi and ble.",
    )
    @click.option("--interface", help="The Wi-Fi interface, if not the one that is found.")
    @click.option("--ssh", metavar="USER@HOST", help="Run the scanner's tool there, as on a router.")
    @click.option(
        "--max-age", type=seconds, default=10.0, show_default=True, help="Older readings are dropped."
    )
    @functools.wraps(command)
    def wrapper(
        names: tuple[str, ...], interface: str | None, ssh: str | None, max_age: float, **others: Any
    ) -> None:
        from hearabouts.radio.scanner import Scanner
        from hearabouts.radio.sighting import ScanFailed

        try:
            command(scanner=Scanner(names, interface, ssh, max_age), **others)
        except ScanFailed as error:  # it may quote a tool, which may quote a network's name
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error

    return wrapper


def fresh_scans(scanner: "Scanner", count: int, interval_s: float) -> Iterator["Scan"]:
    """``count`` scans. Stale lists are waited out for a while."""
    from hearabouts.radio.scanner import StaleScan

    stale = 0
    while True:
        try:
            yield scanner.scan()
            count, stale = count - 1, 0
        except StaleScan as error:
            stale += 1
            if stale == _STALE_IN_A_ROW:
                raise
            if stale == 1:
                note(f"Waiting for a fresh scan: {error}.")
        if not count:
            return
        time.sleep(interval_s)


@click.command()
@click.option("-n", "--count", type=click.IntRange(min=1), default=1, help="How many scans to make.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines, which `locate` reads.")
@click.option("--read", type=click.File("rb"), help="Convert a tool's saved output; - is standard input.")
@interval_option
@scanner_options
def scan(scanner: "Scanner", count: int, as_json: bool, read: IO[bytes] | None, interval: float) -> None:
    """Show what this machine hears, in dBm.

    \b
    hearabouts scan
    hearabouts scan --json | hearabouts locate site.model -
    hearabouts scan --scanner ubus --ssh root@router
    """
    from hearabouts.radio.scanner import parse_output

    saved = [parse_output(scanner.names, read.read().decode(errors="replace"))] if read else []
    for each in saved or fresh_scans(scanner, count, interval):
        if as_json:
            click.echo(json.dumps(each.to_dict()))
        elif each.rssi:
            click.echo(_table(each))
        if not each.rssi:
            note("The scan worked, and heard nothing.")


def _table(scan: "Scan") -> str:
    rows, networks = [("Transmitter", "dBm", "MHz")], ["Network"]
    for name, dbm in scan.rssi.items():
        facts = scan.info[name]
        rows.append((name, f"{dbm:g}", f"{facts['mhz']:g}" if "mhz" in facts else ""))
        networks.append(printable(str(facts.get("ssid", ""))))
    lines = zip(format_table(rows).split("\n"), networks, strict=True)
    return "\n".join(f"{line}  {network}".rstrip() for line, network in lines)
