"""The longer formulas of the context attributes.

A counter's value, and each field of an observation, is known to a formula by its name.
"""

from socket import IPPROTO_ICMP, IPPROTO_ICMPV6, IPPROTO_TCP

import numpy as np

from idsd.common.ports import ADMIN_PORTS, FIRST_UNPRIVILEGED_PORT, PortSet
from idsd.features.columns import Column, Values, of_source, of_target
from idsd.flows.observation import Outcome

USUAL_FAILURES_PER_SUCCESS = 0.1
NTP_PORT = 123
SOLE_SOURCE_SHARE = 0.75
CLIENT_PORTS = 10
# Of the count that fades in 5 s. A rate of 200 lookups a second reaches it.
CLIENT_LOOKUPS = 1000
CLIENT_PACKET_RATE = 50
_ADMIN_PORTS = PortSet(ADMIN_PORTS)


def has_outcome(values: Values, outcome: Outcome) -> Column:
    return values["outcome"] == outcome.value


def is_tcp(values: Values) -> Column:
    return values["protocol"] == int(IPPROTO_TCP)


def is_for_admins(values: Values) -> Column:
    protocol = values["protocol"]
    is_icmp = (protocol == int(IPPROTO_ICMP)) | (protocol == int(IPPROTO_ICMPV6))
    port = np.where(is_icmp, of_source(values, "port"), of_target(values, "port"))
    return _ADMIN_PORTS.match(protocol, port) & (values["reply"] == 0)


def hosts_failed(values: Values) -> Column:
    """Hosts that failed the source, less those that served it.

    A source that mostly succeeds is no scanner, since some of any large set of servers are down.
    But a run of failures within one subnet takes ten successes to cancel each failure.
    """
    unreached = values["hosts_unreached"] - values["hosts_unheard"] * ~is_tcp(values)
    reached = np.where(is_for_admins(values), values["hosts_reached"], values["all_hosts_reached"])
    failed = np.maximum(unreached - reached, np.minimum(unreached, values["hosts_in_a_row"]))
    return excess(failed, values["source_served"])


def service_guessers(values: Values) -> Column:
    """Home and outside sources are counted apart, or the Internet's guessers would turn a user's
    typo into an alarm.
    """
    from_home = values["local"] >> values["reversed"] & 1
    guessers = np.where(from_home, values["home_guessers"], values["outside_guessers"])
    return np.maximum(guessers - values["service_logins_this_hour"], 0) * values["stranger_refused"]


def is_harmful_land(values: Values) -> Column:
    """Whether a packet to its own sender is an attack.

    It is harmless when a peer-to-peer program calls its own public address by UDP, and the router
    sends that back.
    """
    is_service = values["dst_port"] < FIRST_UNPRIVILEGED_PORT
    return values["land"] * (is_tcp(values) | is_service | (values["src_bytes"] == 0))


def answers_target(values: Values) -> Column:
    """Whether a server seems to answer the target, whose requests the feed does not show.

    Not if many servers do, since they are reflectors. Nor if the server is outside and the target
    at home, since an outsider could then get any home host blamed.
    """
    is_sole = values["source_packets"] >= SOLE_SOURCE_SHARE * values["target_packets"]
    is_inbound = values["local"] == np.where(values["reversed"], 1, 2)
    return values["from_server"] * (is_sole & (values["ports_tried"] >= CLIENT_PORTS) & ~is_inbound)


def is_unheard_client(values: Values) -> Column:
    """Whether it is a real client's DNS or NTP request, whose answer the feed does not show.

    The client is real if its TCP connections make progress, which a forged source's cannot.
    """
    is_ntp = ~is_tcp(values) & (values["dst_port"] == NTP_PORT)
    return (
        (values["hosts_unheard"] > 0.1)
        & ((values["dns_query"] > 0) | is_ntp)
        & has_outcome(values, Outcome.unanswered)
        & (values["source_failures"] <= CLIENT_LOOKUPS)
        & (values["packet_rate"] <= CLIENT_PACKET_RATE)
    )


def excess(failures: Column, successes: Column) -> Column:
    """A busy service has some of every failure. Only those beyond its usual share count."""
    usual = USUAL_FAILURES_PER_SUCCESS * np.maximum(successes, 0, dtype=np.float64)
    return np.maximum(failures - usual, 0)
