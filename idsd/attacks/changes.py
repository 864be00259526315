"""What a compromised home host begins to do, seen against its own profile.

The judges are those of the model `hosts`, which is asked beside any other.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.judges import Columns
from idsd.attacks.kind import Family, Grouping, Kind, MarkScope, Technique
from idsd.attacks.severity import HIGH, MEDIUM
from idsd.attacks.summary import PORTED, Sample, Summary, Totals, counted, port_name
from idsd.common.units import rough_bytes, rough_duration
from idsd.features.profiles.rows import BROWSING_WEB_PEERS

MINUTE, HOUR, DAY = 60, 3600, 86_400
Mask = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class ChangeDetector:
    """One FA-SVM of the model `hosts`."""

    name: str  # of the model's member
    kind: Kind
    gate: str
    # Beyond its cap an input says nothing more, and likewise below its floor. Bits have neither.
    inputs: Mapping[str, tuple[float, float] | None]
    amounts: tuple[str, ...]  # the inputs that grow as an attack goes on
    # From when a compromise's rows are labelled as an attack. Nothing earlier raises an alarm.
    is_evident: Callable[[Columns], Mask]
    # An alarm waits so long, and is dropped if its peer has become common: then it was a roll-out.
    wait_seconds: float


def _endpoint(change: Summary) -> str:
    protocol, port = divmod(change.typical.port, 1 << 16)
    address, _, name = str(change.target).partition(" ")
    if protocol not in PORTED:
        return f"{change.target} by {port_name(change.typical.port)}"
    address = f"[{address}]" if ":" in address else address
    return f"{address}:{port}{'/udp' * (PORTED[protocol] == 'udp')} {name}".rstrip()


def _others(sample: Sample) -> str:
    return "no other host does" if sample["peer_hosts"] <= 1 else "only one other host does"


def _tell_beacon(beacon: Summary) -> str:
    call, peer = beacon.typical, _endpoint(beacon)
    if call["call_many_peers"] or beacon.counts.targets > 1:
        peer += " and other peers"
    every = f"every {rough_duration(call['call_period'])}"
    deed = f"called {peer} {every}"
    if call["call_held"]:
        deed = f"kept a connection to {peer} alive with a packet about {every}"
    elif call["call_failed_rate"] > 0.9:
        deed = f"tried {peer} in vain {every}"
    span = rough_duration(call["call_seconds"])
    return f"{beacon.who} has {deed} for {span}; it never did before, and {_others(call)}"


def _tell_upload(theft: Summary) -> str:
    upload = theft.typical
    peer = _endpoint(theft) + " and other peers" * (theft.counts.targets > 1)
    usual = upload["usual_upload"]
    past = f"at most {rough_bytes(usual)}" if usual >= 1e6 else "under 1 MB"
    return (
        f"{theft.who} has sent {rough_bytes(upload['upload_bytes'])} to {peer} in "
        f"{rough_duration(upload['channel_seconds'])}; it never used that peer before, "
        f"{_others(upload)}, and to such peers it used to send {past}"
    )


def _tell_behaviour(change: Summary) -> str:
    sample = change.typical
    if sample["new_logins"] >= LEAST_NEW_LOGINS:
        count, before = round(sample["new_logins"]), round(sample["usual_logins"])
        past = f"it used to log in to {before:,}" if before else "it never logged in to any"
        return (
            f"{change.who} has begun to log in to {counted(count, 'other host')}, such as "
            f"{_endpoint(change)}; {past}"
        )
    amount = counted(round(sample["channel_connections"]), "connection")
    port = port_name(sample.port)
    peer = _endpoint(change) + " and other peers" * (change.counts.targets > 1)
    news = (
        f"it never used {port}"
        if sample["new_service"]
        else f"they are unlike its others to {port}"
    )
    return (
        f"{change.who} has made {amount} to {peer} in "
        f"{rough_duration(sample['channel_seconds'])}; {news}, and it kept to the same few "
        f"services for {rough_duration(sample['host_hours'] * HOUR)}"
    )


def _behaviour_reasons(sample: Sample) -> dict[str, float]:
    if sample["new_logins"] >= LEAST_NEW_LOGINS:
        return {"new_logins": 0}
    return {"new_service": 0, "novelty": 0, "channel_connections": 0}


BEACON = Kind(
    name="beacon",
    meaning="A home host begins to call a rare peer regularly.",
    advice="Find the program that calls. If nobody installed it, isolate the host.",
    signature="Beacon to a new peer",
    signature_id=1_900_521,
    category="Malware Command and Control Activity Detected",
    technique=Technique("T1071", "Application Layer Protocol", "TA0011", "Command and Control"),
    sentence=_tell_beacon,
    # A page that is left open can look the same, on the web's ports alone.
    severity=lambda beacon: MEDIUM if _may_be_page(beacon.typical) else HIGH,
    reasons=lambda _: {
        "call_count": 0,
        "call_regularity": 0,
        "new_service": 0,
        "call_failed_rate": 0,
    },
    mark=MarkScope(amounts=()),
)
EXFILTRATION = Kind(
    name="exfiltration",
    meaning="A home host sends far more than usual to a new, rare peer.",
    advice="Ask its owner, and block the peer meanwhile.",
    signature="Unusual upload to a new peer",
    signature_id=1_900_522,
    category="Potential Corporate Privacy Violation",
    technique=Technique(
        "T1048", "Exfiltration Over Alternative Protocol", "TA0010", "Exfiltration"
    ),
    sentence=_tell_upload,
    severity=lambda _: HIGH,
    reasons=lambda upload: {"upload_bytes": round(upload["usual_upload"]), "new_service": 0},
    mark=MarkScope(amounts=("bytes",)),
)
NEW_BEHAVIOUR = Kind(
    name="new_behaviour",
    meaning="A home host begins to log in to its neighbours, or an appliance to use something new.",
    advice="Ask its owner. If nobody changed it, isolate it.",
    signature="New behaviour of a host",
    signature_id=1_900_523,
    category="Potentially Bad Traffic",
    technique=None,
    sentence=_tell_behaviour,
    severity=lambda change: HIGH if change.typical["login_port"] else MEDIUM,
    reasons=_behaviour_reasons,
    is_vague=True,
    mark=MarkScope(amounts=()),
)


def _may_be_page(call: Sample) -> bool:
    is_brief = call["call_seconds"] < DAY
    return bool(call["web_port"]) and call["host_web_peers"] >= BROWSING_WEB_PEERS and is_brief


def _has_more_peers(now: Totals, then: Totals) -> bool:
    return now.probes.distinct >= 2 * then.probes.distinct


def _family(kind: Kind, pause_seconds: float) -> Family:
    return Family(
        name=kind.name,
        attack_class="anomaly",
        grouping=Grouping(
            owner="source", alarms=1, within_seconds=HOUR, pause_seconds=pause_seconds
        ),
        kinds=(kind,),
        has_widened=_has_more_peers,
    )


FAMILIES = (
    # A laptop's beacon outlasts a weekend.
    _family(BEACON, 3 * DAY),
    _family(EXFILTRATION, DAY),
    _family(NEW_BEHAVIOUR, DAY),
)

LEAST_CALLS = 8
ADMINISTRATORS = 8  # a login port with more clients is a service for everyone
LEAST_NEW_LOGINS = 2.5  # three within a few hours, since the count decays


def _is_beacon(rows: Columns) -> Mask:
    """It has outlasted what could explain it on such a host, as a page or a shell left open."""
    is_machine, is_held = rows["host_web_peers"] < BROWSING_WEB_PEERS, rows["call_held"] > 0
    is_dead, is_odd = rows["call_failed_rate"] > 0.9, rows["web_port"] == 0
    is_new_port = rows["new_service"] > 0
    # A page's timer is precise, and its answers carry headers.
    is_no_page = ((rows["call_jitter"] > 0.12) | (rows["call_received"] < 250)) & ~is_held
    conditions, seconds = zip(
        (is_machine & is_new_port & ~is_held, 4 * MINUTE),
        (is_dead & (is_odd | is_machine), 20 * MINUTE),
        (is_machine & is_new_port, 30 * MINUTE),
        (is_machine, HOUR),
        (is_odd & is_new_port & ~is_held, 2 * HOUR),
        (is_dead, 6 * HOUR),
        (is_no_page, 4 * HOUR),
        strict=True,
    )
    has_lasted = rows["call_seconds"] >= np.select(conditions, seconds, 11 * HOUR)
    is_small = np.where(
        is_held, rows["call_sent"] + rows["call_received"] < 1100, rows["call_sent"] < 2e5
    )
    return has_lasted & is_small & (rows["call_count"] >= LEAST_CALLS)


def _is_upload(rows: Columns) -> Mask:
    """A person's uploads to common services say nothing of what is usual with strangers."""
    browses = rows["host_web_peers"] >= BROWSING_WEB_PEERS
    is_large = rows["upload_bytes"] >= np.where(browses, 60e6, 10e6)
    ratio = np.where(browses, rows["upload_ratio"], rows["any_upload_ratio"])
    return is_large & (ratio >= 4) & (rows["upload_share"] > 0.8)


