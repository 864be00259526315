"""Tells a monitor's pings from a sweep when no answer shows, as on a feed of one direction.

A monitor's first round of pings looks exactly like a sweep, but only a monitor comes back.
Waiting costs little where answers would show, since a sweep that gets none has found nothing.
"""

from socket import IPPROTO_ICMP, IPPROTO_ICMPV6

from idsd.attacks.scans import SCANS
from idsd.triage.state import IncidentState

ECHO_REQUESTS = (IPPROTO_ICMP << 16 | 8, IPPROTO_ICMPV6 << 16 | 128)
LARGEST_FLEET = 100  # more hosts alert at once, so that the sweep of a /24 never waits
NEXT_ROUND_SECONDS = 360.0  # monitors commonly poll every five minutes
RETRY_SECONDS = 10.0  # a sweep has finished with a host by then
# For each host: between what a sweep with one retry sends and what a monitor does.
RETURNING_CONNECTIONS, RETURNING_PACKETS = 1.5, 2.5
ALL_FAILED = 0.999


def may_be_polling(state: IncidentState) -> bool:
    """Whether it is only pings of a modest number of hosts, of which none was seen to answer."""
    totals = state.totals
    return (
        state.family is SCANS
        and totals.ports.distinct == 1
        and totals.ports.low in ECHO_REQUESTS
        and totals.targets.distinct < LARGEST_FLEET
        and all(each["hosts_failed_rate"] > ALL_FAILED for each in state.samples)
    )


def has_come_back(state: IncidentState) -> bool:
    """Whether the same hosts were pinged again: in new connections, or for long in the old."""
    totals, latest = state.totals, state.samples[-1].observation
    hosts = totals.targets.distinct
    has_lasted = bool(latest["last"] - latest["start"] >= RETRY_SECONDS)
    has_reconnected = totals.connections >= RETURNING_CONNECTIONS * hosts
    return has_reconnected or (has_lasted and totals.packets >= RETURNING_PACKETS * hosts)
