"""Alerts as syslog lines of key=value pairs."""

import json
import logging
import os
import re
import socket
import time
from collections.abc import Sequence

from idsd.common.text import printable
from idsd.outputs.addresses import parse_syslog_address
from idsd.outputs.eve import WITH_PORTS, local_time, protocol_name
from idsd.outputs.transport import Transport
from idsd.triage.alerts import SEVERITIES, Alert, describe_reason

log = logging.getLogger(__name__)

FACILITIES = {"user": 1, "daemon": 3, "auth": 4, "authpriv": 10} | {
    f"local{number}": 16 + number for number in range(8)
}
LEVELS = {"critical": 2, "high": 3, "medium": 4, "low": 5}
ENDED_LEVEL = 5  # notice: the end of an attack should page nobody
MAX_LINE_BYTES = 1024  # what the oldest relays pass on
MAX_NAME_BYTES = 64
MAX_PROSE_BYTES = 240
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
    level = ENDED_LEVEL if alert.phase == "ended" else LEVELS[SEVERITIES[alert.incident.severity]]
    return 8 * FACILITIES[facility] + level


def _line(header: str, alert: Alert) -> bytes:
    """Leaves out whole pairs that do not fit, so that the line still parses."""
    line = header.encode()
    for key, value in _fields(alert).items():
        if value is not None and value != "":
            limit = MAX_PROSE_BYTES if key in ("msg", "why") else MAX_NAME_BYTES
            pair = f" {key}={_quoted(str(value), limit)}".encode()
            line += pair if len(line) + len(pair) <= MAX_LINE_BYTES else b""
    return line


def _quoted(value: str, limit: int) -> str:
    value = printable(value).encode()[:limit].decode(errors="ignore")
    return value if _BARE.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def _fields(alert: Alert) -> dict[str, object]:
    incident, flow = alert.incident, alert.incident.flow
    return {
        "incident": incident.id,
        "phase": alert.phase,
        "class": incident.kdd_class,
        "severity": SEVERITIES[incident.severity],
        "src": incident.attacker.address,
        "dst": incident.target.address,
        "proto": protocol_name(flow.protocol),
        "dport": flow.dst_port if flow.protocol in WITH_PORTS else None,
        "msg": incident.sentence,
        "alarms": incident.counts.alarms,
        "confidence": f"{incident.confidence:.2f}",
        "technique": incident.technique.id if incident.technique else None,
        "direction": incident.direction,
        "start": local_time(incident.start).isoformat(timespec="seconds"),
        "sensor": incident.sensor,
        "community_id": flow.community_id,
        "why": ", ".join(map(describe_reason, incident.reasons)),
        "src_name": incident.attacker.name,
        "dst_name": incident.target.name,
        "src_mac": incident.attacker.mac,
    }


class SyslogSink:
    def __init__(self, url: str, facility: str) -> None:
        address = parse_syslog_address(url)
        self._url = url
        self._facility = facility
        self._local = address.scheme == "unix"
        self._transport = Transport(address)
        if self._local:
            try:
                self._transport.connect()  # now, while privileges last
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
