"""Options that several commands share. Each is None when absent, so that settings can fill in."""

from collections.abc import Callable
from pathlib import Path

import click

from idsd.outputs.addresses import OFF, parse_listen_address, parse_syslog_address


def _checked_by(
    parse: Callable[[str], object],
) -> Callable[[click.Context, click.Parameter, str | None], str | None]:
    def check(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
        if value is not None and value != OFF:
            try:
                parse(value)
            except ValueError as error:
                raise click.BadParameter(str(error)) from error
        return value

    return check


config_option = click.option(
    "--config", type=click.Path(path_type=Path), metavar="FILE", help="Read settings from FILE."
)
model_option = click.option(
    "--model", metavar="default|kdd99|DIR", help="The model that judges the traffic."
)
state_option = click.option(
    "--state", metavar="DIR", help="The folder that keeps incidents and marks."
)
format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="What standard output carries; json is one object a line.",
)
syslog_option = click.option(
    "--syslog",
    metavar="URL|off",
    callback=_checked_by(parse_syslog_address),
    help="Send alerts to udp://HOST:PORT, tcp://HOST:PORT or unix://PATH.",
)
metrics_option = click.option(
    "--metrics",
    metavar="HOST:PORT|off",
    callback=_checked_by(parse_listen_address),
    help="Serve Prometheus metrics at this address.",
)
eve_option = click.option(
    "--eve", "eve_file", metavar="FILE|off", help="Append alerts to FILE as EVE JSON."
)
interface_option = click.option(
    "-i",
    "--interface",
    "interfaces",
    multiple=True,
    metavar="IFACE",
    help="An interface to watch. Repeat it for several.",
)
