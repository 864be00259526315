"""`idsd hunt`"""

from pathlib import Path

import click

from idsd.cli import options, store_options
from idsd.cli.hosts import NO_HOSTS, echo, host_names, rules
from idsd.outputs.host_json import json_line
from idsd.outputs.host_text import lead_list
from idsd.store.host_names import shown_names
from idsd.store.hosts import read_hosts
from idsd.store.leads import review_leads


@click.command(name="hunt")
@click.option(
    "--limit",
    type=click.IntRange(1, 100_000),
    default=20,
    show_default=True,
    metavar="N",
    help="Only the first N.",
)
@click.option("--all", "with_silenced", is_flag=True, help="Also those that a mark or rule covers.")
@options.format_option
@store_options.states_option
@options.config_option
def command(
    limit: int,
    with_silenced: bool,
    output_format: str,
    states: tuple[str, ...],
    config: Path | None,
) -> None:
    """List leads: suspect traffic that raised no alert.

    They are regular calls and large uploads to peers that hardly any other host uses. This is how
    an infection that is older than the sensor is found. `idsd alerts mark` takes a lead's ID.
    """
    with store_options.open_states(states, config) as stores:
        leads = review_leads(stores, rules(config), limit, with_silenced=with_silenced)
        hosts = read_hosts(stores.folders)
    names = shown_names(hosts, host_names(config))
    if output_format == "json":
        echo(json_line(lead, {"src_name": names.get(lead.src_ip)}) for lead in leads)
    else:
        echo(lead_list(leads, names))
    if not leads:
        click.echo("nothing stands out" if hosts else NO_HOSTS, err=True)
