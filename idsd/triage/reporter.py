"""Turns a case into an alert: who, what, how bad, and why the model thought so."""

import base64
import hashlib
from socket import IPPROTO_SCTP, IPPROTO_TCP, IPPROTO_UDP

import communityid
import numpy as np

from idsd.common.addresses import Networks, pack_address, to_address
from idsd.detect.model import Model
from idsd.detect.verdicts import CLASSES, PROBE
from idsd.features.attributes import COLUMN, FLAGS, SERVICES
from idsd.triage import severity
from idsd.triage.alarms import ICMP
from idsd.triage.alerts import Alert, Counts, Direction, Flow, Host, Incident, Phase
from idsd.triage.behaviours import name_behaviour
from idsd.triage.cases import Case, Sample
from idsd.triage.sentences import tell
from idsd.triage.settings import TriageSettings
from idsd.triage.strays import PacketsBetween

SHOWN_SAMPLES = 8
ID_LENGTH = 10
ALL_PORTS = 65_536  # a full tally counts some twice
UNFLAGGED_PROBES = 16  # a scan's first probes raise no alarm, since they have no context yet
DIRECTIONS: dict[tuple[bool, bool], Direction] = {
    (False, True): "inbound",
    (True, False): "outbound",
    (True, True): "internal",
    (False, False): "external",
}
_COMMUNITY = communityid.CommunityID()


class Reporter:
    def __init__(self, model: Model, settings: TriageSettings, sensor: str) -> None:
        self.model, self.settings, self.sensor = model, settings, sensor
        self.home = Networks(settings.home_networks)
        self._names = {pack_address(key): name for key, name in settings.host_names.items()}

    def rate(self, case: Case) -> int:
        return severity.rate(case.group, case.group.sources.busiest in self.home, case.earlier)

    def report(self, case: Case, phase: Phase, packets_between: PacketsBetween) -> Alert:
        group = case.group
        packets, sample = _typical(case, packets_between)
        source, target = group.sources.busiest, group.targets.busiest
        if packets >= min(group.sources.count, group.targets.count) and (
            group.sources.distinct == 1 or group.targets.distinct == 1
        ):
            source, target = sample.source, sample.target  # as busy, and it has a flow to show
        if phase == "opened":
            case.id = _identify(case)
            case.reasons = tuple(self.model.explain(sample.attributes, group.kind))
        case.severity = min(case.severity, self.rate(case))

        flow, counts = _flow(sample), _counts(case)
        attacker, victim = self._host(source, case), self._host(target, case)
        behaviour = name_behaviour(group, sample, flow)
        from_inside = source in self.home
        incident = Incident(
            id=case.id,
            sensor=self.sensor,
            kdd_class=CLASSES[group.kind],
            signature=behaviour.signature,
            signature_id=behaviour.signature_id,
            category=behaviour.category,
            sentence=tell(group, behaviour, attacker, victim, counts),
            severity=case.severity,
            confidence=round(group.confidence / group.alarms, 3),
            technique=(behaviour.technique_from_inside if from_inside else None)
            or behaviour.technique,
            attacker=attacker,
            target=victim,
            direction=DIRECTIONS[from_inside, target in self.home],
            start=group.start,
            last=max(group.last, case.strays_last),
            counts=counts,
            reasons=case.reasons,
            flow=flow,
            samples=tuple(map(_flow, _shown(case))),
            suppressed_by=case.cause,
        )
        return Alert(phase, incident, np.array([each.attributes for each in case.samples]))

    def _host(self, address: bytes, case: Case) -> Host:
        macs = (
            each.flow[f"{end}_mac"].tobytes()
            for each in reversed(case.samples)
            for end in ("src", "dst")
            if each.flow[end].tobytes() == address
        )
        mac = next(macs, b"") if address in self.home else b""
        shown = mac.hex(":") if any(mac) else None
        return Host(str(to_address(address)), self._names.get(address), shown)


def _typical(case: Case, packets_between: PacketsBetween) -> tuple[int, Sample]:
    """The latest sample between the busiest ends, at the busiest port if there is one."""
    ranks = [
        (
            packets_between(case.slot, each.source, each.target),
            int(each.alarm["port"][0]) == case.group.ports.low,
            at,
        )
        for at, each in enumerate(case.samples)
    ]
    packets, _, at = max(ranks)
    return packets, case.samples[at]


def _shown(case: Case) -> list[Sample]:
    """Each connection once, as last seen."""
    latest = {int(each.flow["id"]): each for each in case.spread_samples(SHOWN_SAMPLES)}
    if case.login:
        latest[int(case.login.flow["id"])] = case.login
    return list(latest.values())


def _identify(case: Case) -> str:
    """The same in every replay of the same traffic, and different for any other."""
    first = case.samples[0]
    facts = (case.group.kind, case.group.crowd, str(case.cause), first.source, first.target)
    moment = first.alarm[["start", "last", "port"]][0].tolist(), int(first.flow["src_port"])
    digest = hashlib.sha256(repr((facts, moment)).encode()).digest()
    return base64.b32encode(digest).decode().lower()[:ID_LENGTH]


def _counts(case: Case) -> Counts:
    group = case.group

    def with_unflagged(flagged: int, tried: float) -> int:
        if group.kind != PROBE or flagged == 1:
            return flagged
        return max(flagged, min(round(tried), flagged + case.strays + UNFLAGGED_PROBES))

    return Counts(
        alarms=group.alarms,
        connections=group.connections,
        packets=group.packets,
        sources=group.sources.distinct,
        targets=with_unflagged(group.targets.distinct, group.hosts_tried),
        ports=min(with_unflagged(group.ports.distinct, group.ports_tried), ALL_PORTS),
        failed=group.failed,
        failed_logins=max(group.failed_logins, round(group.context_logins)),
        accepted_logins=group.accepted_logins,
    )


def _flow(sample: Sample) -> Flow:
    row = sample.flow
    near, far = ("dst", "src") if row["reversed"] else ("src", "dst")
    src, dst = to_address(sample.source), to_address(sample.target)
    protocol, src_port, dst_port = (
        int(row["protocol"]),
        *map(int, (row[f"{near}_port"], row[f"{far}_port"])),
    )
    has_ports = protocol in (IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP, *ICMP)
    ends = (
        (src.packed, dst.packed) if src.version == dst.version else (sample.source, sample.target)
    )
    ports = (src_port, dst_port) if has_ports else ()
    return Flow(
        id=int(row["id"]),
        start=float(row["start"]),
        last=float(row["last"]),
        src=str(src),
        dst=str(dst),
        src_port=src_port,
        dst_port=dst_port,
        protocol=protocol,
        service=SERVICES[int(sample.attributes[COLUMN["service"]])],
        state=FLAGS[int(sample.attributes[COLUMN["flag"]])],
        src_packets=int(row[f"{near}_packets"]),
        dst_packets=int(row[f"{far}_packets"]),
        src_bytes=int(row[f"{near}_bytes"]),
        dst_bytes=int(row[f"{far}_bytes"]),
        interface=int(row["interface"]),
        community_id=_COMMUNITY.calc(communityid.FlowTuple(protocol, *ends, *ports)),
    )
