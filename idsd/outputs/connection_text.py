"""Rows and sums of the history, as text, JSON and CSV."""

import csv
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TextIO

from idsd.attacks.summary import PORTED, counted, port_name
from idsd.common.text import printable
from idsd.common.units import rough_bytes, rough_duration
from idsd.history.queries import Connection, Sum
from idsd.outputs.eve import PROTOCOLS, event_text, timestamp
from idsd.outputs.incident_csv import inert
from idsd.outputs.text_layout import minute, table
from idsd.store.peers import PeerUse

Names = Mapping[str, str]  # by address
Fields = dict[str, Any]

MANY = "(many)"
SHOWN_USERS = 10
LINE = "{:<21}{:<26} {:<46} {:<11}{:<13}{:>8} {:>8} {:>9}  {}"
HEADING = LINE.format(
    "START", "SOURCE", "DESTINATION", "PORT", "OUTCOME", "SENT", "RECEIVED", "DURATION", ""
).rstrip()


def connection_line(row: Connection, names: Names, listed: Sequence[str]) -> str:
    notes = (
        [f"{row.count:,} {row.kind}s"] * (row.count > 1)
        + ["continued"] * (row.count == 0)
        + [*listed]
    )
    if row.kind == "lookup":
        notes.insert(0, f"asked {row.dest_ip or MANY}" + " for a client" * row.forwarded)
        what = (row.dest_name or MANY, "lookup", row.outcome, "", "", "")
    else:
        port = row.dest_port if row.protocol in PORTED else row.src_port
        seconds = row.last - row.start
        what = (
            _named(row.dest_ip, names, row.dest_name),
            MANY if port is None else port_name(row.protocol << 16 | port),
            *(row.outcome, rough_bytes(row.src_bytes), rough_bytes(row.dest_bytes)),
            rough_duration(seconds) if seconds >= 0.1 else "0 s",
        )
    start = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(row.start))
    return printable(
        LINE.format(start, _named(row.src_ip, names), *what, "; ".join(notes)).rstrip()
    )


def connection_fields(row: Connection, names: Names) -> Fields:
    return {
        "start": timestamp(row.start),
        "last": timestamp(row.last),
        "kind": row.kind,
        "src_ip": row.src_ip,
        "src_port": row.src_port,
        "src_name": names.get(row.src_ip or ""),
        "dest_ip": row.dest_ip,
        "dest_port": row.dest_port,
        "dest_name": row.dest_name
        or (None if row.kind == "lookup" else names.get(row.dest_ip or "")),
        "name_source": row.name_source,
        "proto": PROTOCOLS.get(row.protocol) or f"{row.protocol:03}",
        "service": row.service,
        "outcome": row.outcome,
        "src_bytes": row.src_bytes,
        "dest_bytes": row.dest_bytes,
        "src_packets": row.src_packets,
        "dest_packets": row.dest_packets,
        "count": row.count,
        "forwarded": row.forwarded,
        "community_id": row.community_id,
        "sensor": row.sensor,
    }


def sum_table(sums: Sequence[Sum], by: str, names: Names) -> Iterator[str]:
    """`by` is host, peer or client."""
    rows = [
        (
            _named(
                it.address or it.key, names, it.key if it.address not in (None, it.key) else None
            ),
            *(minute(it.first), minute(it.last), f"{it.connections:,}", f"{it.lookups:,}"),
            *(rough_bytes(it.sent), rough_bytes(it.received), f"{it.others:,}"),
            ", ".join(map(port_name, it.ports)),
        )
        for it in sums
    ]
    amounts = (">CONNECTIONS", ">LOOKUPS", ">SENT", ">RECEIVED")
    others = ">HOSTS" if by == "peer" else ">PEERS"
    return table((by.upper(), "FIRST SEEN", "LAST SEEN", *amounts, others, "PORTS"), rows)


def sum_fields(it: Sum, by: str, names: Names) -> Fields:
    if by == "peer":
        name = names.get(it.key or "") if it.key == it.address else it.key
        ends = {"dest_ip": it.address, "dest_name": name, "hosts": it.others}
    else:
        ends = {"src_ip": it.key, "src_name": names.get(it.key or ""), "peers": it.others}
    return ends | {
        "first_seen": timestamp(it.first),
        "last_seen": timestamp(it.last),
        "connections": it.connections,
        "lookups": it.lookups,
        "sent_bytes": it.sent,
        "received_bytes": it.received,
        "ports": [*map(port_name, it.ports)],
    }


def other_user_lines(uses: Iterable[PeerUse], names: Names) -> Iterator[str]:
    for use in uses:
        for each in use.hosts[:SHOWN_USERS]:
            amounts = ((each.connections, "connection"), (each.lookups, "lookup"))
            yield (
                f"{_named(each.key, names)} has used {use.peer} since {minute(each.first)}, last "
                f"at {minute(each.last)}: {', '.join(counted(*it) for it in amounts if it[0])}"
            )
        if (more := len(use.hosts) - SHOWN_USERS) > 0:
            yield f"and {counted(more, 'more host')}; `idsd hosts show {use.peer}` lists them"
        elif not use.hosts:
            yield f"No other host in the history has used {use.peer}."


def write_json(rows: Iterable[Fields], out: TextIO) -> None:
    out.writelines(f"{event_text(row)}\n" for row in rows)


def write_csv(rows: Iterable[Fields], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    for number, row in enumerate(rows):
        if not number:
            writer.writerow(row)
        for name in row.keys() & {"src_name", "dest_name", "sensor", "ports", "listed"}:
            if text := row[name]:
                row[name] = inert(text if isinstance(text, str) else ", ".join(text))
            else:
                row[name] = ""
        writer.writerow(row.values())


def _named(address: str | None, names: Names, name: str | None = None) -> str:
    name = name or names.get(address or "")
    return printable(f"{address or MANY} ({name})" if name else address or MANY)
