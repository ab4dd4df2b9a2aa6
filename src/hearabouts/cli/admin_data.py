"""``hearabouts import``, ``export``, ``backup`` and ``restore``. A node may be running, or not."""

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hearabouts.cli.console import check_output
from hearabouts.cli.options import data_option
from hearabouts.cli.reading import reading_options
from hearabouts.cli.settings import read_plans
from hearabouts.errors import HearaboutsError

if TYPE_CHECKING:
    from hearabouts.node.storage.database import Database

__all__ = ["backup", "export", "import_", "restore"]

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("import")
@click.argument("files", nargs=-1)
@data_option
@click.option(
    "--floor",
    "floors",
    multiple=True,
    metavar="NAME",
    help="Only FLOOR, BUILDING/FLOOR or BUILDING/. Repeatable.",
)
@click.option("--plan", "plans", multiple=True, metavar="[FLOOR=]FILE", help="A floor's plan. Repeatable.")
@reading_options
def import_(
    files: tuple[str, ...],
    folder: Path,
    floors: tuple[str, ...],
    plans: tuple[str, ...],
    reading: dict[str, Any],
) -> None:
    """Add files of labelled scans, exports, models or plans to a node. All of it is stored, or none.

    \b
    hearabouts import survey.csv --plan 2=floor2.geojson
    hearabouts import venue-imdf.zip home.learn.1767225600123.jsons
    hearabouts import campus.zip --floor library/3
    hearabouts import campus.model --floor library/3
    """
    from hearabouts.formats.report import counted
    from hearabouts.node.settings import Settings
    from hearabouts.node.storage.database import Database
    from hearabouts.node.storage.site import Site
    from hearabouts.node.transfer.importing import Cargo

    if not (files or plans):
        raise click.UsageError("name a file of scans, an export or a --plan")
    cargo = Cargo(Settings.load(folder))
    for file in files:
        cargo.read(file, reading, floors)
    for note in cargo.report.notes:
        click.echo(note, err=True)
    if floors:
        cargo.keep(floors)
    with Database(folder) as database:
        site = Site(database, cargo.settings)
        cargo.add_plans(site, read_plans(plans) or [])
        done = cargo.store(site)
    click.echo(
        f"Stored {counted(done.stored, 'scan')} and {counted(done.plans, 'plan')} in {folder}.", err=True
    )
    for count, what in (
        (done.duplicates, "were there already"),
        (done.renamed, "got a new id, because a different scan had theirs"),
        (done.unlabelled, "were left out, having no position or room"),
    ):
        if count:
            click.echo(f"{count:,} {what}.", err=True)


@click.command()
@click.argument("output", type=_FILE)
@data_option
def export(output: Path, folder: Path) -> None:
    """Write a node's floors, plans and labelled scans to a zip file that `import` reads.

    A name that ends in .jsonl or .csv gets the scans alone, for `fit`, `evaluate` and other programs. One
    that ends in .geojson gets the plans alone.

    \b
    hearabouts export site.zip
    """
    from hearabouts.files import replacing
    from hearabouts.formats import write_wide
    from hearabouts.node.storage.records import decode
    from hearabouts.node.transfer.exporting import write_archive, write_lines

    with _existing(folder, output) as database, replacing(output) as stream:
        if output.suffix.lower() == ".csv":
            with database.reading() as reader:
                scans = decode(reader.execute("SELECT id, body FROM scans ORDER BY seq"))
            text = io.TextIOWrapper(stream, "utf-8", newline="")
            write_wide(scans, text)
            text.detach()
        elif output.suffix.lower() == ".geojson":
            stream.write(json.dumps(_plans(database)).encode() + b"\n")
        else:
            (write_lines if output.suffix.lower() == ".jsonl" else write_archive)(database, stream)
    click.echo(f"Wrote {output}.", err=True)


@click.command()
@click.argument("output", type=_FILE)
@data_option
def backup(output: Path, folder: Path) -> None:
    """Copy a node's whole database: scans, plans, tokens, surveys and any history.

    \b
    hearabouts backup node-backup.db
    """
    from hearabouts.node.transfer.backups import back_up

    with _existing(folder, output) as database:
        back_up(database, output)
    click.echo(f"Wrote {output}.", err=True)


@click.command()
@click.argument("source", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_option
@click.option("--keep-tokens", is_flag=True, help="Keep today's tokens, so that revoked ones stay revoked.")
@click.option("--yes", is_flag=True, help="Do not ask before replacing a database.")
def restore(source: Path, folder: Path, keep_tokens: bool, yes: bool) -> None:
    """Replace all that a node holds with a backup.

    \b
    hearabouts restore node-backup.db
    """
    from hearabouts.node.storage.database import DATABASE_FILE
    from hearabouts.node.transfer import backups

    if (folder / DATABASE_FILE).exists() and not yes:
        click.confirm(f"Replace all that {folder} holds? (--yes skips this)", abort=True, err=True)
    scans, kept = backups.restore(folder, source, keep_tokens=keep_tokens)
    click.echo(f"Restored {scans:,} scans{'' if kept else ', and the tokens of that time'}.", err=True)


def _plans(database: "Database") -> object:
    from hearabouts.formats.geojson import plans_geojson
    from hearabouts.node.learning.maps import plans
    from hearabouts.node.settings import Settings
    from hearabouts.node.storage.site import Site

    return plans_geojson(plans(Site(database, Settings())))


def _existing(folder: Path, output: Path) -> "Database":
    """A mistyped folder must not give an empty backup."""
    from hearabouts.node.storage.database import DATABASE_FILE, Database

    if not (folder / DATABASE_FILE).exists():
        raise HearaboutsError(f"{folder} holds no node; name its folder with --data")
    check_output(output, [str(file) for file in folder.glob(f"{DATABASE_FILE}*")])
    return Database(folder)
