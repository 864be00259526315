"""Alerts as syslog lines of key=value pairs."""

import json
import logging
import os
import re
import socket
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Annotated, Literal

from msgspec import Meta

from idsd.common.text import printable
from idsd.outputs.addresses import parse_syslog_address
from idsd.outputs.delivery import Sink
from idsd.outputs.eve import WITH_PORTS, local_time, protocol_name
from idsd.outputs.output import AlertOutput, CheckResult, Level, Option
from idsd.outputs.transport import Transport
from idsd.triage.alerts import SEVERITIES, Alert, describe_reason

log = logging.getLogger(__name__)

LOCAL_SYSLOG = "unix:///dev/log"
Facility = Literal[
    "user", "daemon", "auth", "authpriv",
    "local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7",
]  # fmt: skip
FACILITIES = {"user": 1, "daemon": 3, "auth": 4, "authpriv": 10} | {
    f"local{number}": 16 + number for number in range(8)
}
LEVELS = {"critical": 2, "high": 3, "medium": 4, "low": 5}
ENDED_LEVEL = 5  # notice: the end of an attack should page nobody
MAX_LINE_BYTES = 1024  # what the oldest relays pass on
MAX_NAME_BYTES = 64
MAX_SENTENCE_BYTES = 240
_BARE = re.compile(r"[\w.:/+@-]+", re.ASCII)


def local_line(alert: Alert, facility: str, now: float) -> bytes:
    """The traditional form, since neither journald nor rsyslog parses RFC 5424 on /dev/log."""
    date = time.asctime(time.localtime(now))[4:19]  # English in every locale
    return _line(f"<{_priority(alert, facility)}>{date} idsd[{os.getpid()}]:", alert)


def rfc5424_line(alert: Alert, facility: str, now: float) -> bytes:
    host = re.sub(r"[^!-~]", "_", socket.gethostname())[:MAX_NAME_BYTES] or "-"
    date = local_time(now).isoformat(timespec="milliseconds")
    return _line(f"<{_priority(alert, facility)}>1 {date} {host} idsd {os.getpid()} alert -", alert)


def _priority(alert: Alert, facility: str) -> int:
    level = ENDED_LEVEL if alert.is_last else LEVELS[SEVERITIES[alert.incident.severity]]
    return 8 * FACILITIES[facility] + level


def _line(header: str, alert: Alert) -> bytes:
    """Leaves out whole pairs that do not fit, so that the line still parses."""
    line = header.encode()
    for key, value in _fields(alert).items():
        if value is not None and value != "":
            limit = MAX_SENTENCE_BYTES if key in ("msg", "why") else MAX_NAME_BYTES
            pair = f" {key}={_quoted(str(value), limit)}".encode()
            line += pair if len(line) + len(pair) <= MAX_LINE_BYTES else b""
    return line


def _quoted(value: str, limit: int) -> str:
    value = printable(value).encode()[:limit].decode(errors="ignore")
    return value if _BARE.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def _end_of(name: str | None) -> str | None:
    """Shortens a long name at its start, since the end has the domain."""
    is_long = name and name.isascii() and len(name) > MAX_NAME_BYTES
    return f"*{name[1 - MAX_NAME_BYTES :]}" if name and is_long else name


def _fields(alert: Alert) -> dict[str, object]:
    incident, flow = alert.incident, alert.incident.flow
    return {
        "incident": incident.id,
        "phase": alert.phase,
        "class": incident.kdd_class,
        "severity": SEVERITIES[incident.severity],
        "src": incident.attacker.address,
        "dst": incident.target.address,
        "proto": protocol_name(flow),
        "dport": flow.dst_port if flow.protocol in WITH_PORTS else None,
        "msg": incident.sentence,
        "kind": incident.kind,
        "src_verified": json.dumps(incident.source_verified),
        "alarms": incident.counts.alarms,
        "confidence": f"{incident.confidence:.2f}",
        "technique": incident.technique.id if incident.technique else None,
        "direction": incident.direction,
        "start": local_time(incident.first_seen).isoformat(timespec="seconds"),
        "sensor": incident.sensor,
        "sensors": ",".join(incident.sensors) or None,
        "community_id": flow.community_id,
        "why": "; ".join(map(describe_reason, incident.reasons)),
        "src_name": incident.attacker.name,
        "dst_name": _end_of(incident.target.name),
        "dst_name_confirmed": "false" if incident.target.is_claimed else None,
        "src_mac": incident.attacker.mac,
    }


class SyslogOutput(AlertOutput, frozen=True, kw_only=True):
    name = "syslog"
    option = Option("URL", "Send alerts to udp://HOST:PORT, tcp://HOST:PORT or unix://PATH.")
    reloadable = True
    validate = staticmethod(parse_syslog_address)

    syslog: Annotated[
        str, Meta(description="udp://HOST:PORT, tcp://HOST:PORT, unix://PATH or off.")
    ] = LOCAL_SYSLOG
    syslog_facility: Annotated[Facility, Meta(description="The facility of alerts.")] = "daemon"

    def open(self, interfaces: Sequence[str]) -> Sink:
        return SyslogSink(self.syslog, self.syslog_facility)

    def check(self) -> CheckResult:
        url, address = self.syslog, parse_syslog_address(self.syslog)
        try:
            with closing(Transport(address)) as transport:
                transport.connect()
                if address.scheme == "udp":
                    transport.send([b""])  # logs nothing, but a closed port answers with ICMP
                    return "ok", f"{url} does not refuse, which is all that UDP can show"
        except OSError as error:
            # Containers have no local syslog, and the daemon runs without it.
            level: Level = "warning" if url == LOCAL_SYSLOG else "problem"
            advice = "start the server, or give --syslog another address or off"
            return level, f"cannot reach {url}: {error.strerror or error}; {advice}"
        return "ok", url


class SyslogSink(Sink):
    def __init__(self, url: str, facility: str) -> None:
        address = parse_syslog_address(url)
        self._url = url
        self._facility = facility
        self._local = address.scheme == "unix"
        self._transport = Transport(address)
        if self._local:
            try:
                self._transport.connect()  # before root is given up
            except OSError as error:
                log.warning("syslog: cannot reach %s yet: %s", url, error.strerror or error)

    def __str__(self) -> str:
        return self._url

    def write(self, alerts: Sequence[Alert]) -> int:
        now = time.time()
        if self._local:
            return self._transport.send([local_line(alerts[0], self._facility, now)])
        return self._transport.send([rfc5424_line(each, self._facility, now) for each in alerts])

    def close(self) -> None:
        self._transport.close()
