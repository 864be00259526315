"""Port scans and host sweeps. One source's probes are one incident."""

from msgspec.structs import replace

from idsd.attacks.judges import UNSUCCESSFUL, DetectorSpec
from idsd.attacks.kind import Family, Grouping, Kind, MarkScope, Technique
from idsd.attacks.severity import by_attempts
from idsd.attacks.summary import ALL_PORTS, Counts, Sample, Summary, Totals, plain_counts

# A host was scanned if so many of its ports were tried, and so many ports raised alarms.
SCANNED_PORTS, FLAGGED_PORTS = 10, 5
UNFLAGGED_PROBES = 16  # a scan's first probes raise no alarm, since they have no context yet
ROUNDING = 0.01  # percent; tolerance for float32, since the share is rounded down
CATEGORY = "Detection of a Network Scan"
RECONNAISSANCE = ("TA0043", "Reconnaissance")
DISCOVERY = ("TA0007", "Discovery")
# Most of a fast scan looks like a flood, and asking a service its version like a break-in.
ABSORBS = {"floods": 20, "remote_access": 1}


def failed_share(probe: Sample) -> float:
    """Of all that the source tried lately. Only its failures raise alarms, so they cannot tell."""
    unit = "ports" if probe["ports_tried"] >= probe["hosts_tried"] else "hosts"
    return min(probe[f"{unit}_failed"] / max(probe[f"{unit}_tried"], 1), 1)


def restate(scan: Summary) -> dict[str, float]:
    ports, hosts, share = scan.counts.ports, scan.counts.targets, failed_share(scan.typical)
    return {
        "ports_tried": ports,
        "ports_failed": round(ports * share),
        "hosts_tried": hosts,
        "hosts_in_a_row": min(round(scan.typical["hosts_in_a_row"]), hosts),
        **dict.fromkeys(("hosts_failed", "admin_hosts_failed"), round(hosts * share)),
    }


def sentence(scan: Summary) -> str:
    counts = scan.counts
    what = f"{scan.whom} on {scan.where}" if counts.ports == 1 else f"{scan.where} of {scan.whom}"
    failed = int(100 * failed_share(scan.typical) + ROUNDING)
    return f"{scan.who} tried {what} in {scan.span}; {failed}% refused or unanswered"


def severity(scan: Summary) -> int:
    return by_attempts(scan, scan.totals.probes.distinct)


def is_port_scan(totals: Totals) -> bool:
    """Once one host has been scanned, that matters more than the sweep that found it."""
    has_scanned = totals.ports_tried >= SCANNED_PORTS and totals.ports.distinct >= FLAGGED_PORTS
    return has_scanned or totals.ports.distinct >= totals.targets.distinct


def count(totals: Totals, latest: Sample, absorbed_connections: int) -> Counts:
    def with_unflagged(flagged: int, tried: float) -> int:
        most = flagged + absorbed_connections + UNFLAGGED_PROBES
        return flagged if flagged == 1 else max(flagged, min(round(tried), most))

    return replace(
        plain_counts(totals, latest, absorbed_connections),
        targets=with_unflagged(totals.targets.distinct, totals.hosts_tried),
        ports=min(with_unflagged(totals.ports.distinct, totals.ports_tried), ALL_PORTS),
    )


PORT_SCAN = Kind(
    name="port_scan",
    signature="Port scan",
    signature_id=1_900_101,
    category=CATEGORY,
    technique=Technique("T1595.002", "Vulnerability Scanning", *RECONNAISSANCE),
    technique_from_inside=Technique("T1046", "Network Service Discovery", *DISCOVERY),
    sentence=sentence,
    severity=severity,
    mark=MarkScope(any_target=True, also_covers=("host_sweep",)),
    absorbs=ABSORBS,
    detectors=(
        DetectorSpec(
            name="port scan",
            turn=30,  # before most floods: a scan of a flooded host must not pass for the flood
            inputs=(
                *("ports_tried", "ports_failed", "hosts_failed_rate", "packet_rate"),
                *("payload_size", "protocol_type", "reply", "refused"),
            ),
            gate=UNSUCCESSFUL,
            label_thresholds={"ports_tried": 9},
            caps={"ports_tried": 200, "ports_failed": 200},
        ),
    ),
)
HOST_SWEEP = Kind(
    name="host_sweep",
    signature="Host sweep",
    signature_id=1_900_102,
    category=CATEGORY,
    technique=Technique("T1595.001", "Scanning IP Blocks", *RECONNAISSANCE),
    technique_from_inside=Technique("T1018", "Remote System Discovery", *DISCOVERY),
    sentence=sentence,
    severity=severity,
    mark=MarkScope(any_target=True),
    absorbs=ABSORBS,
    detectors=(
        DetectorSpec(
            name="host sweep",
            turn=60,
            inputs=(
                *("hosts_tried", "hosts_failed", "hosts_in_a_row", "admin_hosts_failed"),
                *("hosts_failed_rate", "hosts_alike_rate"),
                *("protocol_type", "reply", "refused", "to_group"),
            ),
            gate=UNSUCCESSFUL,
            label_thresholds={"hosts_in_a_row": 9, "admin_hosts_failed": 8, "hosts_failed": 100},
            also_required={"hosts_failed": 8},  # a monitor's neighbours answer it
            caps=dict.fromkeys(
                ("hosts_tried", "hosts_failed", "hosts_in_a_row", "admin_hosts_failed"), 400
            ),
            sameness="hosts_alike_rate",
            cost=300,
        ),
    ),
)

SCANS = Family(
    name="scans",
    attack_class="probe",
    grouping=Grouping(
        owner="source",
        probes=3,
        within_seconds=300,
        pause_seconds=900,
        aggregate_at=10,
        aggregate_min_ports=5,  # or a sweep would start an aggregate at every host
        recounts_old_connections=False,
    ),
    kinds=(PORT_SCAN, HOST_SWEEP),
    generic_kind=PORT_SCAN,
    choose_kind=lambda scan: PORT_SCAN if is_port_scan(scan.totals) else HOST_SWEEP,
    has_widened=lambda now, then: is_port_scan(now) and not is_port_scan(then),
    count=count,
    restate=restate,
)
