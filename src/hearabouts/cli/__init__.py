"""The ``hearabouts`` command. Each command imports what it needs when it runs, so ``--help`` is instant."""

import errno

import click

from hearabouts.cli.admin_data import backup, export, import_, restore
from hearabouts.cli.admin_tokens import token
from hearabouts.cli.agent import agent
from hearabouts.cli.demo import demo
from hearabouts.cli.drift import drift
from hearabouts.cli.evaluate import evaluate
from hearabouts.cli.fit import fit
from hearabouts.cli.geojson import geojson
from hearabouts.cli.locate import locate
from hearabouts.cli.mesh import mesh
from hearabouts.cli.plan import plan
from hearabouts.cli.rooms import learn, rooms, where
from hearabouts.cli.scan import scan
from hearabouts.cli.serve import serve
from hearabouts.cli.survey import survey
from hearabouts.errors import HearaboutsError

__all__ = ["main"]


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        """Faults of the input or the system become a plain message. A bug keeps its traceback."""
        try:
            return super().invoke(ctx)
        except HearaboutsError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(f"out of memory: {error}") from error
        except OSError as error:
            if error.errno == errno.EPIPE:  # `| head`, which click ends quietly
                raise
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hearabouts")
def main() -> None:
    """Indoor positioning from Wi-Fi and Bluetooth signal strength.

    \b
    hearabouts fit survey.csv -o site.model
    hearabouts locate site.model scans.csv
    """


for _command in (
    *(agent, backup, demo, drift, evaluate, export, fit, geojson, import_, learn),
    *(locate, mesh, plan, restore, rooms, scan, serve, survey, token, where),
):
    main.add_command(_command)
