"""`idsd alerts`: reads and judges stored incidents, also while the daemon runs."""

import gc
import sys
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network
from itertools import starmap
from pathlib import Path
from typing import Any

import click

from idsd.attacks.registry import KIND_BY_NAME
from idsd.cli import options, store_options
from idsd.cli.hosts import all_names
from idsd.cli.store_options import open_states
from idsd.common.errors import IdsdError
from idsd.common.text import printable
from idsd.common.times import expiry_time
from idsd.detect.verdicts import CLASSES
from idsd.outputs import incident_csv, incident_text
from idsd.outputs.mark_text import describe_change
from idsd.outputs.packet_text import dissect
from idsd.store import marking
from idsd.store.evidence import WHY_NO_PACKETS, from_pcap
from idsd.store.reader import Query
from idsd.store.related import related_incidents
from idsd.triage.alerts import SEVERITIES

SEVERITY_NAMES = {name: n for n, word in SEVERITIES.items() for name in (word, str(n))}


def network(text: str) -> IPv4Network | IPv6Network:
    return ip_network(text, strict=False)


@click.group(name="alerts")
def command() -> None:
    """Read and judge stored incidents."""


@command.command(name="list")
@store_options.since_option
@store_options.until_option
@click.option(
    "--class", "classes", type=click.Choice(CLASSES[1:]), multiple=True, help="May be repeated."
)
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(list(KIND_BY_NAME)),
    multiple=True,
    metavar="KIND",
    help=f"May be repeated: {', '.join(KIND_BY_NAME)}.",
)
@click.option(
    "--address", "network", type=network, metavar="IP|NET", help="Any of the sources or targets."
)
@click.option(
    "--severity",
    type=click.Choice(list(SEVERITY_NAMES), case_sensitive=False),
    default="low",
    metavar="LEVEL",
    help="This or worse: critical, high, medium or low, or 1 to 4.",
)
@click.option("--suppressed", is_flag=True, help="List those that a mark or a rule silenced.")
@click.option("--marked", is_flag=True, help="Only those that have a mark.")
@click.option("--unreviewed", is_flag=True, help="Only those that have no mark.")
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the latest N.")
@options.table_format_option
@store_options.states_option
@options.config_option
def list_incidents(
    severity: str, output_format: str, states: tuple[str, ...], config: Path | None, **filters: Any
) -> None:
    """List incidents, oldest first."""
    gc.disable()  # it would scan every incident again and again, and find nothing
    if filters["marked"] and filters["unreviewed"]:
        raise click.UsageError("--marked and --unreviewed exclude each other.")
    if filters["marked"] and not filters["suppressed"]:
        filters["suppressed"] = None
    with open_states(states, config) as stores:
        found = stores.find(Query(severity=SEVERITY_NAMES[severity], **filters))
        if output_format == "json":
            lines = starmap(incident_text.json_line, stores.with_details(found))
            sys.stdout.writelines(f"{line}\n" for line in lines)
        elif output_format == "csv":
            incident_csv.write(found, sys.stdout)
        elif found:
            _echo([incident_text.LIST_HEADING, *map(incident_text.list_line, found)])
    if not found:
        click.echo("no incident matches", err=True)


@command.command()
@click.argument("prefix", metavar="ID")
@click.option("--packets", is_flag=True, help="Dissect its first packets, with pyshark.")
@click.option(
    "--pcap", type=click.Path(path_type=Path), metavar="FILE", help="Save its packets as FILE."
)
@options.format_option
@store_options.states_option
@options.config_option
def show(
    prefix: str,
    packets: bool,
    pcap: Path | None,
    output_format: str,
    states: tuple[str, ...],
    config: Path | None,
) -> None:
    """Show an incident: what happened, to whom, and why it was flagged.

    The start of an ID is enough.
    """
    from idsd.outputs.connection_text import other_user_lines  # DuckDB is slow to import
    from idsd.store.peers import other_users

    with open_states(states, config) as stores:
        summary = stores.get(prefix)
        reader = stores.reader_of(summary)
        incident, history = reader.incident(summary.id), reader.history(summary.id)
        evidence, own_mark = reader.evidence(summary.id), stores.marks().get(summary.id)
        related = related_incidents(stores, summary)
    if (packets or pcap) and not evidence:
        raise IdsdError(
            f"incident {summary.id} has no packets: {WHY_NO_PACKETS}; "
            "show it without --packets and --pcap"
        )
    if pcap:
        store_options.save_privately(pcap, evidence, ".pcap")
    dissected = dissect(evidence) if packets else []
    names = all_names(stores.folders, config)
    users = [*other_user_lines(other_users(stores.folders, incident), names)]
    if output_format == "json":
        extra = incident_text.details_as_metadata(incident, history, own_mark)
        _echo(
            [
                incident_text.json_line(
                    summary,
                    incident,
                    **extra,
                    related=[it.incident.id for it in related],
                    other_users=users,
                    dissection=dissected,
                )
            ]
        )
    else:
        kept = len(list(from_pcap(evidence)))
        _echo(
            incident_text.detail_lines(summary, incident, history, own_mark, kept, users, related)
        )
        _echo([""] * packets + dissected)


@command.command()
@click.argument("prefixes", metavar="ID...", nargs=-1, required=True)
@click.argument("verdict", type=click.Choice(["false", "true", "clear"], case_sensitive=False))
@click.option(
    "--note", type=marking.note_text, metavar="TEXT", help="Why, for whoever reads it later."
)
@click.option(
    "--expires",
    type=expiry_time,
    metavar="TIME",
    help="When the mark ends: after a length of time (12h, 30d), at an ISO 8601 time, or now, "
    "which reviews the incident and silences nothing.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be silent, and save nothing.")
@store_options.states_option
@options.config_option
def mark(
    prefixes: tuple[str, ...],
    verdict: marking.Decision,
    note: str | None,
    expires: float | None,
    dry_run: bool,
    states: tuple[str, ...],
    config: Path | None,
) -> None:
    """Say whether one or more incidents were real attacks.

    false silences their recurrences: the same kind, sources and ports, at up to four times the
    size. true keeps them from being silenced by a mark or by the model's filter. clear undoes
    either. If one of the IDs is unknown, nothing is marked.
    """
    with open_states(states, config, "read" if dry_run else "write") as stores:
        changes = marking.plan(stores, prefixes, verdict, expires, note or "")
        others = marking.marks_after(stores, changes)
        if not dry_run:
            marking.save(stores, changes)
    if dry_run:
        _echo(["Nothing was saved. Without --dry-run, the result would be:"])
    for number, change in enumerate(changes):
        _echo([""] * bool(number) + describe_change(change, others))


def _echo(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{printable(line)}\n" for line in lines)
