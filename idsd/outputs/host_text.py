"""Hosts and leads, for people to read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from click import style

from idsd.attacks.summary import counted, port_name
from idsd.common.text import printable
from idsd.common.units import rough_bytes, rough_duration
from idsd.detect.hunt import Lead
from idsd.features.profiles.inventory import Channel, HostDetails, HostSummary, Port
from idsd.features.profiles.rows import ANY_HIGH_PORT
from idsd.outputs.eve import local_time
from idsd.outputs.text_layout import INDENT, minute, section, table
from idsd.triage.alerts import SEVERITIES

if TYPE_CHECKING:
    from idsd.store.rows import Summary

Names = Mapping[str, str]  # by address
BARS = " .:-=+*#"


def host_list(hosts: Sequence[HostSummary]) -> Iterator[str]:
    rows = [
        (
            *(str(host.risk), host.address + f" (VLAN {host.vlan})" * bool(host.vlan)),
            printable(host.name or _maker(host)),
            *(host.role, host.status, minute(host.first_seen), minute(host.last_seen)),
            *(f"{host.peers:,}", rough_bytes(host.sent_bytes), rough_bytes(host.received_bytes)),
            ", ".join(map(port_text, host.offers)),
        )
        for host in hosts
    ]
    heading = (">RISK", "HOST", "NAME", "ROLE", "STATUS", "FIRST SEEN", "LAST SEEN", ">PEERS")
    return table((*heading, ">SENT", ">RECEIVED", "OFFERS"), rows)


def _maker(host: HostSummary) -> str:
    return f"({host.vendor})" if host.vendor else "-"


def host_page(details: HostDetails, incidents: Sequence["Summary"], names: Names) -> Iterator[str]:
    host = details.summary
    yield style(_named(host.address, names), bold=True) + f"  {host.role}"
    status = "learning: it is judged once it has been seen for a day, in 4 hours or more"
    clients = f" ({counted(host.client_count, 'client')})" * bool(host.client_count)
    facts = {
        "status": f"known since {minute(host.learned)}" if host.learned else status,
        "risk": f"{host.risk} of 100",
        "MAC": host.mac and host.mac + f" ({host.vendor})" * bool(host.vendor),
        "VLAN": host.vlan,
        "also at": ", ".join(host.other_addresses),
        "was at": host.former_address,
        "seen": f"{minute(host.first_seen)} to {minute(host.last_seen)}, "
        f"active in {counted(host.active_hours, 'hour')}",
        "hours": _hours(details),
        "traffic": f"{counted(host.connections, 'connection')} ({host.failed:,} failed) with "
        f"{counted(host.peers, 'peer')}{clients}, {rough_bytes(host.sent_bytes)} sent, "
        f"{rough_bytes(host.received_bytes)} received",
        "offers": _ports(host.offers),
        "uses": _ports(details.uses),
        "new ports": _ports(details.new_ports),
    }
    yield from (f"{INDENT}{name:<11}{value}" for name, value in facts.items() if value)
    yield from section("Top peers", _channels(details.top_peers, names))
    yield from section("New in its last week, and rare here", _channels(details.new_peers, names))
    yield from incident_section(incidents)


def incident_section(incidents: Sequence["Summary"]) -> Iterator[str]:
    rows = [
        (each.id, minute(each.start), SEVERITIES[each.severity], printable(each.sentence))
        for each in incidents
    ]
    return section("Incidents", table(("ID", "START", "SEVERITY", "WHAT"), rows))


def lead_list(leads: Iterable[Lead], names: Names) -> Iterator[str]:
    for rank, lead in enumerate(leads, 1):
        ends = style(f"{_named(lead.src_ip, names)} -> {_endpoint(lead, names)}", bold=True)
        facts = [
            f"score {lead.score:.2f}",
            f"{minute(lead.first_seen)} to {minute(lead.last_seen)}",
            f"ID {lead.id}",
            lead.verdict and f"marked {lead.verdict}",
            lead.silenced_by and f"covered by {printable(lead.silenced_by)}",
        ]
        yield f"{rank:>2}. {ends}  " + style(", ".join(filter(None, facts)), dim=True)
        yield f"    {printable(lead.summary)}"
        if lead.reasons:
            yield f"    why: {'; '.join(lead.reasons)}"


def _channels(channels: Sequence[Channel], names: Names) -> Iterator[str]:
    rows = [
        (
            _endpoint(each, names),
            *(f"{each.connections:,}", rough_bytes(each.sent_bytes)),
            *(rough_bytes(each.received_bytes), f"{each.hosts:,}", minute(each.first_seen)),
            ", ".join(_notes(each)),
        )
        for each in channels
    ]
    return table(("PEER", ">CONNECTIONS", ">SENT", ">RECEIVED", ">HOSTS", "FIRST SEEN", ""), rows)


def _notes(channel: Channel) -> Iterator[str]:
    if channel.period_seconds:
        yield f"every {rough_duration(channel.period_seconds)}"
    if 2 * channel.failed > channel.connections:
        yield "fails"


def local_hours(details: HostDetails) -> list[int]:
    """On how many days it was active in each local hour."""
    offset = local_time(details.summary.last_seen).utcoffset()
    shift = round(offset.total_seconds() / 3600) if offset else 0
    return [details.hours_of_day[(hour - shift) % 24] for hour in range(24)]


def _hours(details: HostDetails) -> str:
    days = local_hours(details)
    most = max(*days, 1)
    return f"0h |{''.join(BARS[-(-count * (len(BARS) - 1) // most)] for count in days)}| 24h"


def _named(address: str, names: Names) -> str:
    return f"{address} ({printable(names[address])})" if address in names else address


def _endpoint(peer: Channel | Lead, names: Names) -> str:
    name = peer.dest_name or names.get(peer.dest_ip)
    address = f"{peer.dest_ip} ({printable(name)})" if name else peer.dest_ip
    return f"{address} {port_name(peer.protocol << 16 | peer.dest_port)}"


def port_text(port: Port) -> str:
    return port_name(port.protocol << 16 | port.port).replace(str(ANY_HIGH_PORT), "high")


def _ports(ports: Sequence[Port]) -> str:
    return ", ".join(f"{port_text(each)} ({each.connections:,})" for each in ports)
