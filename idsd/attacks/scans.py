"""Port scans and host sweeps. One source's probes are one incident."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from idsd.attacks.judges import UNSUCCESSFUL, Columns, DetectorSpec, Rule
from idsd.attacks.kind import Family, Grouping, Kind, MarkScope, Noise, Technique
from idsd.attacks.polling import POLLING
from idsd.attacks.severity import by_attempts
from idsd.attacks.summary import (
    ALL_PORTS,
    Counts,
    Sample,
    Summary,
    Totals,
    counted,
    listed,
    plain_counts,
    port_name,
)

# A host counts as scanned if this many of its ports were tried, and this many raised alarms.
SCANNED_PORTS, FLAGGED_PORTS = 10, 5
UNFLAGGED_PROBES = 40  # a scan's first probes raise no alarm, since they have no context yet
ANSWERED_SWEEP_HOSTS = 40  # in a row; an administrator's pass over a rack is smaller
# What the fading count of the smallest sweep has fallen to when a monitor's next round comes.
POLLED_HOSTS = 2.5
SLOW_PORTS, SLOW_HOSTS = 20, 30  # that have failed today
MISSED_NEIGHBOURS = 40
ROUNDING = 0.01  # percent; tolerance for float32, since the share is rounded down
CATEGORY = "Detection of a Network Scan"
RECONNAISSANCE = ("TA0043", "Reconnaissance")
DISCOVERY = ("TA0007", "Discovery")
# Most of a fast scan also looks like a flood, and a version probe looks like a break-in.
ABSORBS = {"floods": 20, "remote_access": 1}


def failed_share(probe: Sample) -> float:
    """The share of the source's recent tries that failed.

    It is read from the attributes, since the alarms hold only the failures.
    """
    if probe["ports_tried"] >= probe["hosts_tried"]:
        return min(probe["ports_failed"] / max(probe["ports_tried"], 1), 1)
    return min(probe["hosts_unreached"] / probe["hosts_tried"], 1)


def restate(scan: Summary) -> dict[str, float]:
    ports, hosts, share = scan.counts.ports, scan.counts.targets, failed_share(scan.typical)
    return {
        **{
            name: max(round(scan.typical[name]), count if scan.counts.sources == 1 else 0)
            for name, count in (
                ("ports_failed_today", ports),
                ("hosts_failed_today", hosts),
                ("neighbours_missed", hosts),
            )
        },
        "ports_tried": ports,
        # A half-open probe counts as failed, although it found its port open.
        "ports_failed": min(round(ports * share), ports - len(scan.open_ports)),
        "hosts_tried": hosts,
        "hosts_in_a_row": min(round(scan.typical["hosts_in_a_row"]), hosts),
        **dict.fromkeys(("hosts_failed", "admin_hosts_failed"), round(hosts * share)),
    }


def sentence(scan: Summary) -> str:
    counts = scan.counts
    what = f"{scan.whom} on {scan.where}" if counts.ports == 1 else f"{scan.where} of {scan.whom}"
    failed = int(100 * failed_share(scan.typical) + ROUNDING)
    found = ""
    if counts.ports == 1 and scan.open_hosts:
        found = f"; found it open on {listed(scan.open_hosts, 3)}"
    elif scan.open_ports:
        found = f"; found {listed([port_name(port) for port in scan.open_ports])} open"
        found += f" on {scan.target}" * (counts.targets > 1)
    if found:
        failed = min(failed, 99)  # a half-open probe counts as failed, though it found its port
    return f"{scan.who} tried {what} in {scan.span}; {failed}% refused or unanswered{found}"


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


def is_answered_sweep(rows: Columns) -> NDArray[np.bool_]:
    """Whether it sweeps hosts that answer.

    A monitor's later rounds raise alarms too, since polling.py needs them to recognise it.
    """
    in_a_row = rows["hosts_in_a_row"]
    is_large = (in_a_row >= ANSWERED_SWEEP_HOSTS) & (rows["probe"] > 0)
    is_futile = (rows["failed"] > 0) | (rows["empty"] > 0)
    has_returned = (rows["returning"] > 0) & is_futile & (in_a_row >= POLLED_HOSTS)
    return (is_large & (rows["empty"] > 0)) | has_returned


def is_slow_scan(rows: Columns) -> NDArray[np.bool_]:
    is_wide = (rows["ports_failed_today"] >= SLOW_PORTS) | (
        rows["hosts_failed_today"] >= SLOW_HOSTS
    )
    return is_wide & (rows["probe"] > 0) & (rows["failed"] > 0)


def slow_sentence(scan: Summary) -> str:
    ports = max(round(scan.typical["ports_failed_today"]), scan.counts.ports)
    hosts = max(round(scan.typical["hosts_failed_today"]), scan.counts.targets)
    what = f"{counted(ports, 'port')} of {scan.whom}"
    if hosts > ports:
        what = f"{counted(hosts, 'host')} on {scan.where}"
    return f"{scan.who} slowly tried at least {what} in vain, over hours"


def neighbour_sentence(sweep: Summary) -> str:
    asked = f"at least {restate(sweep)['neighbours_missed']:,} neighbours"
    return f"{sweep.who} asked for {asked}, such as {sweep.target}, in {sweep.span}"


def choose_kind(scan: Summary) -> Kind:
    """Port scan or host sweep is decided by the counts of ports and hosts, not by the detector."""
    alarms = dict(zip(SCANS.kinds, scan.totals.alarms_by_kind, strict=False))
    if is_port_scan(scan.totals) and alarms[PORT_SCAN]:
        return PORT_SCAN
    most = max(alarms, key=alarms.__getitem__)
    if most in (SLOW_SCAN, NEIGHBOUR_SWEEP):
        return most
    return PORT_SCAN if is_port_scan(scan.totals) else HOST_SWEEP


def from_inside(technique: Technique) -> Callable[[Summary], Technique | None]:
    return lambda scan: technique if scan.from_inside else None


PORT_SCAN = Kind(
    name="port_scan",
    meaning="One source tries many ports of a host.",
    advice="Inside: find out who ran it. Outside: close what need not be open.",
    signature="Port scan",
    signature_id=1_900_101,
    category=CATEGORY,
    technique=Technique("T1595.002", "Vulnerability Scanning", *RECONNAISSANCE),
    choose_technique=from_inside(Technique("T1046", "Network Service Discovery", *DISCOVERY)),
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
    meaning="One source tries one port, or pings, on many hosts.",
    advice="Inside: check the source for a worm. Mark inventory tools false.",
    signature="Host sweep",
    signature_id=1_900_102,
    category=CATEGORY,
    technique=Technique("T1595.001", "Scanning IP Blocks", *RECONNAISSANCE),
    choose_technique=from_inside(Technique("T1018", "Remote System Discovery", *DISCOVERY)),
    sentence=sentence,
    severity=severity,
    mark=MarkScope(any_target=True),
    rule=Rule(holds=is_answered_sweep, reasons={"hosts_in_a_row": 1}, is_fallback=True),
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
SLOW_SCAN = replace(
    PORT_SCAN,
    name="slow_scan",
    meaning="Over hours, one source tries 20 ports in vain, or an admin port on 30 hosts.",
    advice="Treat it as a scan that tries to hide.",
    signature="Slow scan",
    signature_id=1_900_103,
    sentence=slow_sentence,
    mark=MarkScope(any_target=True),
    detectors=(),
    rule=Rule(
        holds=is_slow_scan,
        reasons={"ports_failed_today": 0, "hosts_failed_today": 0},
        is_fallback=True,
    ),
    is_decisive=True,
    pause_seconds=4 * 3600,
)
NEIGHBOUR_SWEEP = replace(
    HOST_SWEEP,
    name="neighbour_sweep",
    meaning="A host asks by ARP or neighbour discovery for 40 or more absent neighbours.",
    advice="Find the device by its MAC address. Discovery apps do this too.",
    signature="ARP or neighbour sweep",
    signature_id=1_900_104,
    sentence=neighbour_sentence,
    detectors=(),
    rule=Rule(
        holds=lambda rows: rows["neighbours_missed"] >= MISSED_NEIGHBOURS,
        reasons={"neighbours_missed": 0},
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
        aggregate_min_ports=5,
        recounts_old_connections=False,
    ),
    kinds=(PORT_SCAN, HOST_SWEEP, SLOW_SCAN, NEIGHBOUR_SWEEP),
    grace=POLLING,
    generic_kind=PORT_SCAN,
    choose_kind=choose_kind,
    has_widened=lambda now, then: is_port_scan(now) and not is_port_scan(then),
    count=count,
    restate=restate,
    noise=Noise(SLOW_SCAN, place=lambda probe: probe.target),
)
