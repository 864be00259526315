"""Stored incidents, as `idsd alerts` prints them."""

import textwrap
import time
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from idsd.attacks.registry import KIND_BY_NAME
from idsd.attacks.summary import PORTED, duration, port_name
from idsd.outputs.eve import alert_event, event_text, protocol_name
from idsd.outputs.mark_text import describe_mark
from idsd.store.related import Related
from idsd.store.rows import Event, Summary
from idsd.triage.alerts import SEVERITIES, Alert, Flow, Host, Incident, describe_reason
from idsd.triage.filtering.marks import Mark

LIST_HEADING = f"{'ID':<12}{'START':<21}{'SEVERITY':<10}{'CLASS':<9}WHAT"
SHOWN_PARTICIPANTS = 24
LINE_WIDTH = 100
NO_ATTRIBUTES = np.zeros((0, 0), np.float32)


def list_line(summary: Summary) -> str:
    line = (
        f"{summary.id:<12}{_moment(summary.start):<21}{SEVERITIES[summary.severity]:<10}"
        f"{summary.kdd_class:<9}{summary.sentence}"
    )
    if summary.state != "ended":
        line += f" [{summary.state}]"
    if summary.verdict:
        line += f" [marked {summary.verdict}]"
    if summary.suppressed_by:
        line += f" [suppressed by {summary.suppressed_by}]"
    return line


def json_line(summary: Summary, incident: Incident, **extra: Sequence[str]) -> str:
    """The incident's latest alert as an EVE event, with what the store adds in its metadata."""
    alert = Alert("ended" if summary.state == "ended" else "ongoing", incident, NO_ATTRIBUTES)
    event = alert_event(alert)
    metadata = event["alert"]["metadata"]
    metadata["state"] = [summary.state]
    if summary.verdict:
        metadata["mark"] = [summary.verdict]
    if summary.suppressed_by:
        metadata["suppressed_by"] = [summary.suppressed_by]
    if extra:
        metadata |= {key: lines for key, lines in extra.items() if lines}
    return event_text(event)


def details_as_metadata(
    incident: Incident, history: Sequence[Event], mark: Mark | None
) -> dict[str, Sequence[str]]:
    return {
        "samples": [_flow_line(flow) for flow in incident.samples],
        "history": [_event_line(event) for event in history],
        "source_addresses": incident.participants.sources,
        "target_addresses": incident.participants.targets,
        "target_domains": incident.participants.domains,
        "target_ports": [port_name(port) for port in incident.participants.ports],
        "mark_note": [mark.note] if mark and mark.note else [],
    }


def detail_lines(
    summary: Summary,
    incident: Incident,
    history: Sequence[Event],
    mark: Mark | None,
    packets: int,
    other_users: Sequence[str] = (),
    related: Sequence[Related] = (),
) -> Iterator[str]:
    technique, kind = incident.technique, KIND_BY_NAME.get(incident.kind)
    amounts = msgspec.structs.asdict(incident.counts)
    facts = {
        "class": f"{incident.kdd_class}: {incident.signature} ({incident.kind})",
        "severity": f"{SEVERITIES[summary.severity]} ({summary.severity})",
        "confidence": f"{incident.confidence:.0%}",
        "attacker": _host(incident.attacker),
        "target": _host(incident.target),
        "direction": incident.direction,
        "time": f"{_moment(summary.start)}, for {duration(summary.last - summary.start)}",
        "state": summary.state,
        "counts": ", ".join(f"{key.replace('_', ' ')} {n:,}" for key, n in amounts.items() if n),
        "ATT&CK": technique and f"{technique.id} {technique.name} ({technique.tactic})",
        "sensor": incident.sensor,
        "mark": summary.verdict,
        "note": mark and mark.note,
        "suppressed": summary.suppressed_by and f"by {summary.suppressed_by}",
        "evidence": f"{packets} packets (--packets, --pcap FILE)" if packets else "none",
    }
    sections: dict[str, Sequence[str]] = {
        "Why it was flagged": [describe_reason(reason) for reason in incident.reasons],
        "On your lists": incident.listings,
        "What to do": [kind.advice] if kind else [],
        "Related incidents": [line for each in related for line in _related_lines(each)],
        "Hosts and ports": list(_participant_lines(incident)),
        "Who else used the peer": other_users,
        "History": [_event_line(event) for event in history],
        "Mark": describe_mark(mark) if mark else [],
        "Sample connections": [_flow_line(flow) for flow in incident.samples],
    }
    yield from (f"Incident {incident.id}: {incident.sentence}", "")
    yield from (f"  {name:<12}{value}" for name, value in facts.items() if value)
    for heading, lines in sections.items():
        if lines:
            yield from ("", heading, *(f"  {line}" for line in lines))


def _related_lines(related: Related) -> tuple[str, str]:
    other = related.incident
    heading = f"{other.id}  {_moment(other.start)}  {SEVERITIES[other.severity]}: {related.why}"
    return heading, f"  {other.sentence}"


def _participant_lines(incident: Incident) -> Iterator[str]:
    hosts, counts = incident.participants, incident.counts
    for name, listed, count in (
        ("sources", hosts.sources, counts.sources),
        ("targets", hosts.targets, counts.targets),
        ("domains", hosts.domains, len(hosts.domains)),
        ("ports", [port_name(port) for port in hosts.ports], counts.ports),
    ):
        shown = listed[:SHOWN_PARTICIPANTS]
        more = f" and {count - len(shown):,} more" if count > len(shown) else ""
        yield from textwrap.wrap(
            ", ".join(shown) + more,
            LINE_WIDTH,
            initial_indent=f"{name:<12}",
            subsequent_indent=" " * 12,
        )


def _event_line(event: Event) -> str:
    severity = SEVERITIES[event.severity]
    return f"{_moment(event.time)}  {event.phase:<11} {severity:<10}{event.sentence}"


def _flow_line(flow: Flow) -> str:
    def end(address: str, port: int) -> str:
        if flow.protocol not in PORTED:
            return address
        return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"

    return (
        f"{_moment(flow.start)}  {protocol_name(flow)} "
        f"{end(flow.src, flow.src_port)} -> {end(flow.dst, flow.dst_port)}  {flow.state}  "
        f"{flow.src_packets}/{flow.dst_packets} packets  {flow.community_id}"
    )


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def _host(host: Host) -> str:
    vendor = f" ({host.vendor})" if host.vendor else ""
    cloud = f", in {host.cloud}" if host.name and host.cloud else ""
    return f"{host}{cloud}" + (f", MAC {host.mac}{vendor}" if host.mac else "")
