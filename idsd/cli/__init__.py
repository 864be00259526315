"""The command line. Each command is the `command` of the module with its name."""

import importlib
import os
from typing import Any

import click

from idsd import __version__
from idsd.errors import IdsdError

COMMANDS = (
    *("run", "replay", "features", "alerts", "learn", "check"),
    *("train", "predict", "evaluate", "compare"),
)


class LazyGroup(click.Group):
    """Imports only the command that runs, since start-up time counts."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"idsd.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except IdsdError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="idsd")
def cli() -> None:
    """Detect network attacks in live traffic, captures and Zeek logs."""


def main() -> None:
    # Batches are small, so BLAS's spinning threads would cost CPU time and gain nothing.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    cli(prog_name="idsd")
