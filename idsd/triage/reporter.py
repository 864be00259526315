"""Turns an incident's state into an alert: who, what, how bad, and why the model thought so."""

import base64
import hashlib
from socket import IPPROTO_SCTP, IPPROTO_TCP, IPPROTO_UDP

import communityid
import numpy as np

from idsd.attacks.kind import Kind
from idsd.attacks.registry import KINDS
from idsd.attacks.summary import Sample, Summary
from idsd.common.addresses import pack_address, to_address
from idsd.common.home import Home
from idsd.detect.model import Model
from idsd.detect.rules import departures, rule_reasons
from idsd.detect.verdicts import CLASSES, Reason
from idsd.triage.alarms import ICMP
from idsd.triage.alerts import Alert, Direction, Flow, Host, Incident, Phase
from idsd.triage.settings import TriageSettings
from idsd.triage.side_effects import PacketsBetween
from idsd.triage.state import IncidentState

SHOWN_SAMPLES = 8
ID_LENGTH = 10
DIRECTIONS: dict[tuple[bool, bool], Direction] = {
    (False, True): "inbound",
    (True, False): "outbound",
    (True, True): "internal",
    (False, False): "external",
}
_COMMUNITY = communityid.CommunityID()


class Reporter:
    def __init__(self, model: Model, settings: TriageSettings, sensor: str, home: Home) -> None:
        self.model, self.settings, self.sensor = model, settings, sensor
        self.home = home
        self._names = {pack_address(key): name for key, name in settings.host_names.items()}

    def rate(self, state: IncidentState) -> bool:
        """Sets the incident's kind and severity, and says whether it got worse."""
        totals, before = state.totals, state.severity
        summary = self._summarise(
            state, state.samples[-1], totals.sources.busiest, totals.targets.busiest
        )
        state.kind = _choose_kind(state, summary)
        state.severity = min(before, state.kind.severity(summary))
        return state.severity < before

    def report(self, state: IncidentState, phase: Phase, packets_between: PacketsBetween) -> Alert:
        totals = state.totals
        packets, sample = _typical(state, packets_between)
        source, target = totals.sources.busiest, totals.targets.busiest
        if packets >= min(totals.sources.count, totals.targets.count) and (
            totals.sources.distinct == 1 or totals.targets.distinct == 1
        ):
            source, target = sample.source, sample.target  # as busy, and it has a flow to show
        if phase == "opened":
            state.id = _identify(state)
            state.reasons = tuple(self._explain(state, sample))
        self.rate(state)

        summary = self._summarise(state, sample, source, target)
        kind = _choose_kind(state, summary)
        from_inside = self.home.has(source)
        incident = Incident(
            id=state.id,
            sensor=self.sensor,
            kdd_class=state.family.attack_class,
            kind=kind.name,
            signature=kind.signature,
            signature_id=kind.signature_id,
            category=kind.category,
            sentence=kind.sentence(summary),
            severity=state.severity,
            confidence=round(totals.confidence / totals.alarms, 3),
            technique=(kind.technique_from_inside if from_inside else None) or kind.technique,
            attacker=self._host(source, state),
            target=self._host(target, state),
            direction=DIRECTIONS[from_inside, self.home.has(target)],
            start=totals.start,
            last=max(totals.last, state.absorbed_last),
            counts=summary.counts,
            reasons=state.reasons,
            flow=_flow(sample),
            samples=tuple(map(_flow, _shown(state))),
            suppressed_by=state.cause,
        )
        return Alert(phase, incident, np.array([each.attributes for each in state.samples]))

    def _summarise(
        self, state: IncidentState, typical: Sample, source: bytes, target: bytes
    ) -> Summary:
        return Summary(
            state.totals,
            state.family.count(state.totals, state.absorbed_connections),
            typical,
            Host(str(to_address(source)), self._names.get(source)),
            Host(str(to_address(target)), self._names.get(target)),
            self.home.has(source),
            state.earlier_incidents,
        )

    def _explain(self, state: IncidentState, sample: Sample) -> list[Reason]:
        kind = KINDS[sample.alarm["kind_id"][0]]
        if kind.reasons:
            return departures(kind.reasons(sample), sample.attributes)
        reasons = rule_reasons(kind.rule, sample.attributes) if kind.rule else []
        attack_class = CLASSES.index(state.family.attack_class)
        return reasons or self.model.explain(sample.attributes, attack_class)

    def _host(self, address: bytes, state: IncidentState) -> Host:
        macs = (
            each.observation[f"{end}_mac"].tobytes()
            for each in reversed(state.samples)
            for end in ("src", "dst")
            if each.observation[end].tobytes() == address
        )
        mac = next(macs, b"") if self.home.has(address) else b""
        shown = mac.hex(":") if any(mac) else None
        return Host(str(to_address(address)), self._names.get(address), shown)


def _choose_kind(state: IncidentState, summary: Summary) -> Kind:
    family, alarms = state.family, state.totals.alarms_by_kind
    if family.choose_kind:
        return family.choose_kind(summary)
    return family.kinds[alarms.index(max(alarms))]


def _typical(state: IncidentState, packets_between: PacketsBetween) -> tuple[int, Sample]:
    """The latest sample between the busiest ends, at the busiest port if there is one."""
    ranks = [
        (
            packets_between(state.slot, each.source, each.target),
            each.port == state.totals.ports.low,
            at,
        )
        for at, each in enumerate(state.samples)
    ]
    packets, _, at = max(ranks)
    return packets, state.samples[at]


def _shown(state: IncidentState) -> list[Sample]:
    """Each connection once, as last seen."""
    latest = {int(each.observation["id"]): each for each in state.spread_samples(SHOWN_SAMPLES)}
    if state.login:
        latest[int(state.login.observation["id"])] = state.login
    return list(latest.values())


def _identify(state: IncidentState) -> str:
    """The same in every replay of the same traffic, and different for any other."""
    first = state.samples[0]
    attack_class = CLASSES.index(state.family.attack_class)
    facts = (attack_class, state.totals.is_aggregate, str(state.cause), first.source, first.target)
    moment = first.alarm[["start", "last", "port"]][0].tolist(), int(first.observation["src_port"])
    digest = hashlib.sha256(repr((facts, moment)).encode()).digest()
    return base64.b32encode(digest).decode().lower()[:ID_LENGTH]


def _flow(sample: Sample) -> Flow:
    row = sample.observation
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
        service=sample.symbol("service"),
        state=sample.symbol("flag"),
        src_packets=int(row[f"{near}_packets"]),
        dst_packets=int(row[f"{far}_packets"]),
        src_bytes=int(row[f"{near}_bytes"]),
        dst_bytes=int(row[f"{far}_bytes"]),
        interface=int(row["interface"]),
        community_id=_COMMUNITY.calc(communityid.FlowTuple(protocol, *ends, *ports)),
    )
