"""What KDD's two seconds cannot see: the counters, and the attributes that are made of them.

A counter's value, and each field of an observation, is known to the formulas by its name.
"""

from socket import IPPROTO_ICMP, IPPROTO_ICMPV6, IPPROTO_TCP

import numpy as np

from idsd.common.ports import ADMIN_PORTS, PortSet
from idsd.features.columns import Attribute, Column, Values, of_source, of_target, share
from idsd.features.counters import Counter
from idsd.features.signals import JUST_NOW, LATELY
from idsd.flows.observation import Outcome

USUAL_FAILURES_PER_SUCCESS = 0.1
SHORTEST_RATE_SECONDS = 2
_ADMIN_PORTS = PortSet(ADMIN_PORTS)

COUNTERS = (
    Counter("failed_logins", "source_target_port", LATELY, "refused_logins"),
    Counter("good_logins", "source_target_port", LATELY, "accepted_logins"),
    Counter("source_stalled", "source_target_port", LATELY, "stalled_or_slow"),
    Counter("source_connections", "source_target_port", JUST_NOW, "connection"),
    Counter("source_failed", "source_target_port", JUST_NOW, "failed"),
    Counter("source_empty", "source_target_port", JUST_NOW, "empty"),
    Counter("source_requests", "source_target_port", JUST_NOW, "requests"),
    Counter(
        "source_repeats",
        "source_target_port",
        JUST_NOW,
        "own_same_size_request",
        "repeated_requests",
    ),
    Counter(
        "source_copies", "source_target_port", JUST_NOW, "own_copied_request", "copied_requests"
    ),
    Counter("ports_tried", "source_target", LATELY, "new_port"),
    Counter("ports_failed", "source_target", LATELY, "failed_port"),
    Counter("hosts_tried", "source_port", LATELY, "new_host"),
    Counter("hosts_unreached", "source_port", LATELY, "failed_host"),
    Counter("hosts_nearby", "source_port", LATELY, "nearby_host"),
    Counter("hosts_in_a_row", "source_port", LATELY, "host_in_a_row"),
    Counter("hosts_alike", "source_port", LATELY, "same_size_host"),
    Counter("source_failed_logins", "source_port", LATELY, "refused_logins"),
    Counter("hosts_unheard", "source", LATELY, "unheard_host"),
    Counter("service_stalling", "target_port", LATELY, "stalled"),
    Counter("service_refused_logins", "target_port", LATELY, "refused_logins"),
    Counter("service_accepted_logins", "target_port", LATELY, "accepted_logins"),
    Counter("service_connections", "target_port", JUST_NOW, "connection"),
    Counter("service_failed", "target_port", JUST_NOW, "failed"),
    Counter("service_empty", "target_port", JUST_NOW, "empty"),
    Counter("service_alike", "target_port", JUST_NOW, "same_size"),
    Counter("service_requests", "target_port", JUST_NOW, "requests"),
    Counter("service_repeats", "target_port", JUST_NOW, "same_size_request", "repeated_requests"),
    Counter("service_dns_answers", "target_port", JUST_NOW, "dns_answers"),
    Counter("service_dns_errors", "target_port", JUST_NOW, "dns_errors"),
    Counter("target_answered", "target", JUST_NOW, "answered"),
    Counter("target_failed_sources", "target", JUST_NOW, "failed_source"),
    Counter("target_packets", "target", JUST_NOW, "futile_packets"),
    Counter("target_bytes", "target", JUST_NOW, "futile_bytes"),
)


def _is(values: Values, outcome: Outcome) -> Column:
    return values["outcome"] == outcome.value


def _is_tcp(values: Values) -> Column:
    return values["protocol"] == int(IPPROTO_TCP)


def _goes_to_group(values: Values) -> Column:
    """Multicast or the limited broadcast. A subnet's broadcast looks like any host."""
    src, dst = (values[end].view(">u8") for end in ("src", "dst"))
    high, low = (np.where(values["reversed"], src[:, at], dst[:, at]) for at in (0, 1))
    in_ipv4 = (low >> 28 == 0xFFFF_E) | (low == 0xFFFF_FFFF_FFFF)
    return in_ipv4 & (high == 0) | (high >> 56 == 0xFF)


def _is_for_admins(values: Values) -> Column:
    protocol = values["protocol"]
    is_icmp = (protocol == int(IPPROTO_ICMP)) | (protocol == int(IPPROTO_ICMPV6))
    port = np.where(is_icmp, of_source(values, "port"), of_target(values, "port"))
    return _ADMIN_PORTS.match(protocol, port) & (values["reply"] == 0)


def _served(values: Values) -> Column:
    return values["service_connections"] - values["service_failed"] - values["service_empty"]


def _excess(failures: Column, successes: Column) -> Column:
    """A busy service has some of every failure. Only those beyond its usual share count."""
    usual = USUAL_FAILURES_PER_SUCCESS * np.maximum(successes, 0, dtype=np.float64)
    return np.maximum(failures - usual, 0)


