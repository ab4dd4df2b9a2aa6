"""``hearabouts serve``."""

import gc
from pathlib import Path
from typing import Any

import click

from hearabouts.cli.options import data_option

__all__ = ["serve"]


@click.command()
@data_option
@click.option(
    "--host", help="The address to listen on; 0.0.0.0 lets other machines in.  [default: 127.0.0.1]"
)
@click.option("--port", type=int, help="0 picks a free one.  [default: 8765]")
@click.option(
    "--mesh-listen",
    metavar="HOST:PORT",
    help="Where the nodes of its site reach this one, once it has joined.  [default: 0.0.0.0, any port]",
)
@click.option("--tls-cert", metavar="FILE", help="A PEM certificate, to serve HTTPS.")
@click.option("--tls-key", metavar="FILE", help="The certificate's private key.")
@click.option("--history-days", type=float, help="Keep devices' positions for so long.  [default: 0]")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), help="[default: info]")
def serve(folder: Path, **flags: Any) -> None:
    """Run a node: store scans, learn from them and locate, over HTTP.

    Flags override HEARABOUTS_* variables, which override hearabouts.toml in the node's folder.

    \b
    hearabouts import survey.csv
    hearabouts token
    hearabouts serve
    """
    gc.disable()  # imports make next to no garbage, and looking for it takes a tenth of their time
    from hearabouts.node.server import serve as run
    from hearabouts.node.settings import Settings

    gc.freeze()
    gc.enable()
    run(folder, Settings.load(folder, **flags))
