"""`idsd alerts`: reads and judges stored incidents, also while the daemon runs."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import datetime
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, Literal

import click

from idsd.cli import options
from idsd.common.errors import IdsdError
from idsd.common.text import printable
from idsd.config import find_settings, load_settings, state_folder
from idsd.detect.verdicts import CLASSES
from idsd.outputs import incident_text
from idsd.outputs.addresses import OFF
from idsd.store.evidence import dissect, from_pcap
from idsd.store.reader import Query, StoreReader, open_store
from idsd.triage.alerts import SEVERITIES
from idsd.triage.marks import scope_of

UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
SEVERITY_NAMES = {name: n for n, word in SEVERITIES.items() for name in (word, str(n))}


def moment(text: str) -> float:
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", text):
        return time.time() - float(ago[1]) * UNIT_SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is neither an age (2h, 7d) nor a time (2026-01-31T08:00)"
        ) from None


def network(text: str) -> IPv4Network | IPv6Network:
    return ip_network(text, strict=False)


@click.group(name="alerts")
def command() -> None:
    """Read and judge stored incidents."""


@command.command(name="list")
@click.option("--since", type=moment, metavar="TIME", help="An age (2h, 7d) or an ISO 8601 time.")
@click.option("--until", type=moment, metavar="TIME", help="Likewise.")
@click.option(
    "--class", "classes", type=click.Choice(CLASSES[1:]), multiple=True, help="May be repeated."
)
@click.option(
    "--address", "network", type=network, metavar="IP|NET", help="The attacker or the target."
)
@click.option(
    "--severity",
    type=click.Choice(list(SEVERITY_NAMES), case_sensitive=False),
    default="low",
    metavar="LEVEL",
    help="This or worse: critical, high, medium or low, or 1 to 4.",
)
@click.option("--suppressed", is_flag=True, help="Those that a mark or a rule silenced, instead.")
@click.option("--marked", is_flag=True, help="Only those that have a mark.")
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the latest N.")
@options.format_option
@options.state_option
@options.config_option
def list_incidents(
    severity: str, output_format: str, state: str | None, config: Path | None, **filters: Any
) -> None:
    """List incidents, oldest first."""
    with _open_store(state, config) as reader:
        count = 0
        entries = reader.find(Query(severity=SEVERITY_NAMES[severity], **filters))
        for count, entry in enumerate(entries, 1):
            if output_format == "json":
                _echo([incident_text.json_line(entry)])
            else:
                _echo(
                    [incident_text.LIST_HEADING] * (count == 1) + [incident_text.list_line(entry)]
                )
    if not count:
        click.echo("no incident matches", err=True)


@command.command()
@click.argument("incident_id", metavar="ID")
@click.option("--packets", is_flag=True, help="Dissect its packets, with pyshark.")
@click.option(
    "--pcap", type=click.Path(path_type=Path), metavar="FILE", help="Save its packets as FILE."
)
@options.format_option
@options.state_option
@options.config_option
def show(
    incident_id: str,
    packets: bool,
    pcap: Path | None,
    output_format: str,
    state: str | None,
    config: Path | None,
) -> None:
    """Show an incident: what happened, and why it was flagged."""
    with _open_store(state, config) as reader:
        entry = reader.get(incident_id)
        evidence = reader.evidence(entry.alert.incident.id) or b""
    if (packets or pcap) and not evidence:
        raise IdsdError(
            f"incident {incident_id} has no packets: it came from a log, `store.evidence` was off, "
            "or newer evidence took its room; show it without --packets and --pcap"
        )
    if pcap:
        _save(pcap, evidence)
    dissected = dissect(evidence) if packets else []
    if output_format == "json":
        samples = [incident_text.flow_line(flow) for flow in entry.alert.incident.samples]
        _echo([incident_text.json_line(entry, samples=samples, dissection=dissected)])
    else:
        _echo(incident_text.detail_lines(entry, len(list(from_pcap(evidence)))))
        _echo([""] * packets + dissected)


@command.command()
@click.argument("incident_id", metavar="ID")
@click.argument("verdict", type=click.Choice(["false", "true", "clear"], case_sensitive=False))
@options.state_option
@options.config_option
def mark(
    incident_id: str,
    verdict: Literal["false", "true", "clear"],
    state: str | None,
    config: Path | None,
) -> None:
    """Say whether an incident was a real attack.

    false silences its like, of this class and from this source only. true keeps its like from
    being silenced by a mark or by the model's filter. clear undoes either.
    """
    with _open_store(state, config) as reader:
        entry = reader.get(incident_id)
        incident = entry.alert.incident
        if verdict == "clear" and not entry.verdict:
            click.echo(f"{incident.id} has no mark")
            return
        from idsd.training.marks import retrain  # scikit-learn is slow to import

        same_class = reader.find(Query(marked=True, classes=[incident.kdd_class]))
        others = [each for each in same_class if each.alert.incident.id != incident.id]
        marked = [each.alert for each in others]
        verdicts = {each.alert.incident.id: each.verdict for each in others if each.verdict}
        if verdict != "clear":
            marked.append(entry.alert)
            verdicts[incident.id] = verdict
        reader.save_marks(retrain(entry.alert, marked, verdicts), cleared=[incident.id])

    scope = scope_of(incident)
    effects = {
        "false": f"marked {incident.id} false: its like is now silent ({scope} only)",
        "true": f"marked {incident.id} true: no mark or filter will silence its like ({scope})",
        "clear": f"cleared the mark on {incident.id}",
    }
    click.echo(effects[verdict])
    for other in others:
        is_rival = verdict == "false" and other.verdict == "true"
        if is_rival and scope.overlaps(scope_of(other.alert.incident)):
            click.echo(f"but the like of {other.alert.incident.id}, marked true, still alerts")


def _open_store(state: str | None, config: Path | None) -> AbstractContextManager[StoreReader]:
    folder = Path(state) if state else state_folder(load_settings(find_settings(config)))
    if folder is None or state == OFF:
        raise IdsdError("the store is switched off; give the folder of one with --state")
    return open_store(folder)


def _save(path: Path, pcap: bytes) -> None:
    try:
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(pcap)
    except OSError as error:
        raise IdsdError(f"cannot write {path}: {error.strerror}; name another file") from error


def _echo(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(line))