# "Lately" decays over 5 minutes and "just now" over 5 seconds.
CONTEXT = (
    Attribute(
        "failed",
        "bit",
        "the attempt was refused or came to nothing",
        lambda v: _is(v, Outcome.refused) | _is(v, Outcome.unanswered),
    ),
    Attribute(
        "refused",
        "bit",
        "the target refused it with a reset or an ICMP error",
        lambda v: _is(v, Outcome.refused),
    ),
    Attribute("empty", "bit", "it was answered but carried at most a greeting, or was a ping"),
    Attribute("reply", "bit", "it answers or continues something that the sensor never saw"),
    Attribute(
        "stalled",
        "bit",
        "the client holds it open and keeps the server waiting",
        lambda v: v["stalled"] | v["slow"],
    ),
    Attribute("to_group", "bit", "it goes to a multicast or broadcast address", _goes_to_group),
    Attribute(
        "packet_rate",
        "per second",
        "packets from the source in this connection",
        lambda v: v["new_source_packets"] / np.maximum(v["new_seconds"], SHORTEST_RATE_SECONDS),
    ),
    Attribute(
        "payload_size",
        "bytes",
        "mean payload of the source's packets",
        lambda v: of_source(v, "payload") / np.maximum(of_source(v, "packets"), 1),
    ),
    Attribute(
        "repeat_rate",
        "share",
        "datagrams or requests just like the one before",
        lambda v: share(v["repeats"], np.where(_is_tcp(v), v["requests"], of_source(v, "packets"))),
    ),
    Attribute(
        "same_size_rate",
        "share",
        "datagrams as long as the one before; 1 for TCP",
        lambda v: np.maximum(share(v["same_sizes"] + 1, of_source(v, "packets")), _is_tcp(v)),
    ),
    Attribute("refused_logins", "count", "logins refused in this connection, SSH included"),
    Attribute("accepted_login", "bit", "a login succeeded in this connection"),
    Attribute("escalated", "bit", "an ordinary user reached a root shell without su or sudo"),
    Attribute("ports_tried", "count", "ports of this target that the source tried lately"),
    Attribute("ports_failed", "count", "ports of this target that failed the source lately"),
    Attribute("hosts_tried", "count", "hosts that the source tried on this port lately"),
    Attribute(
        "hosts_failed",
        "count",
        "hosts that failed the source on this port lately",
        lambda v: np.maximum(v["hosts_unreached"] - v["hosts_unheard"] * ~_is_tcp(v), 0),
    ),
    Attribute("hosts_nearby", "count", "hosts tried in vain next to the one before, lately"),
    Attribute(
        "hosts_alike_rate",
        "share",
        "hosts tried with the same size of first message",
        lambda v: share(v["hosts_alike"], v["hosts_tried"]),
    ),
    Attribute("source_connections", "count", "the source's connections to this port just now"),
    Attribute("source_requests", "count", "the source's web requests to this port just now"),
    Attribute("source_repeats", "count", "the source's requests as long as its last, just now"),
    Attribute("service_requests", "count", "anyone's web requests to this port just now"),
    Attribute("service_repeats", "count", "anyone's requests as long as the last, just now"),
    Attribute("source_stalled", "count", "connections to this port that the source is stalling"),
    Attribute(
        "service_failures",
        "count",
        "failed or half-open attempts on this port just now",
        lambda v: _excess(v["service_failed"], _served(v)),
    ),
    Attribute(
        "service_empties",
        "count",
        "empty connections to this port just now",
        lambda v: _excess(v["service_empty"], _served(v)),
    ),
    Attribute(
        "service_stalled",
        "count",
        "connections to this port that are stalled",
        lambda v: _excess(v["service_stalling"], _served(v)),
    ),
    Attribute(
        "service_alike_rate",
        "share",
        "connections here with the same size of first message",
        lambda v: share(v["service_alike"], v["service_connections"]),
    ),
    Attribute(
        "target_sources",
        "count",
        "new sources that failed on this target just now",
        lambda v: _excess(v["target_failed_sources"], v["target_answered"]),
    ),
    Attribute("target_packets", "count", "packets that reached this target in vain just now"),
    Attribute("target_bytes", "bytes", "payload that reached this target in vain just now"),
    Attribute("failed_logins", "count", "logins that the source failed on this port lately"),
    Attribute("good_logins", "count", "logins that the source passed on this port lately"),
    Attribute("source_failed_logins", "count", "logins that the source failed on any host lately"),
    Attribute(
        "service_failed_logins",
        "count",
        "logins that anyone failed on this port lately",
        lambda v: _excess(v["service_refused_logins"], v["service_accepted_logins"]),
    ),
    Attribute(
        "admin_hosts_failed",
        "count",
        "`hosts_failed`, for pings and administrators' ports",
        lambda v: v["hosts_failed"] * _is_for_admins(v),
    ),
    Attribute(
        "hosts_failed_rate",
        "share",
        "`hosts_failed` among `hosts_tried`",
        lambda v: share(v["hosts_failed"], v["hosts_tried"]),
    ),
    Attribute("hosts_in_a_row", "count", "hosts tried in vain without leaving one subnet, lately"),
    Attribute(
        "stream_rate",
        "share",
        "datagrams that start like the one before, but not the same",
        lambda v: share(v["related_datagrams"], of_source(v, "packets")),
    ),
    Attribute(
        "source_failures",
        "count",
        "the source's attempts in vain on this port just now",
        lambda v: v["source_failed"] + v["source_empty"],
    ),
    Attribute("source_copies", "count", "the source's requests that equal its last, just now"),
    Attribute(
        "source_repeat_rate",
        "share",
        "`source_repeats` among `source_requests`",
        lambda v: share(v["source_repeats"], v["source_requests"]),
    ),
    Attribute(
        "service_repeat_rate",
        "share",
        "`service_repeats` among `service_requests`",
        lambda v: share(v["service_repeats"], v["service_requests"]),
    ),
    Attribute("dns_query", "bit", "it is a DNS query over UDP"),
    Attribute("dns_errors", "count", "DNS answers in this connection that report an error"),
    Attribute("service_dns_errors", "count", "the target's DNS answers with an error, just now"),
    Attribute(
        "service_dns_error_rate",
        "share",
        "errors among the target's DNS answers just now",
        lambda v: share(v["service_dns_errors"], v["service_dns_answers"]),
    ),
)
