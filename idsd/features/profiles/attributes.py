"""The measures of a channel: one host's connections to one peer and port.

They are 0 unless the channel passes one of the GATES. measures.py fills them in.
"""

from idsd.features.columns import Attribute, Unit
from idsd.features.sentences import Sentence, say_bytes, say_count, say_fact, say_seconds, say_share


def _measure(name: str, unit: Unit, meaning: str, sentence: Sentence) -> Attribute:
    return Attribute(name, unit, meaning, sentence=sentence)


def _fact(name: str, meaning: str, otherwise: str = "") -> Attribute:
    return _measure(name, "bit", meaning, say_fact(meaning, otherwise))


def _count(name: str, meaning: str, say: str, of_one: str = "", of_none: str = "") -> Attribute:
    return _measure(name, "count", meaning, say_count(say, of_one, of_none))


def _seconds(name: str, meaning: str, sentence: str) -> Attribute:
    return _measure(name, "seconds", meaning, say_seconds(sentence))


def _bytes(name: str, meaning: str, sentence: str) -> Attribute:
    return _measure(name, "bytes", meaning, say_bytes(sentence))


def _share(name: str, meaning: str, sentence: str) -> Attribute:
    return _measure(name, "share", meaning, say_share(sentence))


def _distance(name: str, meaning: str, sentence: str) -> Attribute:
    return _measure(name, "count", meaning, lambda _: sentence)


