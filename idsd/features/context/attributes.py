"""The attributes that see further than KDD's two seconds, made of the counters in counted.py.

One without a formula is the counter, or the observation's field, of the same name.
"""

import numpy as np

from idsd.features.columns import Attribute, of_source, of_target, share
from idsd.features.context.formulas import (
    answers_target,
    excess,
    has_outcome,
    hosts_failed,
    is_for_admins,
    is_harmful_land,
    is_tcp,
    is_unheard_client,
    service_guessers,
)
from idsd.features.sentences import say_bytes, say_count, say_fact, say_share
from idsd.flows.observation import Outcome

# In the day's counts, each good login cancels this many failed ones.
TYPOS_PER_LOGIN = 3
SHORTEST_RATE_SECONDS = 2

# "Just now" decays over 5 seconds, "lately" over 5 minutes and "today" over 12 hours.
CONTEXT = (
    Attribute(
        "failed",
        "bit",
        "the attempt was refused or came to nothing",
        lambda v: ~has_outcome(v, Outcome.answered),
    ),
    Attribute(
        "refused",
        "bit",
        "the target refused it with a reset or an ICMP error",
        lambda v: has_outcome(v, Outcome.refused),
        sentence=say_fact("the target refused the attempts"),
    ),
    Attribute(
        "empty",
        "bit",
        "it was answered but carried at most a greeting, or was a ping",
        sentence=say_fact("the connections carried no real data"),
    ),
    Attribute(
        "reply",
        "bit",
        "it answers or continues something that the sensor never saw",
        sentence=say_fact("the packets answer requests that the sensor never saw"),
    ),
    Attribute(
        "stalled",
        "bit",
        "the client holds it open and keeps the server waiting",
        lambda v: v["stalled"] | v["slow"],
    ),
    Attribute(
        "to_group",
        "bit",
        "it goes to a multicast or broadcast address",
        lambda v: of_target(v, "is_group"),
        sentence=say_fact("the packets go to a multicast or broadcast address"),
    ),
    Attribute(
        "packet_rate",
        "per second",
        "packets from the source in this connection",
        lambda v: v["new_source_packets"] / np.maximum(v["new_seconds"], SHORTEST_RATE_SECONDS),
        sentence=say_count(
            "one connection carried {} packets a second",
            "one connection carried a packet a second",
            "the packets came slowly",
        ),
    ),
    Attribute(
        "payload_size",
        "bytes",
        "mean payload of the source's packets",
        lambda v: of_source(v, "payload") / np.maximum(of_source(v, "packets"), 1),
        sentence=say_bytes("the packets carry {} of data each", "the packets carry no data"),
    ),
    Attribute(
        "repeat_rate",
        "share",
        "datagrams or requests just like the one before",
        lambda v: share(v["repeats"], np.where(is_tcp(v), v["requests"], of_source(v, "packets"))),
        sentence=say_share("{} of the packets or requests were just like the one before"),
    ),
    Attribute(
        "same_size_rate",
        "share",
        "datagrams as long as the one before; 1 for TCP",
        lambda v: np.maximum(share(v["same_sizes"] + 1, of_source(v, "packets")), is_tcp(v)),
        sentence=say_share("{} of the packets had the same size as the one before"),
    ),
    Attribute(
        "refused_logins",
        "count",
        "logins refused in this connection, SSH included",
        sentence=say_count("it tried {} logins in one connection", "a login was refused"),
    ),
    Attribute("accepted_login", "bit", "a login succeeded in this connection"),
    Attribute("escalated", "bit", "an ordinary user reached a root shell without su or sudo"),
    Attribute(
        "ports_tried",
        "count",
        "ports of this target that the source tried lately",
        sentence=say_count(
            "it tried {} ports", "it tried only one port", if_many="where a client needs only a few"
        ),
    ),
    Attribute(
        "ports_failed",
        "count",
        "ports of this target that failed the source lately",
        sentence=say_count("{} ports were closed or silent", "one port was closed or silent"),
    ),
    Attribute(
        "hosts_tried",
        "count",
        "hosts that the source tried on this port lately",
        sentence=say_count("it tried the same port on {} hosts", "it tried only one host"),
    ),
    Attribute(
        "hosts_failed",
        "count",
        "hosts that failed the source on this port lately, beyond its successes",
        hosts_failed,
        sentence=say_count("{} hosts refused or ignored it", "one host refused or ignored it"),
    ),
    Attribute(
        "hosts_nearby",
        "count",
        "hosts tried in vain next to the one before, lately",
        sentence=say_count("it tried {} hosts with nearby addresses in vain"),
    ),
    Attribute(
        "hosts_alike_rate",
        "share",
        "hosts tried with the same size of first message",
        lambda v: share(v["hosts_alike"], v["hosts_tried"]),
        sentence=say_share("{} of the hosts got a first message of the same size"),
    ),
    Attribute(
        "source_connections",
        "count",
        "the source's connections to this port just now",
        sentence=say_count("it opened {} connections to this port within seconds"),
    ),
    Attribute(
        "source_requests",
        "count",
        "the source's web requests to this port just now",
        sentence=say_count("it sent {} web requests within seconds"),
    ),
    Attribute(
        "source_repeats",
        "count",
        "the source's requests as long as its last, just now",
        sentence=say_count("it sent {} requests of the same size within seconds"),
    ),
    Attribute(
        "service_requests",
        "count",
        "anyone's web requests to this port just now",
        sentence=say_count("the server got {} web requests within seconds"),
    ),
    Attribute(
        "service_repeats",
        "count",
        "anyone's requests as long as the last, just now",
        sentence=say_count("the server got {} requests of the same size within seconds"),
    ),
    Attribute(
        "source_stalled",
        "count",
        "connections to this port that the source is stalling",
        sentence=say_count(
            "it holds {} connections open without finishing a request",
            "it holds a connection open without finishing a request",
        ),
    ),
    Attribute(
        "service_failures",
        "count",
        "failed or half-open attempts on this port just now",
        lambda v: excess(v["service_failed"], v["service_served"]),
        sentence=say_count("{} attempts on this port failed or stayed half open within seconds"),
    ),
    Attribute(
        "service_empties",
        "count",
        "empty connections to this port just now",
        lambda v: excess(v["service_empty"], v["service_served"]),
        sentence=say_count("{} connections to this port carried no data, within seconds"),
    ),
    Attribute(
        "service_stalled",
        "count",
        "connections to this port that are stalled",
        lambda v: excess(v["service_stalling"], v["service_served"]),
        sentence=say_count("{} connections keep the server waiting"),
    ),
    Attribute(
        "service_alike_rate",
        "share",
        "connections here with the same size of first message",
        lambda v: share(v["service_alike"], v["service_connections"]),
        sentence=say_share("{} of the connections began with a message of the same size"),
    ),
    Attribute(
        "target_sources",
        "count",
        "new sources that failed on this target just now",
        lambda v: excess(v["target_failed_sources"], v["target_answered"]),
        sentence=say_count(
            "{} new sources appeared within seconds, and none got through",
            "one new source appeared, and did not get through",
        ),
    ),
    Attribute(
        "target_packets",
        "count",
        "packets that reached this target in vain just now",
        sentence=say_count("{} useless packets reached the target within seconds"),
    ),
    Attribute(
        "target_bytes",
        "bytes",
        "payload that reached this target in vain just now",
        sentence=say_bytes("{} of useless data reached the target within seconds"),
    ),
    Attribute(
        "failed_logins",
        "count",
        "logins that the source failed on this port lately",
        sentence=say_count(
            "it failed {} logins at this service",
            "it failed a login at this service",
            if_many="far more than typing errors explain",
        ),
    ),
    Attribute(
        "good_logins",
        "count",
        "logins that the source passed on this port lately",
        sentence=say_count(
            "it logged in here {} times lately",
            "it logged in here once lately",
            "it has had no good login here lately",
        ),
    ),
    Attribute(
        "source_failed_logins",
        "count",
        "logins that the source failed on any host lately",
        sentence=say_count("it failed {} logins on all hosts together", "it failed one login"),
    ),
    Attribute(
        "service_failed_logins",
        "count",
        "logins that anyone failed on this port lately",
        lambda v: excess(v["service_guesses"], v["service_accepted_logins"]),
        sentence=say_count("this service refused {} logins from all sources together"),
    ),
    Attribute(
        "admin_hosts_failed",
        "count",
        "hosts that failed the source's pings, or on an administrators' port, lately",
        lambda v: v["hosts_failed"] * is_for_admins(v),
        sentence=say_count(
            "{} hosts refused or ignored its pings or its attempts on an administration port"
        ),
    ),
    Attribute(
        "hosts_failed_rate",
        "share",
        "hosts that failed among those tried",
        lambda v: share(v["hosts_failed"], v["hosts_tried"]),
        sentence=say_share("{} of the hosts that it tried refused or ignored it"),
    ),
    Attribute(
        "hosts_in_a_row",
        "count",
        "hosts tried in vain without leaving one subnet, lately",
        sentence=say_count("it went through {} hosts of one subnet, with no real exchange"),
    ),
    Attribute(
        "stream_rate",
        "share",
        "datagrams that start like the one before, but not the same",
        lambda v: share(v["related_datagrams"], of_source(v, "packets")),
        sentence=say_share(
            "{} of the packets follow on from the one before, as a call's or a video's all do"
        ),
    ),
    Attribute(
        "source_failures",
        "count",
        "the source's attempts in vain on this port just now",
        sentence=say_count("it made {} useless attempts on this port within seconds"),
    ),
    Attribute(
        "source_copies",
        "count",
        "the source's requests that equal its last, just now",
        sentence=say_count("it sent the very same request {} times within seconds"),
    ),
    Attribute(
        "source_repeat_rate",
        "share",
        "the source's requests that are as long as its last",
        lambda v: share(v["source_repeats"], v["source_requests"]),
        sentence=say_share("{} of its requests had the same size as the one before"),
    ),
    Attribute(
        "service_repeat_rate",
        "share",
        "anyone's requests that are as long as the last",
        lambda v: share(v["service_repeats"], v["service_requests"]),
        sentence=say_share("{} of the server's requests had the same size as the one before"),
    ),
    Attribute(
        "dns_query",
        "bit",
        "it is a DNS query over UDP",
        sentence=say_fact("the packets are DNS queries"),
    ),
    Attribute(
        "dns_errors",
        "count",
        "DNS answers in this connection that report an error",
        sentence=say_count(
            "{} of its lookups got an error", "its lookup got an error", "its lookups got no error"
        ),
    ),
    Attribute(
        "service_dns_errors",
        "count",
        "the target's DNS answers with an error, just now",
        sentence=say_count("the server answered {} lookups with an error within seconds"),
    ),
    Attribute(
        "service_dns_error_rate",
        "share",
        "errors among the target's DNS answers just now",
        lambda v: share(v["service_dns_errors"], v["service_dns_answers"]),
        sentence=say_share("{} of the server's answers were errors"),
    ),
    Attribute(
        "hosts_unreached", "count", "hosts that refused or ignored the source on this port lately"
    ),
    Attribute(
        "is_message",
        "bit",
        "it is one packet that is judged by itself, not a connection",
        lambda v: v["topic"] != 0,
    ),
    Attribute("probe", "bit", "it failed or was empty, on a first visit to this port"),
    Attribute("returning", "bit", "the source came back to this port after 10 s or more"),
    Attribute(
        "hosts_answering",
        "count",
        "hosts that answered the source lately",
        lambda v: np.maximum(v["port_hosts_answering"], v["home_hosts_reached"]),
    ),
    Attribute(
        "ports_failed_today",
        "count",
        "ports of this target that failed the source today, slowly, beyond those that served it",
        lambda v: np.maximum(v["slow_ports"] - v["ports_served_today"], 0),
        sentence=say_count("over hours, it tried {} ports that were closed or silent"),
    ),
    Attribute(
        "hosts_failed_today",
        "count",
        "hosts that failed the source on an administrators' port today, slowly, beyond the rest",
        lambda v: (
            np.maximum(v["slow_hosts"] - v["hosts_served_today"], 0)
            * (is_tcp(v) & is_for_admins(v))
        ),
        sentence=say_count("over hours, {} hosts refused or ignored it on an administration port"),
    ),
    Attribute("guesses", "count", "logins just refused, without repeats of one name and password"),
    Attribute(
        "failed_logins_today",
        "count",
        "logins that the source failed on this port today, slowly, beyond likely typing errors",
        lambda v: np.maximum(v["slow_guesses"] - TYPOS_PER_LOGIN * v["good_logins_today"], 0),
        sentence=say_count("over hours, it failed {} logins, more than typing errors explain"),
    ),
    Attribute(
        "service_guessers",
        "count",
        "strangers refused at this port in the last hour, beyond its good logins",
        service_guessers,
        sentence=say_count(
            "this service refused the logins of {} unknown sources within about an hour"
        ),
    ),
    Attribute(
        "subnet_packets",
        "count",
        "packets in vain from many sources to many hosts of the target's subnet, just now",
        lambda v: v["subnet_spread_packets"] * v["is_spread"],
        sentence=say_count("{} useless packets were spread over the subnet's hosts within seconds"),
    ),
    Attribute(
        "harmful_land",
        "bit",
        "a packet to its own sender, by TCP, at a low port or without payload",
        is_harmful_land,
        sentence=say_fact("a packet names its own target as its sender, which can hang a host"),
    ),
    Attribute("from_server", "bit", "a server's packet to a client's port, with no client in view"),
    Attribute(
        "answers_target",
        "bit",
        "one server sends such packets to many ports of the target, which must have called it",
        answers_target,
    ),
    Attribute(
        "unheard_client",
        "bit",
        "a DNS or NTP request, at a client's pace, of a host whose answers the feed hides",
        is_unheard_client,
    ),
)
