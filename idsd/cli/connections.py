"""`idsd connections`: searches the history, also while the daemon runs."""

import gc
import sys
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network, IPv6Network, ip_network
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import click

from idsd.cli import options, store_options
from idsd.cli.hosts import all_names
from idsd.common.addresses import pack_address
from idsd.common.errors import IdsdError
from idsd.config import find_settings, load_settings, override
from idsd.history.listed import narrowed
from idsd.history.queries import Connection, Search, open_history
from idsd.indicators.entries import entries_of, is_domain
from idsd.indicators.lists import Indicators
from idsd.outputs import connection_text
from idsd.service.indicators import load_indicators
from idsd.service.logs import log_to_stderr


def network(text: str) -> IPv4Network | IPv6Network:
    entries = entries_of(text)
    if len(entries) != 1 or is_domain(entries[0]):
        raise ValueError(
            f"{text!r} is not an address or a network" + "; use --name" * bool(entries)
        )
    return ip_network(entries[0])


def domain(text: str) -> str:
    entries = entries_of(text)
    if entries and not is_domain(entries[0]):
        raise ValueError(f"{text!r} is an address; use --address")
    if not (entries or (text.strip(". ") and text.isprintable())):
        raise ValueError(f"{text!r} is not a name")
    return entries[0] if entries else text.strip(". ").lower()


@click.command(name="connections")
@click.option("--address", type=network, metavar="IP|NET", help="At either end.")
@click.option(
    "--name", type=domain, metavar="DOMAIN", help="The peer's name, or a domain above it."
)
@click.option("--port", type=click.IntRange(0, 65_535), metavar="N", help="The responder's port.")
@store_options.since_option
@store_options.until_option
@click.option("--kind", type=click.Choice(["connection", "lookup"]), help="Only rows of this kind.")
@click.option(
    "--indicators",
    multiple=True,
    metavar="FILE",
    help="Only rows with an address or name on this list. Repeat it for several.",
)
@click.option(
    "--by",
    type=click.Choice(["host", "peer", "client"]),
    help="Sum the rows for each home host, each peer of theirs, or each originator.",
)
@click.option(
    "--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the latest N, or the busiest."
)
@options.table_format_option
@store_options.states_option
@options.config_option
def command(
    indicators: tuple[str, ...],
    by: Literal["host", "peer", "client"] | None,
    limit: int | None,
    output_format: str,
    states: tuple[str, ...],
    config: Path | None,
    **filters: Any,
) -> None:
    """Search past connections and lookups.

    Rows that fit all the options are printed oldest first. Addresses and names may be defanged.
    """
    log_to_stderr()
    gc.freeze()
    folders, search = store_options.state_folders(states, config), Search(**filters)
    names = all_names(folders, config)
    lists = None
    if indicators:
        settings = override(load_settings(find_settings(config)), indicators=indicators)
        lists = load_indicators(settings)
    with open_history(folders) as history:
        if history.span() is None:
            raise IdsdError(
                f"there is no history in {' or '.join(map(str, folders))}; `run`, `detect` and "
                "`replay --state` keep one, unless the setting history.enabled is false"
            )
        if lists is not None:
            search = narrowed(history, search, lists.matcher)
        if by:
            sums = history.sums(search, by, limit)
            is_empty, lines = not sums, connection_text.sum_table(sums, by, names)
            fields = (connection_text.sum_fields(each, by, names) for each in sums)
        else:
            found = history.connections(search, limit)
            first = next(found, None)
            is_empty, rows = first is None, chain(filter(None, [first]), found)
            lines = _lines(rows, names, lists)
            fields = (
                connection_text.connection_fields(row, names)
                | ({} if lists is None else {"listed": _listed(row, lists)})
                for row in rows
            )
        if is_empty:
            click.echo("no connection matches", err=True)
        elif output_format == "json":
            connection_text.write_json(fields, sys.stdout)
        elif output_format == "csv":
            connection_text.write_csv(fields, sys.stdout)
        elif by:
            click.echo("\n".join(lines))
        else:
            sys.stdout.writelines(f"{line}\n" for line in lines)


def _lines(
    rows: Iterable[Connection], names: connection_text.Names, lists: Indicators | None
) -> Iterator[str]:
    yield connection_text.HEADING
    for row in rows:
        yield connection_text.connection_line(row, names, _listed(row, lists) if lists else ())


def _listed(row: Connection, lists: Indicators) -> list[str]:
    ends = filter(None, (row.src_ip, row.dest_ip))
    by_address = (each for end in ends for each in lists.on_address(pack_address(end)))
    return [*map(str, (*lists.on_name((row.dest_name or "").encode()), *by_address))]
