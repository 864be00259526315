"""The attributes that the profiles give. They are 0 unless one of the first five is 1."""

from idsd.features.columns import Attribute

GATES = ("new_rhythm", "new_upload", "new_shape", "new_login")
PROFILE = (
    Attribute("new_rhythm", "bit", "the host calls a new and rare outside peer regularly"),
    Attribute("new_upload", "bit", "the host sends more than it used to"),
    Attribute("new_shape", "bit", "it lies outside the clusters of a host that does not browse"),
    Attribute("new_login", "bit", "the host logs in to a neighbour for the first time"),
    Attribute("untaught_port", "bit", "no host used the port in the traffic that `idsd learn` saw"),
    Attribute("host_web_peers", "count", "new web servers on the host's busiest recent day"),
    Attribute("host_hours", "count", "hours in which the host was seen"),
    Attribute("host_administered", "bit", "it is usual that someone logs in to the host"),
    Attribute("peer_hosts", "count", "home hosts that use this peer and port"),
    Attribute("known_peer", "bit", "the peer has long been in use at the site"),
    Attribute("port_hosts", "count", "home hosts that use this port outside, unless for the web"),
    Attribute("web_port", "bit", "the port is 80 or 443"),
    Attribute("login_port", "bit", "the port is for remote logins or Windows shares"),
    Attribute("datagrams", "bit", "the protocol is not TCP"),
    Attribute("first_workday", "bit", "the channel began on the day when the site's people came"),
    Attribute("inside_peer", "bit", "the peer is a home host"),
    Attribute("new_service", "bit", "the port is new for the host"),
    Attribute("novelty", "count", "distance from the host's usual connections to this port"),
    Attribute("channel_connections", "count", "the host's connections to this peer or new port"),
    Attribute("channel_seconds", "seconds", "time since the host first used this peer or new port"),
    Attribute("call_count", "count", "regular calls, or packets of a long connection"),
    Attribute("call_seconds", "seconds", "time for which the calls have been regular"),
    Attribute("call_period", "seconds", "time between calls"),
    Attribute("call_regularity", "share", "calls that came on time"),
    Attribute("call_jitter", "share", "how far those stray from the period, on average"),
    Attribute("call_failed_rate", "share", "calls that failed"),
    Attribute("call_sent", "bytes", "payload that a call, or else a connection, sends"),
    Attribute("call_received", "bytes", "payload that it receives"),
    Attribute("call_held", "bit", "the calls are heartbeats within long connections"),
    Attribute("call_peers", "count", "peers on the same timer; 2 if their networks are not known"),
    Attribute(
        "upload_bytes", "bytes", "payload sent lately to new and rare peers, or to known ones"
    ),
    Attribute("usual_upload", "bytes", "the most that the host sent to such peers in a day"),
    Attribute("upload_ratio", "count", "times that"),
    Attribute(
        "any_upload_ratio", "count", "times the most to any peer; for a known one, by anyone"
    ),
    Attribute("upload_share", "share", "payload of this peer and port that the host sent"),
    Attribute("new_logins", "count", "neighbours that the host first logged in to lately"),
    Attribute("usual_logins", "count", "neighbours that the host logged in to before"),
)
