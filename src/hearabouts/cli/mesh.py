"""``hearabouts mesh``."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hearabouts.cli.console import format_table
from hearabouts.cli.options import data_option

if TYPE_CHECKING:
    from hearabouts.locator.shards import Zone
    from hearabouts.node.mesh.directory import Member

__all__ = ["mesh"]

_name_option = click.option("--name", help="This node's name.  [default: the host's and the folder's]")


@click.group()
def mesh() -> None:
    """Link nodes into one site, with no central server.

    \b
    hearabouts mesh invite        # on a running member, or on the first node
    hearabouts mesh join CODE     # on the newcomer
    """
    from hearabouts.node.mesh import need_extra

    need_extra()


@mesh.command()
@data_option
@click.option(
    "--minutes",
    type=click.FloatRange(0, 10_080, min_open=True),
    default=60,
    show_default=True,
    help="How long the code is valid.",
)
@click.option("--port", type=click.IntRange(1, 65535), help="Where the newcomer calls.  [default: any]")
@_name_option
def invite(folder: Path, minutes: float, port: int | None, name: str | None) -> None:
    """Print a code that admits one node. The first code founds a site."""
    from hearabouts.node.mesh import admin
    from hearabouts.node.settings import Settings

    if not minutes > 0:
        raise click.BadParameter("it must be a number", param_hint="--minutes")
    listen = Settings.load(folder).mesh_listen
    click.echo(admin.invite(folder, listen, lifetime_s=minutes * 60, name=name, port=port))
    click.echo(f"Within {minutes:g} minutes, run `hearabouts mesh join CODE` on the new node.", err=True)
    _if_stopped(folder, "the code works only while it is")


@mesh.command()
@click.argument("code")
@data_option
@_name_option
def join(code: str, folder: Path, name: str | None) -> None:
    """Join the site of the running node that printed CODE."""
    from hearabouts.node.mesh import admin
    from hearabouts.node.mesh.code import Code

    members = admin.join(folder, Code.parse(code), name=name)
    click.echo(f"Joined. The site has {len(members)} nodes.", err=True)
    _if_stopped(folder, "it links to the others when it starts")


@mesh.command("list")
@data_option
def list_(folder: Path) -> None:
    """Show the site's nodes, as this one sees them."""
    from hearabouts.node.mesh import admin
    from hearabouts.node.mesh.folder import is_running, read_member_id

    own, running = read_member_id(folder), is_running(folder)
    rows = [_row(member, own, running) for member in admin.members(folder)]
    click.echo(format_table([("name", "id", "state", "last seen", "addresses"), *rows]))
    _if_stopped(folder, "this is what it last knew")


@mesh.command()
@click.argument("node")
@data_option
@click.option("--force", is_flag=True, help="Go ahead although this node is stopped and may be behind.")
def remove(node: str, folder: Path, force: bool) -> None:
    """Shut NODE, a name or an id, out of the site for good."""
    from hearabouts.node.mesh import admin
    from hearabouts.node.sharing.admin import topology_of
    from hearabouts.scans import floor_path

    before, member = topology_of(folder), admin.remove(folder, node, force=force)
    click.echo(f"Removed {member.name} ({member.id[:8]}).", err=True)
    if held := [each for each in before.holdings if each.node == member.id]:
        click.echo(f"Its scans of {', '.join(floor_path(h.key) for h in held)} have left the site.", err=True)
    for name in sorted({before.names[copier] for each in held for copier in before.answerers(each)[1:]}):
        click.echo(f"{name} has copies in its folder's mesh/copies/, for `hearabouts import`.", err=True)
    _if_stopped(folder, "the others hear of the removal only when it starts")


