import json
from pathlib import Path
from typing import Any

import click

from idsd.cli import options
from idsd.common.errors import IdsdError
from idsd.common.text import printable
from idsd.config import find_settings
from idsd.service.monitoring.checks import run_checks

COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command(name="check")
@click.argument("normal_traffic", nargs=-1, metavar="[PATH]...")
@options.interface_option
@options.follow_option
@options.collect_option
@click.option(
    "--seconds",
    type=click.IntRange(1, 600),
    default=5,
    show_default=True,
    help="How long to listen on what -i and --collect name.",
)
@options.config_option
@options.model_option
@options.indicators_option
@options.state_option
@options.workers_option
@options.output_options
@options.bus_option
@options.sensor_option
@options.format_option
def command(config: Path | None, seconds: int, output_format: str, **overrides: Any) -> None:
    """Check the set-up, and prove that detection works.

    Looks at the settings, model, permissions and outputs that `run` would use, and judges generated
    attacks that never touch the wire. With -i it also listens, and says which hosts it hears and
    whether it sees both directions. Given captures or logs of normal traffic, it says how many
    incidents --model would add. The exit status is 1 if there is a problem.
    """
    problems = []
    for finding in run_checks(find_settings(config), seconds, **overrides):
        if output_format == "json":
            click.echo(json.dumps(finding._asdict()))
        else:
            level = click.style(f"{finding.level:<8}", fg=COLOURS[finding.level])
            click.echo(f"{level} {finding.check:<11} {printable(finding.detail)}")
        if finding.level == "problem":
            problems.append(finding.detail)
    if problems:
        more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
        raise IdsdError(printable(problems[0]) + more)
