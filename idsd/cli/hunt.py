"""`idsd hunt`"""

from pathlib import Path

import click

from idsd.cli import options, store_options
from idsd.cli.hosts import NO_HOSTS, echo, host_names
from idsd.outputs.host_json import json_line
from idsd.outputs.host_text import lead_list
from idsd.store.hosts import read_hosts, read_leads


@click.command(name="hunt")
@click.option(
    "--limit",
    type=click.IntRange(1, 100_000),
    default=20,
    show_default=True,
    metavar="N",
    help="Only the first N.",
)
@options.format_option
@store_options.states_option
@options.config_option
def command(limit: int, output_format: str, states: tuple[str, ...], config: Path | None) -> None:
    """Rank the channels that deserve a look but no alert.

    They are regular calls and large uploads to peers that hardly any other host uses. This is how
    an infection that is older than the sensor is found.
    """
    with store_options.open_states(states, config) as stores:
        leads = read_leads(stores.folders, limit)
        has_hosts = bool(leads or read_hosts(stores.folders))
    echo(map(json_line, leads) if output_format == "json" else lead_list(leads, host_names(config)))
    if not leads:
        click.echo("no channel stands out" if has_hosts else NO_HOSTS, err=True)
