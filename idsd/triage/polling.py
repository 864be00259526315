"""Tells a monitor's pings from a sweep when no answer shows, as on a feed of one direction.

The first round of the one is the other, packet for packet. Only a monitor comes back for more.
Waiting costs little where answers would show, since a sweep that gets none has found nothing.
"""

from socket import IPPROTO_ICMP, IPPROTO_ICMPV6

from idsd.detect.verdicts import PROBE
from idsd.features.attributes import COLUMN
from idsd.triage.cases import Case

ECHO_REQUESTS = (IPPROTO_ICMP << 16 | 8, IPPROTO_ICMPV6 << 16 | 128)
LARGEST_FLEET = 100  # more hosts alert at once, so that the sweep of a /24 never waits
NEXT_ROUND_SECONDS = 360.0  # monitors commonly poll every five minutes
RETRY_SECONDS = 10.0  # a sweep has finished with a host by then
# For each host: between what a sweep with one retry sends and what a monitor does.
RETURNING_CONNECTIONS, RETURNING_PACKETS = 1.5, 2.5
ALL_FAILED = 0.999


def may_be_polling(case: Case) -> bool:
    """Whether it is only pings of a modest number of hosts, of which none was seen to answer."""
    group = case.group
    return (
        group.kind == PROBE
        and group.ports.distinct == 1
        and group.ports.low in ECHO_REQUESTS
        and group.targets.distinct < LARGEST_FLEET
        and all(each.attributes[COLUMN["hosts_failed_rate"]] > ALL_FAILED for each in case.samples)
    )


def has_come_back(case: Case) -> bool:
    """Whether the same hosts were pinged again: in new connections, or for long in the old."""
    group, latest = case.group, case.samples[-1].flow
    hosts = group.targets.distinct
    has_lasted = bool(latest["last"] - latest["start"] >= RETRY_SECONDS)
    has_reconnected = group.connections >= RETURNING_CONNECTIONS * hosts
    return has_reconnected or (has_lasted and group.packets >= RETURNING_PACKETS * hosts)