def _is_spreading(rows: Columns) -> Mask:
    return rows["new_logins"] >= LEAST_NEW_LOGINS + 2 * rows["usual_logins"]


def _is_new_use(rows: Columns) -> Mask:
    """Administrators try things on their machines, and every device fetches an update."""
    seconds, connections = rows["channel_seconds"], rows["channel_connections"]
    has_gone_on = (seconds >= 5 * MINUTE) & (connections >= 4) & (rows["upload_share"] > 0.01)
    is_login = (rows["login_port"] > 0) & (rows["peer_hosts"] <= ADMINISTRATORS)
    is_new_port = (rows["new_service"] > 0) & (rows["web_port"] == 0)
    has_recurred = (seconds >= 2 * MINUTE) & (seconds < connections * 12 * HOUR)
    is_new = has_gone_on | (is_new_port & (is_login | has_recurred))
    return is_new & ((rows["host_administered"] == 0) | (connections >= 20))


_HOST = {"host_web_peers": (4, 12), "web_port": None, "new_service": None}
# In the order in which they are asked.
DETECTORS = (
    ChangeDetector(
        name="upload",
        kind=EXFILTRATION,
        gate="new_upload",
        inputs={
            **{
                "upload_bytes": (5e6, 1e9),
                "upload_ratio": (3, 30),
            },
            **{"upload_share": None, "upload_datagrams": None, "novelty": (0, 3), **_HOST},
        },
        amounts=("upload_bytes", "upload_ratio"),
        is_evident=_is_upload,
        wait_seconds=15 * MINUTE,
    ),
    ChangeDetector(
        name="beacon",
        kind=BEACON,
        gate="new_rhythm",
        inputs={
            **{"call_seconds": (20 * MINUTE, DAY), "call_received": (5000, 30_000)},
            **{"call_failed_rate": None, "call_held": None},
            **{"port_hosts": (1, 8), "novelty": (0, 3), **_HOST},
        },
        amounts=("call_seconds",),
        is_evident=_is_beacon,
        wait_seconds=4 * HOUR,
    ),
    ChangeDetector(
        name="logins",
        kind=NEW_BEHAVIOUR,
        gate="new_login",
        inputs={
            "new_logins": (1, 12),
            "usual_logins": (0, 12),
            "peer_hosts": (1, 4),
        },
        amounts=("new_logins",),
        is_evident=_is_spreading,
        wait_seconds=0,
    ),
    ChangeDetector(
        name="new use",
        kind=NEW_BEHAVIOUR,
        gate="new_shape",
        inputs={
            **{
                "novelty": (2, 6),
                "channel_connections": (1, 20),
                "channel_seconds": (60, 6 * HOUR),
            },
            **{
                "inside_peer": None,
                "login_port": None,
                "host_administered": None,
                "upload_share": None,
                **_HOST,
            },
        },
        amounts=("channel_connections", "channel_seconds"),
        is_evident=_is_new_use,
        wait_seconds=4 * HOUR,
    ),
)