@mesh.command()
@data_option
def leave(folder: Path) -> None:
    """Leave the site and erase this node's key. Its scans stay."""
    from hearabouts.node.mesh import admin
    from hearabouts.node.mesh.folder import MESH_FOLDER
    from hearabouts.node.sharing.admin import count_waiting, keep_waiting

    if (folder / MESH_FOLDER).exists() or not count_waiting(folder):
        untold = admin.leave(folder)
        click.echo("Left the site.", err=True)
        if untold:
            click.echo(f"No other node was told. On one, run: hearabouts mesh remove {untold[:8]}", err=True)
    kept, refusals = keep_waiting(folder)
    if kept:
        click.echo(f"Labelled scans that were waiting for other nodes are stored here: {kept:,}.", err=True)
    if refusals:
        raise click.ClickException(
            f"some waiting scans cannot be stored ({len(refusals):,}): {refusals[0]}. They stay in the "
            "outbox, and `hearabouts mesh leave` tries them again"
        )


@mesh.command()
@data_option
def floors(folder: Path) -> None:
    """Show which node holds each floor, and which keep copies of it."""
    from hearabouts.node.sharing.admin import count_waiting, topology_of
    from hearabouts.scans import floor_path

    topology, rows = topology_of(folder), []
    for holding in topology.holdings:
        node, *copies = (topology.names[each] for each in topology.answerers(holding))
        zone = _bounds(topology.assignments.get(holding.key, {}).get(holding.node))
        path = floor_path(holding.key) or '""'
        rows.append((path, node, f"{holding.scans:,}", zone, ",".join(copies) or "-"))
    click.echo(format_table([("floor", "node", "scans", "zone", "copies"), *rows]))
    if waiting := count_waiting(folder):
        click.echo(f"Labelled scans that wait here for other nodes: {waiting:,}.", err=True)
    _if_stopped(folder, "this is what it last knew")


@mesh.command()
@click.argument("floor")
@click.argument("nodes", nargs=-1, required=True)
@data_option
def assign(floor: str, nodes: tuple[str, ...], folder: Path) -> None:
    """Move FLOOR, with its plan and scans, to one node, or split it among several.

    \b
    hearabouts mesh assign main/2 pi-2
    hearabouts mesh assign hall/0 pi-east pi-west    # on the node that holds it
    """
    from hearabouts.node.sharing import admin

    shares, absent = admin.assign(folder, floor, list(nodes))
    for node, zone in shares:
        click.echo(f"{node} is to hold {f'the zone {_bounds(zone)}' if zone else 'all of it'}.", err=True)
    if absent:
        click.echo(f"The move waits for the nodes that are down: {', '.join(absent)}.", err=True)
    _if_stopped(folder, "the others hear of this only when it starts")


@mesh.command()
@click.argument("nodes", nargs=-1)
@click.option("--none", is_flag=True, help="Keep no copies.")
@data_option
def copy(nodes: tuple[str, ...], none: bool, folder: Path) -> None:
    """Have this node keep copies of just these NODES' floors, and answer for them when they are down."""
    from hearabouts.node.sharing import admin

    if bool(nodes) == none:
        raise click.UsageError("name some nodes, or give --none")
    admin.keep_copies(folder, list(nodes))
    click.echo(f"This node will stand in for {', '.join(nodes) or 'no other'}.", err=True)
    _if_stopped(folder, "it follows this when it starts")


def _bounds(zone: "Zone | None") -> str:
    if zone is None:
        return "all"
    sides = ("x ≥", zone.left), ("x ≤", zone.right), ("y ≥", zone.bottom), ("y ≤", zone.top)
    return ", ".join(f"{side} {metres:.1f}" for side, metres in sides if metres is not None)


def _if_stopped(folder: Path, consequence: str) -> None:
    from hearabouts.node.mesh.folder import is_running

    if not is_running(folder):
        click.echo(f"This node is not running, and {consequence}. Run `hearabouts serve`.", err=True)


def _row(member: "Member", own: str | None, running: bool) -> tuple[str, ...]:
    state = "this node" if member.id == own else "up" if member.alive else "down" if running else "unknown"
    seen = "never"
    if member.last_seen is not None:
        seen = f"{datetime.fromtimestamp(member.last_seen, UTC):%Y-%m-%dT%H:%M:%SZ}"
    return member.name, member.id[:8], state, seen, ",".join(map(str, member.addresses)) or "-"
