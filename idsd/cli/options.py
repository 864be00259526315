"""Options that several commands share. Each is None when absent, so that settings can fill in."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from idsd.fleet.settings import parse_servers
from idsd.flows.limits import MAX_WORKERS
from idsd.netflow.settings import parse_collect_url
from idsd.outputs.addresses import OFF
from idsd.outputs.output import Output
from idsd.outputs.settings import OUTPUTS

Command = TypeVar("Command", bound=Callable[..., Any])

OUTPUT_KEYS = tuple(output.destination_key() for output in OUTPUTS)


def output_options(command: Command) -> Command:
    """Adds the option of each output. The command gets them under `OUTPUT_KEYS`."""
    for output in reversed(OUTPUTS):
        command = _output_option(output)(command)
    return command


def _output_option(output: type[Output]) -> Callable[[Command], Command]:
    def validate(_context: click.Context, _option: click.Parameter, value: str | None) -> Any:
        if value is not None and value != OFF:
            try:
                output.validate(value)
            except ValueError as error:
                raise click.BadParameter(str(error)) from error
        return value

    return click.option(
        f"--{output.name}",
        output.destination_key(),
        metavar=f"{output.option.metavar}|off",
        callback=validate,
        help=output.option.help,
    )


def _format_option(*formats: str) -> Callable[[Command], Command]:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(formats),
        default="text",
        show_default=True,
        help="The format of standard output. json prints one object on each line.",
    )


def _check_urls(_context: click.Context, _option: click.Parameter, urls: Any) -> Any:
    try:
        for url in urls:
            parse_collect_url(url)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
    return urls


def _check_bus(_context: click.Context, _option: click.Parameter, urls: str | None) -> str | None:
    try:
        if urls is not None and urls != OFF:
            parse_servers(urls)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
    return urls


bus_option = click.option(
    "--bus",
    metavar="nats://HOST:PORT",
    callback=_check_bus,
    help="A fleet's NATS servers, with commas between them. Only `detect` then judges.",
)
sensor_option = click.option("--sensor", metavar="NAME", help="Names this sensor in alerts.")
follow_option = click.option(
    "--follow",
    multiple=True,
    metavar="PATH",
    help="A growing Zeek log or Suricata eve.json, or its folder. Repeat it for several.",
)
collect_option = click.option(
    "--collect",
    multiple=True,
    metavar="udp://HOST:PORT",
    callback=_check_urls,
    help="Receive NetFlow or IPFIX at this address. Repeat it for several.",
)
indicators_option = click.option(
    "--indicators",
    multiple=True,
    metavar="FILE",
    help="A list of bad addresses, networks and domains. Repeat it for several.",
)
exports_option = click.option(
    "--exports", is_flag=True, help="Read the NetFlow or IPFIX datagrams inside the captures."
)
config_option = click.option(
    "--config", type=click.Path(path_type=Path), metavar="FILE", help="Read settings from FILE."
)
model_option = click.option(
    "--model",
    multiple=True,
    metavar="default|kdd99|DIR",
    help="The model that judges the traffic. Repeat it for several, which all judge.",
)
state_option = click.option(
    "--state", metavar="DIR", help="The state folder: incidents, marks, history and profiles."
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(1, MAX_WORKERS),
    metavar="N",
    help="Threads that track connections. The default is 1 to 4, by the number of cores.",
)
format_option = _format_option("text", "json")
table_format_option = _format_option("text", "json", "csv")
interface_option = click.option(
    "-i",
    "--interface",
    "interfaces",
    multiple=True,
    metavar="IFACE",
    help="An interface to watch. Repeat it for several.",
)
