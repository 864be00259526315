"""Alerts and the closing summary, for people to read."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TextIO

from click import style

from idsd.common.text import printable
from idsd.outputs.delivery import Sink
from idsd.outputs.eve import alert_line, local_time
from idsd.triage.alerts import SEVERITIES, Alert, Host, describe_reason

COLOURS = {1: "magenta", 2: "red", 3: "yellow", 4: "cyan"}
INDENT = "    "

Row = tuple[str, int, Mapping[str, int]]  # of the summary: a name, a total and its parts


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def formatter(output_format: str, interfaces: Sequence[str] = ()) -> Callable[[Alert], str]:
    """How `--format` has an alert written to standard output."""
    if output_format == "json":
        return lambda alert: alert_line(alert, interfaces)
    colour = wants_colour(sys.stdout)
    return lambda alert: alert_text(alert, colour)


def alert_text(alert: Alert, colour: bool = False) -> str:
    """An incident's first alert has all the details, and each later one two lines."""
    incident = alert.incident

    def paint(text: str, **styles: Any) -> str:
        return style(printable(text), **styles) if colour else printable(text)

    severity = SEVERITIES[incident.severity]
    heading = [
        paint(f"{local_time(incident.last):%Y-%m-%d %H:%M:%S}", dim=True),
        paint(severity.upper(), fg=COLOURS[incident.severity], bold=True)
        if not alert.is_last
        else paint(severity, dim=True),
        paint(f"{incident.kdd_class}: {incident.signature}", bold=alert.phase == "opened"),
        paint(f"incident {incident.id} {alert.phase}", dim=True),
    ]
    lines = ["  ".join(heading), INDENT + paint(incident.sentence)]
    if alert.phase == "opened":
        if incident.reasons:
            why = "; ".join(map(describe_reason, incident.reasons))
            lines.append(INDENT + paint(f"why: {why}"))
        facts = [
            f"{_host(incident.attacker)} -> {_host(incident.target)}",
            incident.direction,
            f"confidence {incident.confidence:.0%}",
        ]
        if incident.technique:
            facts.append(f"ATT&CK {incident.technique.id}")
        lines.append(INDENT + paint(", ".join(facts), dim=True))
    if incident.sensors:
        lines.append(INDENT + paint(f"seen by {', '.join(incident.sensors)}", dim=True))
    return "\n".join(lines) + "\n"


def _host(host: Host) -> str:
    return f"{host} [{host.mac}]" if host.mac else str(host)


def summary_text(stats: Mapping[str, Any]) -> str:
    """Lays out `Node.stats()`."""
    rows: list[Row] = [
        ("frames", stats["frames"], {}),
        ("skipped", sum(stats["skipped"].values()), stats["skipped"]),
        ("connections", stats["connections"], {}),
    ]
    if "flow_records" in stats:
        rows[1] = ("records", stats["flow_records"], {})
    is_judged = "published" not in stats
    rows += _judged_rows(stats) if is_judged else [("published", stats["published"], {})]
    width = max(len(f"{total:,}") for _, total, _ in rows)
    lines = [f"{name:<12}{total:>{width},}{_parts(parts)}" for name, total, parts in rows]
    lines += _judged_remarks(stats) if is_judged else []
    lines += [
        f"warning: the {table} table evicted {count:,} entries, being full or flooded"
        for table, count in stats["evicted"].items()
    ]
    if early := stats["judged_early"]:
        lines.append(f"warning: {early:,} connections were judged early, to make room for new ones")
    lines += [f"warning: {sentence}" for sentence in stats["warnings"].values()]
    return "".join(printable(line) + "\n" for line in lines)


def _judged_rows(stats: Mapping[str, Any]) -> list[Row]:
    incidents = stats["incidents_by_class"] | {"more suppressed": stats["suppressed_incidents"]}
    hosts = {state: stats[f"hosts_{state}"] for state in ("known", "learning")}
    return [
        ("alarms", stats["alarms"], stats["alarms_by_class"]),
        ("suppressed", stats["suppressed"], stats["suppressed_by"]),
        ("incidents", stats["incidents"], incidents),
        ("home hosts", sum(hosts.values()), hosts),
    ]


def _judged_remarks(stats: Mapping[str, Any]) -> list[str]:
    lines = []
    if resumed := stats.get("resumed_incidents"):
        lines.append(f"incidents that were still open from an earlier run: {resumed:,}")
    if stats["strays"]:
        lines.append(f"{stats['strays']:,} of the alarms were side effects of another incident")
    if stats["polls"]:
        lines.append(f"{stats['polls']:,} of the alarms were a monitor's polling")
    if stats["hosts_learning"] and not stats["hosts_known"]:
        lines.append(
            "beacons, uploads and new behaviour are judged after a day of a host's traffic"
        )
    if repeated := stats["already_learned"]:
        lines.append(
            f"{repeated:,} connections are older than the learned host profiles, "
            "so they were not judged for changes in a host"
        )
    lines += [f"rule {reason!r}: {hits:,} alarms" for reason, hits in stats["rule_hits"].items()]
    return lines


def _parts(counts: Mapping[str, int]) -> str:
    parts = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count]
    return f"  ({', '.join(parts)})" if parts else ""


class StdoutSink(Sink):
    """Bypasses Python's buffer, whose lock would hang the exit if the reader has stalled."""

    def __init__(self, render: Callable[[Alert], str]) -> None:
        self._render = render

    def __str__(self) -> str:
        return "standard output"

    def write(self, alerts: Sequence[Alert]) -> int:
        data = self._render(alerts[0]).encode(sys.stdout.encoding, "backslashreplace")
        while data:
            data = data[os.write(sys.stdout.fileno(), data) :]
        return 1
