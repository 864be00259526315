"""Stored incidents, as `idsd alerts` prints them."""

import json
from typing import Any

import msgspec

from idsd.attacks.summary import PORTED, duration
from idsd.features.attributes import ATTRIBUTES, COLUMN
from idsd.outputs.eve import alert_line, local_time, protocol_name
from idsd.store.reader import Entry
from idsd.triage.alerts import SEVERITIES, Flow, Host, describe_reason

LIST_HEADING = f"{'ID':<12}{'START':<21}{'SEVERITY':<10}{'CLASS':<9}WHAT"


def list_line(entry: Entry) -> str:
    incident = entry.alert.incident
    notes = [entry.state] * (entry.state != "ended")
    if entry.verdict:
        notes.append(f"marked {entry.verdict}")
    if incident.suppressed_by:
        notes.append(f"suppressed by {incident.suppressed_by}")
    return (
        f"{incident.id:<12}{_moment(incident.start):<21}{SEVERITIES[incident.severity]:<10}"
        f"{incident.kdd_class:<9}{incident.sentence}" + "".join(f" [{note}]" for note in notes)
    )


def json_line(entry: Entry, **extra: list[str]) -> str:
    """The incident's latest alert as an EVE event, with what the store adds in its metadata."""
    event: dict[str, Any] = json.loads(alert_line(entry.alert))
    cause = entry.alert.incident.suppressed_by
    added = {"state": entry.state, "mark": entry.verdict, "suppressed_by": cause}
    event["alert"]["metadata"] |= {key: [str(value)] for key, value in added.items() if value}
    event["alert"]["metadata"] |= {key: lines for key, lines in extra.items() if lines}
    return json.dumps(event, separators=(",", ":"))


def detail_lines(entry: Entry, packets: int) -> list[str]:
    incident, counts = entry.alert.incident, entry.alert.incident.counts
    technique = incident.technique
    amounts = msgspec.structs.asdict(counts)
    facts = {
        "class": f"{incident.kdd_class}: {incident.signature}",
        "severity": f"{SEVERITIES[incident.severity]} ({incident.severity})",
        "confidence": f"{incident.confidence:.0%}",
        "attacker": _host(incident.attacker),
        "target": _host(incident.target),
        "direction": incident.direction,
        "time": f"{_moment(incident.start)}, for {duration(incident.last - incident.start)}",
        "state": entry.state,
        "counts": ", ".join(f"{key.replace('_', ' ')} {n:,}" for key, n in amounts.items() if n),
        "ATT&CK": technique and f"{technique.id} {technique.name} ({technique.tactic})",
        "sensor": incident.sensor,
        "mark": entry.verdict,
        "suppressed": incident.suppressed_by and f"by {incident.suppressed_by}",
        "evidence": f"{packets} packets (--packets, --pcap FILE)" if packets else "none",
    }
    return [
        f"Incident {incident.id}: {incident.sentence}",
        "",
        *(f"  {name:<12}{value}" for name, value in facts.items() if value),
        "",
        "Why the model flagged it",
        *(f"  {describe_reason(each)}{_meaning(each.attribute)}" for each in incident.reasons),
        "",
        "Sample connections",
        *(f"  {flow_line(flow)}" for flow in incident.samples),
    ]


def flow_line(flow: Flow) -> str:
    def end(address: str, port: int) -> str:
        if flow.protocol not in PORTED:
            return address
        return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"

    return (
        f"{_moment(flow.start)}  {protocol_name(flow.protocol)} "
        f"{end(flow.src, flow.src_port)} -> {end(flow.dst, flow.dst_port)}  {flow.state}  "
        f"{flow.src_packets}/{flow.dst_packets} packets  {flow.community_id}"
    )


def _meaning(attribute: str) -> str:
    return f": {ATTRIBUTES[COLUMN[attribute]].meaning}" if attribute in COLUMN else ""


def _moment(seconds: float) -> str:
    return f"{local_time(seconds):%Y-%m-%d %H:%M:%S}"


def _host(host: Host) -> str:
    return f"{host}, MAC {host.mac}" if host.mac else str(host)
