"""`idsd hosts`: what the profiles know of the home hosts, also while the daemon runs."""

import contextlib
import dataclasses
import gc
from collections.abc import Iterable, Sequence
from ipaddress import ip_address, ip_network
from pathlib import Path

import click
from msgspec.structs import asdict, replace

from idsd.cli import options, store_options
from idsd.common.errors import IdsdError
from idsd.config import find_settings, load_settings
from idsd.features.profiles.inventory import HostSummary
from idsd.indicators.entries import entries_of, is_domain
from idsd.outputs import host_text
from idsd.outputs.eve import event_text
from idsd.outputs.host_json import json_line
from idsd.store.host_names import as_shown, shown_names
from idsd.store.hosts import read_host, read_hosts
from idsd.store.leads import review_leads
from idsd.store.reader import Query
from idsd.store.risk import ranked
from idsd.store.stores import Stores
from idsd.triage.settings import Rule

LISTED_INCIDENTS, RATED_LEADS = 20, 200
NO_HOSTS = (
    "no home host has a profile yet; if yours have public addresses, "
    "list their networks in triage.home_networks"
)


def host_or_peer(text: str) -> str:
    entries = entries_of(text.partition("%")[0])
    if len(entries) != 1 or "/" in entries[0]:
        raise ValueError(f"{text!r} is not an IP address or a domain")
    return entries[0]


def host_names(config: Path | None) -> dict[str, str]:
    names = load_settings(find_settings(config)).triage.host_names
    return {str(ip_address(key)): name for key, name in names.items()}


def rules(config: Path | None) -> Sequence[Rule]:
    return load_settings(find_settings(config)).triage.suppress


def all_names(folders: Sequence[Path], config: Path | None) -> dict[str, str]:
    """The operator's names, and those that the hosts give themselves if they can be read."""
    given = host_names(config)
    with contextlib.suppress(IdsdError):
        return shown_names(read_hosts(folders), given)
    return given


def _ranked_hosts(stores: Stores, config: Path | None) -> list[HostSummary]:
    leads = review_leads(stores, rules(config), RATED_LEADS)
    return ranked(stores, read_hosts(stores.folders), leads)


def echo(lines: Iterable[str]) -> None:
    click.echo("".join(f"{line}\n" for line in lines), nl=False)


@click.group(name="hosts")
def command() -> None:
    """Show what is known of the home hosts."""


@command.command(name="list")
@options.format_option
@store_options.states_option
@options.config_option
def list_hosts(output_format: str, states: tuple[str, ...], config: Path | None) -> None:
    """List the home hosts, the highest risk first."""
    gc.disable()  # it would scan every host again and again, and find nothing
    with store_options.open_states(states, config) as stores:
        hosts = as_shown(_ranked_hosts(stores, config), host_names(config))
    if output_format == "json":
        echo(map(json_line, hosts))
    else:
        echo(host_text.host_list(hosts))
    if not hosts:
        click.echo(NO_HOSTS, err=True)


@command.command()
@click.argument("wanted", metavar="ADDRESS|DOMAIN", type=host_or_peer)
@options.format_option
@store_options.states_option
@options.config_option
def show(wanted: str, output_format: str, states: tuple[str, ...], config: Path | None) -> None:
    """Show a home host's services, peers, clients and incidents, or who used an outside peer."""
    from idsd.outputs import connection_text, peer_text  # DuckDB is slow to import
    from idsd.store.peers import read_clients, read_peer

    is_name = is_domain(wanted)
    with store_options.open_states(states, config) as stores:
        hosts = _ranked_hosts(stores, config)
        names = shown_names(hosts, host_names(config))
        details = None if is_name else read_host(stores.folders, wanted)
        query = Query(text=wanted) if is_name else Query(network=ip_network(wanted))
        incidents = stores.find(dataclasses.replace(query, limit=LISTED_INCIDENTS))
    if details is None:
        if (peer := read_peer(stores.folders, wanted)) is None:
            raise IdsdError(
                f"{wanted} has no profile, and is not in the history; "
                "`idsd hosts list` shows the hosts that have one"
            )
        if output_format == "json":
            echo([event_text(peer_text.peer_fields(peer, incidents, names))])
        else:
            echo(peer_text.peer_page(peer, incidents, names))
        return
    own = details.summary
    rated = (it for it in hosts if (it.address, it.first_seen) == (own.address, own.first_seen))
    details = replace(details, summary=next(rated, own))
    clients = read_clients(stores.folders, wanted)
    if output_format == "json":
        fields = asdict(details)
        summary, listed = fields.pop("summary"), [each.id for each in incidents]
        fields["clients"] = [connection_text.sum_fields(it, "client", names) for it in clients]
        echo([json_line(summary, {"name": names.get(own.address), **fields, "incidents": listed})])
    else:
        echo(host_text.host_page(details, incidents, names))
        echo(peer_text.client_section(clients, wanted, names))
