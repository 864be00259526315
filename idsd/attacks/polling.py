"""Tells a monitor from a sweep. Its first round looks exactly like one, but it comes back.

So two sorts of sweep wait to see if a second round follows: one that nearly every host answers,
and a small ping sweep with no visible answers, as on a feed that shows only one direction.
"""

from collections.abc import Sequence
from socket import IPPROTO_ICMP, IPPROTO_ICMPV6

from idsd.attacks.kind import Grace
from idsd.attacks.summary import Sample, Totals

ECHO_REQUESTS = (IPPROTO_ICMP << 16 | 8, IPPROTO_ICMPV6 << 16 | 128)
MAX_UNANSWERED_HOSTS = 100  # more alert at once, so that the sweep of an empty /24 never waits
MIN_ANSWERING_SHARE = 0.75
MAX_POLLED_PORTS = 5  # of one host
SCANNED_PORTS = 100  # no monitor polls so many of each host, even if it has come back to them
NEXT_ROUND_SECONDS = 360.0  # monitors commonly poll every five minutes
# Per host tried. More than a sweep with one retry sends, and less than two rounds of a monitor.
RETURNING_CONNECTIONS, RETURNING_PACKETS = 1.5, 2.5


def may_be_polling(totals: Totals, samples: Sequence[Sample]) -> bool:
    if totals.probes.distinct >= SCANNED_PORTS * totals.targets.distinct:
        return False
    first_visits = [each for each in samples if not each["returning"]]
    if totals.targets.distinct < MAX_UNANSWERED_HOSTS and all(
        each.port in ECHO_REQUESTS and not each["hosts_answering"] for each in first_visits
    ):
        return True
    return all(
        each["ports_tried"] < MAX_POLLED_PORTS
        and each["hosts_answering"] >= MIN_ANSWERING_SHARE * each["hosts_tried"] > 0
        for each in first_visits
    )


def has_come_back(totals: Totals, samples: Sequence[Sample]) -> bool:
    """Whether the same hosts were tried again, in new connections or in the old ones."""
    if all(each["returning"] for each in samples):
        return True  # the first round was too small to raise an alarm
    probes = totals.probes.distinct
    is_repeated = (
        totals.connections >= RETURNING_CONNECTIONS * probes
        or totals.packets >= RETURNING_PACKETS * probes
    )
    return is_repeated and any(each["returning"] for each in samples)


POLLING = Grace(NEXT_ROUND_SECONDS, "polls", applies=may_be_polling, was_harmless=has_come_back)
