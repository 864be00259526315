"""The command line. Each command is the `command` of the module with its name."""

import atexit
import errno
import gc
import importlib
import os
import sys

import click

from idsd import __version__
from idsd.common.errors import IdsdError

COMMANDS = (
    *("run", "replay", "detect", "features", "alerts", "connections", "hosts", "hunt"),
    *("report", "web", "learn", "check", "train", "predict", "evaluate", "compare"),
)
# These only print, so a reader that closes the pipe early, such as `head`, is no error.
PRINT_ONLY_COMMANDS = ("features", "alerts", "connections", "hosts", "hunt", "predict")
# These close all that they open, so they may skip the clean-up that Python does at exit.
QUICK_EXIT_COMMANDS = ("replay", "features", "predict")


class LazyGroup(click.Group):
    """Imports only the command that runs, since start-up time counts."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        gc.disable()  # importing makes many objects, and next to no garbage
        command: click.Command = importlib.import_module(f"idsd.cli.{cmd_name}").command
        gc.freeze()  # or the next collection would scan all that was imported
        gc.enable()
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except IdsdError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("out of memory; give a smaller input") from error
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.ENOSPC):
                raise
            # Python would otherwise try the buffered output again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if error.errno == errno.ENOSPC:
                raise click.ClickException("the disk is full; free some space") from error
            ctx.exit(0 if ctx.invoked_subcommand in PRINT_ONLY_COMMANDS else 1)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="idsd")
def cli() -> None:
    """Detect network attacks in live traffic, captures, and the logs of Zeek or Suricata."""


def main() -> None:
    # Batches are small, so BLAS's spinning threads would cost CPU time and gain nothing.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(_exit_quickly)  # first, so that it runs after all other handlers
    has_succeeded = False
    try:
        cli(prog_name="idsd")
    except SystemExit as end:
        has_succeeded = not end.code
        raise
    finally:
        if not (has_succeeded and set(sys.argv[1:2]) & set(QUICK_EXIT_COMMANDS)):
            atexit.unregister(_exit_quickly)


def _exit_quickly() -> None:
    """Taking 600 modules apart would add a twentieth to the time of a short run."""
    sys.stdout.flush()
    os._exit(0)
