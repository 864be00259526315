"""What happened, in a sentence. It holds counts and addresses, never text from a packet."""

from socket import IPPROTO_ICMP, IPPROTO_ICMPV6, IPPROTO_SCTP, IPPROTO_TCP, IPPROTO_UDP

from idsd.detect.verdicts import DOS, PROBE, R2L, U2R
from idsd.triage.alerts import Counts, Host
from idsd.triage.behaviours import MALFORMED, Behaviour
from idsd.triage.cases import Group, Tally

PORTED = {IPPROTO_TCP: "tcp", IPPROTO_UDP: "udp", IPPROTO_SCTP: "sctp"}


def tell(group: Group, behaviour: Behaviour, attacker: Host, target: Host, counts: Counts) -> str:
    who = _hosts(counts.sources, "source", attacker, _has_lead(group.sources, group))
    whom = _hosts(counts.targets, "host", target, _has_lead(group.targets, group))
    where = _port(group.ports.low) if counts.ports == 1 else _counted(counts.ports, "port")
    span = duration(group.last - group.start)
    connections = _counted(counts.connections, "connection")
    if group.kind == PROBE:
        what = f"{whom} on {where}" if counts.ports == 1 else f"{where} of {whom}"
        failed = 100 * counts.failed // max(counts.connections, 1)
        return f"{who} tried {what} in {span}; {failed}% refused or unanswered"
    if group.kind == DOS:
        deed = "sent malformed packets to" if behaviour is MALFORMED else "flooded"
        packets = _counted(counts.packets, "packet")
        return f"{who} {deed} {whom} on {where}: {packets} and {connections} in {span}"
    if group.kind == R2L and group.is_guessing:
        failures = _counted(counts.failed_logins, "failed login")
        amount = failures if counts.failed_logins else connections
        outcome = f"; {_counted(counts.accepted_logins, 'login')} then succeeded"
        told = f"{who} guessed passwords at {whom} on {where}: {amount} in {span}"
        return told + outcome * bool(counts.accepted_logins)
    deed = {R2L: "tried to break into", U2R: "tried to gain root on"}.get(
        group.kind, "sent unusual traffic to"
    )
    return f"{who} {deed} {whom} on {where}: {connections} in {span}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return "under 1 s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _has_lead(tally: Tally, group: Group) -> bool:
    return tally.count * tally.distinct > 1.5 * group.packets


def _hosts(count: int, noun: str, named: Host, has_lead: bool) -> str:
    if count == 1:
        return str(named)
    return f"{_counted(count, noun)} ({'busiest' if has_lead else 'such as'} {named})"


def _port(packed: int) -> str:
    protocol, port = divmod(packed, 1 << 16)
    if protocol in PORTED:
        return f"{PORTED[protocol]}/{port}"
    if protocol in (IPPROTO_ICMP, IPPROTO_ICMPV6):
        return f"ICMP type {port}"
    return f"IP protocol {protocol}"
