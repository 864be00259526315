"""What each FA-SVM of the model `hosts` is asked about, and which measures it sees."""

from dataclasses import dataclass

from idsd.attacks.changes import BEACON, EXFILTRATION, NEW_BEHAVIOUR, SUSPECT_PEER
from idsd.attacks.kind import Kind

MINUTE, HOUR, DAY = 60, 3600, 86_400


@dataclass(frozen=True)
class Scale:
    """The range over which a measure says something. Beyond its ends, more changes nothing."""

    harmless: float
    suspect: float


# Each measure's more harmless end comes first. Training relies on that order: an attack with more
# of what is suspect is still an attack, whatever its few examples showed.
YES, NO = Scale(0, 1), Scale(1, 0)
SCALES = {
    # The peer
    "peer_popularity": Scale(1, 0),
    "unlisted_name": YES,
    "missing_name": YES,
    "dynamic_dns": YES,
    "known_peer": NO,
    "peer_hosts": Scale(4, 1),
    "peer_machines": Scale(4, 1),
    "peer_hours": Scale(30, 3),
    # The port and the protocol
    "web_port": NO,
    "odd_port": YES,
    "login_port": YES,
    "port_hosts": Scale(8, 1),
    "datagrams": NO,
    "unknown_protocol": YES,
    "wrong_protocol": YES,
    "self_signed": YES,
    "no_server_name": YES,
    "bare_address": YES,
    "no_agent": YES,
    "no_language": YES,
    "post_without_referrer": YES,
    "mail_or_ftp": YES,
    # Regularity
    "call_seconds": Scale(2 * MINUTE, 2 * DAY),
    "call_count": Scale(6, 2000),
    "call_regularity": Scale(0.65, 1),
    "call_size_spread": Scale(0.6, 0.1),
    "call_failed_rate": YES,
    "call_peers": Scale(1, 8),
    "call_age": Scale(HOUR, 3 * DAY),
    "from_page": NO,
    # Volume
    "call_received": Scale(100_000, 1000),
    "first_answer": Scale(1e6, 10_000),
    "upload_bytes": Scale(5e6, 5e9),
    "upload_ratio": Scale(1, 500),
    "any_upload_ratio": Scale(0.03, 100),
    "usual_time": NO,
    "channel_connections": Scale(1, 50),
    "channel_seconds": Scale(5, HOUR),
    # The host, and its clusters
    "new_service": YES,
    "novelty": Scale(0.7, 6),
    "timer_novelty": Scale(0.1, 1.5),
    "period_change": Scale(0.1, 1),
    "site_timer_novelty": Scale(0.05, 1),
    "site_period_change": Scale(0.05, 1),
    "timer_users": Scale(8, 1),
    "upload_hours": Scale(12, 0),
    "unusual_connections": Scale(1, 40),
    "unusual_seconds": Scale(MINUTE, 6 * HOUR),
    "new_logins": Scale(1, 12),
    "usual_logins": Scale(20, 0),
    "host_administered": NO,
    "first_workday": NO,
    "asked_address": YES,
}
# Neither end of these is suspect in itself, but they change what the others mean.
CIRCUMSTANCES = {
    "host_web_peers": Scale(4, 12),
    "host_desktop": YES,
    "names_seen": YES,
    "inside_peer": YES,
    "call_held": YES,
    "call_jitter": Scale(0.02, 0.4),
    "call_period": Scale(2, HOUR),
    "upload_share": Scale(0.002, 1),
}


@dataclass(frozen=True, kw_only=True)
class ChangeDetector:
    name: str  # of the model's member
    kind: Kind
    gate: str
    inputs: tuple[str, ...]
    is_for_hunt: bool = False  # only `hunt` opens its gate


NAME = ("names_seen", "peer_popularity", "unlisted_name", "missing_name", "dynamic_dns")
CALLS = (
    *("call_seconds", "call_count", "call_regularity", "call_jitter", "call_size_spread"),
    *("call_received", "call_failed_rate", "call_held"),
)
SIGNS = (
    *("unknown_protocol", "wrong_protocol", "self_signed", "no_server_name", "bare_address"),
    *("no_agent", "no_language", "post_without_referrer", "mail_or_ftp"),
)
# Where several raise an alarm, the first names the kind.
DETECTORS = (
    ChangeDetector(
        name="upload",
        kind=EXFILTRATION,
        gate="new_upload",
        inputs=(
            *NAME,
            *("upload_bytes", "upload_ratio", "any_upload_ratio", "usual_time", "known_peer"),
            *("host_web_peers", "new_service", "novelty", "datagrams", "upload_hours"),
            "peer_hours",
        ),
    ),
    ChangeDetector(
        name="beacon",
        kind=BEACON,
        gate="new_rhythm",
        inputs=(
            *NAME,
            *CALLS,
            *("call_peers", "first_answer", "web_port", "port_hosts", "host_web_peers"),
            *("new_service", "novelty", "timer_novelty", "period_change", "site_timer_novelty"),
            *("site_period_change", "from_page", "call_age", "call_period"),
            *("datagrams", "odd_port"),
        ),
    ),
    ChangeDetector(
        name="suspect peer",
        kind=SUSPECT_PEER,
        gate="young_peer",
        inputs=(
            *SIGNS,
            *("unlisted_name", "missing_name", "dynamic_dns", "odd_port", "asked_address"),
            *("host_desktop", "inside_peer", "channel_connections", "channel_seconds"),
        ),
    ),
    ChangeDetector(
        name="logins",
        kind=NEW_BEHAVIOUR,
        gate="new_login",
        inputs=("new_logins", "usual_logins", "new_service", "host_administered", "host_web_peers"),
    ),
    ChangeDetector(
        name="new use",
        kind=NEW_BEHAVIOUR,
        gate="new_shape",
        inputs=(
            *("novelty", "unusual_connections", "unusual_seconds", "new_service"),
            *("inside_peer", "peer_machines", "web_port", "login_port", "datagrams"),
            *("upload_share", "host_administered", "host_desktop", "first_workday"),
            *("call_failed_rate", "host_web_peers", "peer_popularity"),
            *("call_received", "port_hosts"),
        ),
    ),
    # These find what was there before the host was learned.
    ChangeDetector(
        name="old beacon",
        kind=BEACON,
        gate="old_rhythm",
        inputs=(
            *NAME,
            *CALLS,
            *("call_period", "peer_hosts", "port_hosts", "host_desktop", "timer_users"),
        ),
        is_for_hunt=True,
    ),
    ChangeDetector(
        name="old upload",
        kind=EXFILTRATION,
        gate="old_upload",
        inputs=(*NAME, "upload_bytes", "peer_hosts", "host_desktop"),
        is_for_hunt=True,
    ),
)
