"""The attributes that the profiles give. They are 0 unless one of the first four is 1."""

from idsd.features.columns import Attribute

GATES = ("new_rhythm", "new_upload", "new_shape", "new_login")
PROFILE = (
    Attribute("new_rhythm", "bit", "the host calls a new and rare outside peer regularly"),
    Attribute("new_upload", "bit", "the host sends more than it used to, to new and rare peers"),
    Attribute("new_shape", "bit", "it lies outside the clusters of a host that does not browse"),
    Attribute("new_login", "bit", "the host logs in to a neighbour for the first time"),
    Attribute("host_web_peers", "count", "new web servers on the host's busiest recent day"),
    Attribute("host_hours", "count", "hours in which the host was seen"),
    Attribute("peer_hosts", "count", "home hosts that use this peer and port"),
    Attribute("port_hosts", "count", "home hosts that use this port outside"),
    Attribute("web_port", "bit", "the port is 80 or 443"),
    Attribute("login_port", "bit", "the port is for remote logins or Windows shares"),
    Attribute("inside_peer", "bit", "the peer is a home host"),
    Attribute("new_service", "bit", "the port is new for the host"),
    Attribute("novelty", "count", "distance from the host's usual connections to this port"),
    Attribute("channel_connections", "count", "the host's connections to this peer and port"),
    Attribute("channel_seconds", "seconds", "time since the host first used this peer and port"),
    Attribute("call_count", "count", "regular calls, or packets of a long connection"),
    Attribute("call_seconds", "seconds", "time for which the calls have been regular"),
    Attribute("call_period", "seconds", "time between calls"),
    Attribute("call_regularity", "share", "calls that came on time"),
    Attribute("call_failed_rate", "share", "calls that failed"),
    Attribute("call_sent", "bytes", "payload that a call sends"),
    Attribute("call_received", "bytes", "payload that a call receives"),
    Attribute("call_held", "bit", "the calls are heartbeats within long connections"),
    Attribute("call_many_peers", "bit", "the calls go to several peers"),
    Attribute("upload_bytes", "bytes", "payload sent to new and rare peers in the last few days"),
    Attribute("usual_upload", "bytes", "the host's largest earlier upload to a rare peer"),
    Attribute("upload_ratio", "count", "times the host's largest earlier upload to a rare peer"),
    Attribute("any_upload_ratio", "count", "times the host's largest earlier upload to any peer"),
    Attribute("upload_share", "share", "payload of this peer and port that the host sent"),
    Attribute("upload_datagrams", "bit", "the upload goes over UDP"),
    Attribute("new_logins", "count", "neighbours that the host first logged in to in the last day"),
    Attribute("usual_logins", "count", "neighbours that the host logged in to before"),
)