POPULARITY = (
    "the name is not among the million most visited",
    "the name is not among the best known",
    "the name is well known",
)
GATES = (
    *("new_rhythm", "new_upload", "new_shape", "new_login", "young_peer"),
    *("old_rhythm", "old_upload"),
)
PROFILE = (
    _fact("new_rhythm", "the host calls a new outside peer regularly"),
    _fact("new_upload", "the host sends more than it used to"),
    _fact("new_shape", "it lies outside the clusters of a host that does not browse"),
    _fact("new_login", "the host logs in to a neighbour for the first time"),
    _fact("untaught_port", "no host used the port in the traffic that `idsd learn` saw"),
    Attribute("host_web_peers", "count", "new web servers on the host's busiest recent day"),
    Attribute("host_hours", "count", "hours in which the host was seen"),
    _fact(
        "host_administered",
        "it is usual that someone logs in to the host",
        "nobody logs in to this host",
    ),
    _count(
        "peer_hosts",
        "home hosts that use this peer",
        "{} hosts use this peer",
        "no other host uses this peer",
    ),
    _fact(
        "known_peer",
        "the peer has long been in use here, or is well known in the world",
        "the peer is new to this network",
    ),
    _count(
        "port_hosts",
        "home hosts that use this port outside",
        "only {} hosts use this port",
        "no other host uses this port",
        "no other host uses this port",
    ),
    _fact("web_port", "the port is 80 or 443", "the port is not 80 or 443"),
    _fact("login_port", "the port is for remote logins or Windows shares"),
    _fact("datagrams", "the protocol is not TCP"),
    _fact("first_workday", "the channel began on the day when the site's people came"),
    _fact("inside_peer", "the peer is a home host"),
    _fact("new_service", "the port is new for the host"),
    _distance(
        "novelty",
        "distance from the host's usual connections to this port",
        "the connections are unlike the host's usual ones",
    ),
    _count(
        "channel_connections",
        "the host's connections to this peer and port",
        "it has connected {} times",
        "it has connected once",
    ),
    _seconds("channel_seconds", "time since the host first used them", "it has gone on for {}"),
    _count("call_count", "regular calls, or packets of a long connection", "it called {} times"),
    _seconds("call_seconds", "time for which the calls have been regular", "it kept time for {}"),
    _seconds("call_period", "time between calls", "it calls every {}"),
    _share("call_regularity", "calls that came on time", "{} of the calls came on time"),
    _share(
        "call_jitter",
        "how far those stray from the period, on average",
        "the time between calls varies by {}",
    ),
    _share("call_failed_rate", "calls that failed", "{} of the calls failed"),
    _bytes("call_sent", "payload that a call, or else a connection, sends", "each call sends {}"),
    _bytes("call_received", "payload that it receives", "each call gets {} back"),
    _fact("call_held", "the calls are heartbeats within long connections"),
    _count("call_peers", "new peers that get such calls", "it calls about {} new peers like this"),
    _bytes("upload_bytes", "payload sent lately to new peers, or to known ones", "it has sent {}"),
    _bytes("usual_upload", "the most that it used to send in a day", "it used to send at most {}"),
    _distance(
        "upload_ratio",
        "times that; or times 1 MB, if the peer cannot be a usual one at a new address",
        "it never sent nearly so much to such a peer",
    ),
    Attribute("any_upload_ratio", "count", "the same; if it browses, against any such host"),
    _share("upload_share", "payload of the channel that the host sent", "{} of the bytes went out"),
    _count(
        "new_logins",
        "neighbours that the host first logged in to lately",
        "it has logged in to {} hosts that are new to it",
    ),
    _count(
        "usual_logins",
        "neighbours that the host logged in to before",
        "it used to log in to only {} hosts",
        "it used to log in to only one host",
        "it never logged in to another host before",
    ),
)
CHANNEL = (
    _fact("young_peer", "the peer is rare and has been in use for under a week"),
    _fact("old_rhythm", "the host has long called a rare peer regularly; only `hunt` asks"),
    _fact("old_upload", "the host has long uploaded to a rare peer; only `hunt` asks"),
    _fact("names_seen", "the feed shows names"),
    _fact("unnamed_peer", "no lookup or server name accounts for the peer's address"),
    _measure(
        "missing_name",
        "share",
        "if so, the share of the host's latest peers that had a name",
        lambda _: "no lookup accounts for the peer's address",
    ),
    _fact("unlisted_name", POPULARITY[0]),
    _measure(
        "peer_popularity",
        "count",
        "1 for a name among the million most visited, 2 among the best known",
        lambda rank: POPULARITY[int(rank)] if rank else "the peer has no name that is widely known",
    ),
    _fact("dynamic_dns", "the name is from a dynamic DNS service"),
    Attribute("peer_machines", "count", "hosts without a person that use this inside peer"),
    _fact("odd_port", "the port is not that of a common service"),
    _fact("unknown_protocol", "the protocol is none that idsd knows"),
    _fact("wrong_protocol", "it uses a known protocol on the port of another"),
    _fact("self_signed", "the server's certificate is self-signed"),
    _fact("no_server_name", "the TLS client names no server"),
    _fact("bare_address", "the HTTP request names an address, not a site"),
    _fact("no_agent", "the HTTP request names no client program"),
    _fact("no_language", "the client claims to be a browser, but lacks a browser's headers"),
    _fact("post_without_referrer", "it posts data without having come from a page"),
    _fact("mail_or_ftp", "it sends mail or uses FTP"),
    _fact("host_desktop", "the host is a person's computer", "the host is not a person's computer"),
    _fact("asked_address", "the host has just asked a web service for its own public address"),
    _bytes(
        "first_answer",
        "the largest of the channel's first answers",
        "its first answers had at most {}",
    ),
    _measure(
        "call_size_spread",
        "share",
        "how far the calls' sizes stray",
        lambda spread: "the calls are all of about one size" * (spread < 0.25),
    ),
    _distance(
        "timer_novelty",
        "distance from the host's usual regular calls",
        "the calls are unlike the host's other regular ones",
    ),
    Attribute("period_change", "count", "the logarithm of its period's ratio to the nearest's"),
    _fact(
        "usual_time",
        "the upload began at a time of day when the host usually uploads",
        "the host does not usually upload at this time of day",
    ),
    Attribute("unusual_connections", "count", "the host's latest run outside its clusters"),
    _seconds("unusual_seconds", "time since that run began", "the change has gone on for {}"),
    Attribute("unflagged_connections", "count", "the channel's connections before this alarm"),
    _fact(
        "from_page",
        "the channel began with a web page, less than a day ago",
        "the calls do not seem to come from an open web page",
    ),
    _seconds("call_age", "time since the channel began, with pauses", "it first called {} ago"),
    _distance(
        "site_timer_novelty",
        "distance from the usual regular calls of all home hosts",
        "no other host usually makes such calls",
    ),
    Attribute("site_period_change", "count", "like `period_change`, against the nearest of those"),
    Attribute("peer_hours", "count", "hours in which only other hosts used the peer"),
    Attribute("upload_hours", "count", "hours of the day in which the host usually uploads"),
    _distance(
        "timer_users",
        "how often such usual calls have passed from one host or peer to another",
        "no other host or peer has calls like these",
    ),
)
MEASURES = (*PROFILE, *CHANNEL)
