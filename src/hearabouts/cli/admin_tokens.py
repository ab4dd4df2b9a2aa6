"""``hearabouts token``."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hearabouts.cli.console import format_table
from hearabouts.cli.options import data_option, position

if TYPE_CHECKING:
    from hearabouts.node.access import Caller
    from hearabouts.node.storage.database import Database

__all__ = ["token"]


@click.command()
@data_option
@click.option("--device", metavar="NAME", help="Enrol this device. Without it, the token is an admin's.")
@click.option(
    "--grant",
    "grants",
    multiple=True,
    metavar="GRANT",
    help="locate (the default), label, label-mqtt, monitor, receiver or read-all. Repeatable.",
)
@click.option(
    "--heard-as",
    metavar="ID",
    help="Its ESPresense id or MAC address, if fixed receivers hear it by another name.",
)
@click.option("--at", metavar="X,Y", type=position, help="Where a monitor is mounted, in metres.")
@click.option("--building", help="A monitor's building.")
@click.option("--floor", help="A monitor's floor.")
@click.option("--room", help="A monitor's room.")
@click.option("--link", is_flag=True, help="Print a link that signs one browser in, within 10 minutes.")
@click.option("--list", "listing", is_flag=True, help="Show the tokens' ids, devices and grants.")
@click.option("--revoke", metavar="ID", help="Revoke the token with this id.")
@click.option(
    "--remove-device", metavar="NAME", help="Remove a device, with its tokens, history and surveys."
)
def token(
    folder: Path,
    device: str | None,
    grants: tuple[str, ...],
    heard_as: str | None,
    at: dict[str, float] | None,
    link: bool,
    listing: bool,
    revoke: str | None,
    remove_device: str | None,
    **names: str | None,
) -> None:
    """Print a new token. It is stored hashed, so it cannot be shown again.

    \b
    hearabouts token
    hearabouts token --link
    hearabouts token --device pixel --grant label
    hearabouts token --device keys --heard-as tile:020000000009
    hearabouts token --device hall-pi --grant monitor --floor 2 --at 3.5,8
    """
    from hearabouts.node.access import Tokens
    from hearabouts.node.storage.database import Database

    place: dict[str, Any] = (at or {}) | {name: value for name, value in names.items() if value is not None}
    device = heard_as if device is None else device
    making = bool(device is not None or grants or place)
    if making + link + listing + (revoke is not None) + (remove_device is not None) > 1:
        raise click.UsageError("make, link, list, revoke or remove: one at a time")
    if place:
        from hearabouts.node.storage.records import place_of

        place = place_of(place)
    with Database(folder) as database:
        tokens = Tokens(database)
        if link:
            _print_link(database)
        elif listing:
            callers = tokens.listed()
            rows = [("id", "device", "grants", "made", "heard as"), *map(_row, callers)]
            columns = 5 if any(caller.heard_as for caller in callers) else 4
            click.echo(format_table([row[:columns] for row in rows]))
        elif revoke is not None:
            tokens.revoke(revoke)
            click.echo("Revoked.", err=True)
        elif remove_device is not None:
            tokens.remove_device(remove_device)
            click.echo("Removed.", err=True)
        else:
            secret, caller = tokens.issue(device, grants, place or None, heard_as=heard_as)
            click.echo(secret)
            click.echo(f"Token id {caller.id} ({', '.join(caller.grants)}), for {folder}.", err=True)


def _print_link(database: "Database") -> None:
    from hearabouts.node.settings import Settings
    from hearabouts.node.sign_in import URL_FILE, new_link, page_url, show_link

    if (running := database.folder / URL_FILE).exists():
        url = running.read_text()
    else:
        settings = Settings.load(database.folder)
        url = page_url(settings.host, settings.port, secure=settings.tls_cert is not None)
        click.echo("The node is not running; start it with `hearabouts serve`.", err=True)
    click.echo(link := new_link(database, url))
    show_link(link, database.folder, sys.stderr)


def _row(caller: "Caller") -> tuple[str, ...]:
    made = f"{datetime.fromtimestamp(caller.created, UTC):%Y-%m-%d}"
    return caller.id, caller.device or "-", ",".join(caller.grants), made, caller.heard_as or "-"
