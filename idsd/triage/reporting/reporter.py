"""Turns an incident's state into an alert: who, what, how bad, and why the model thought so."""

import base64
import hashlib

import numpy as np

from idsd.attacks.kind import Kind
from idsd.attacks.registry import KINDS
from idsd.attacks.severity import CRITICAL
from idsd.attacks.summary import Sample, Summary
from idsd.capture.blocks import ORIGINATOR, RESPONDER
from idsd.common.addresses import address_text
from idsd.common.home import Home
from idsd.detect.model import Model
from idsd.detect.verdicts import CLASSES
from idsd.triage.alerts import Alert, Direction, Host, Incident, Phase
from idsd.triage.grouping.side_effects import PacketsBetween
from idsd.triage.grouping.state import IncidentState
from idsd.triage.reporting import reasons
from idsd.triage.reporting.hosts import HostNamer, OwnNames, with_domains
from idsd.triage.reporting.open_ports import OpenPorts
from idsd.triage.reporting.samples import flow_of
from idsd.triage.settings import TriageSettings

SHOWN_SAMPLES, NAMED_HOSTS = 8, 5
ID_LENGTH = 10
PROBE_SLACK_SECONDS = 120  # a scan's first and last probes may raise no alarm
BOTH_ENDS = ORIGINATOR | RESPONDER
# Of an incident's alarms. A forger can use the address of a real client, whose own connections are
# then flagged too, so a few handshakes prove nothing.
VERIFIED_SHARE = 0.75
DIRECTIONS: dict[tuple[bool, bool], Direction] = {
    (False, True): "inbound",
    (True, False): "outbound",
    (True, True): "internal",
    (False, False): "external",
}


class Reporter:
    def __init__(
        self,
        model: Model,
        settings: TriageSettings,
        sensor: str,
        home: Home,
        open_ports: OpenPorts,
        own_names: OwnNames,
    ) -> None:
        self.model, self.settings, self.sensor = model, settings, sensor
        self.home, self.open_ports = home, open_ports
        self.own_names = own_names
        self.hosts = HostNamer(settings.host_names, own_names)

    def rate(self, state: IncidentState) -> bool:
        """Sets the incident's kind and severity, and says whether it got worse."""
        totals, latest, before = state.totals, state.samples[-1], state.severity
        summary = self._summarise(state, latest, totals.sources.busiest, totals.targets.busiest)
        state.kind = _choose_kind(state, summary)
        is_doubtful = self.model.is_trained_on_kdd and not reasons.is_without_model(latest)
        is_low = is_doubtful or state.is_background
        if not is_low:
            own = min(before, _kind_of(state, latest, state.kind).severity(summary))
            state.severity = CRITICAL if state.break_in else state.family.rate(summary, own)
        return state.severity < before

    def report(
        self, state: IncidentState, phase: Phase, between: PacketsBetween, news: Sample | None
    ) -> Alert:
        """`news` is an alarm that changed the incident, and whose hosts the alert is to name."""
        totals = state.totals
        typical, source, target = _typical(state, between)
        shown = state.login or news or typical
        if shown is not typical or news:
            source, target = shown.source, shown.target
            state.participants.add_named(shown)
        if phase == "opened":
            state.id = _identify(state)
        if phase in ("opened", "ongoing"):
            state.named = source, target
            state.reasons = reasons.explain(news or typical, state.family, self.model)
        self.rate(state)

        summary = self._summarise(state, news or typical, source, target, shown is news)
        summary.attacker, summary.target = attacker, victim = self._name_ends(
            state, shown, source, target
        )
        if state.family.attack_class == "probe":
            self._add_open_ports(summary, source, target, phase)
        if state.is_case and summary.counts.sources > 1:
            summary.hosts = self._hosts_of_case(state)
        kind = _choose_kind(state, summary)
        samples = _shown(state)
        state.flows = {each: state.flows.get(each) or flow_of(each) for each in (*samples, shown)}
        inside = summary.from_inside, state.participants.is_inside(target, self.home)
        incident = Incident(
            id=state.id,
            sensor=self.sensor,
            kdd_class=state.family.attack_class,
            kind=kind.name,
            subject=state.family.subject(shown),
            signature=kind.signature,
            signature_id=kind.signature_id,
            category=kind.category,
            sentence="Background noise: " * state.is_background
            + _tenant_of(shown)
            + state.family.tell(summary, _kind_of(state, summary.typical, kind))
            + f"; {state.break_in}" * bool(state.break_in),
            severity=state.severity,
            confidence=round(totals.confidence / totals.alarms, 3),
            technique=kind.choose_technique(summary) or kind.technique,
            attacker=attacker,
            target=victim,
            direction=DIRECTIONS[inside],
            source_verified=totals.verified >= VERIFIED_SHARE * totals.alarms
            and any(each.is_verified and each.source == source for each in (*state.samples, shown)),
            start=totals.start,
            unflagged_seconds=_unflagged_seconds(state),
            last=max(totals.last, state.absorbed_last),
            counts=summary.counts,
            participants=with_domains(
                state.participants.listed(totals, self.home, self.hosts.listed), state.samples
            ),
            reasons=reasons.restated(state.reasons, state.family, summary),
            flow=state.flows[shown],
            samples=tuple(state.flows[each] for each in samples),
            suppressed_by=state.cause,
            examples=_examples(state, kind),
        )
        return Alert(phase, incident, np.array([each.attributes for each in state.samples]))

    def _hosts_of_case(self, state: IncidentState) -> list[Host]:
        latest = {each.observation["device"] or each.source: each for each in state.samples}
        return [self.hosts.home_host(it.source, [it]) for it in [*latest.values()][:NAMED_HOSTS]]

    def _add_open_ports(self, summary: Summary, source: bytes, target: bytes, phase: Phase) -> None:
        totals = summary.totals
        since = totals.clock - (totals.last - totals.start) - PROBE_SLACK_SECONDS
        # An earlier alert must not depend on how much later traffic its batch happened to hold.
        until = totals.clock + PROBE_SLACK_SECONDS * (phase == "ended")
        summary.open_ports = self.open_ports.of_host(source, target, since, until)
        hosts = self.open_ports.of_port(source, totals.ports.low, since, until)
        summary.open_hosts = [self.hosts.listed(each) for each in hosts]

    def _summarise(
        self,
        state: IncidentState,
        typical: Sample,
        source: bytes,
        target: bytes,
        is_news: bool = False,
    ) -> Summary:
        return Summary(
            state.totals,
            state.family.count(state.totals, typical, state.absorbed_connections),
            typical,
            self.hosts.listed(source),
            self.hosts.listed(target),
            state.participants.is_inside(source, self.home),
            state.earlier_incidents,
            state.login,
            is_news,
            _source_network(state),
            state.samples,
        )

    def _name_ends(
        self, state: IncidentState, shown: Sample, source: bytes, target: bytes
    ) -> tuple[Host, Host]:
        samples = shown, *reversed(state.samples)

        def named(address: bytes) -> Host:
            if state.participants.is_inside(address, self.home):
                return self.hosts.home_host(address, samples)
            return self.hosts.outside_host(address, samples)

        # A spoofer uses another's address, so that host's own name would blame the wrong one.
        is_spoofer = state.family.grouping.split_by == "src_mac"
        attacker = self.hosts.with_mac(source, samples) if is_spoofer else named(source)
        victim = named(target)
        if state.family.attack_class == "anomaly" and shown.observation["local"] == BOTH_ENDS:
            victim = self.hosts.proxied_peer(target, shown) or victim
        return attacker, victim


def _tenant_of(sample: Sample) -> str:
    tenant = sample.observation["tenant"]
    return f"On VLAN {tenant}: " if tenant else ""


def _unflagged_seconds(state: IncidentState) -> float:
    first = state.samples[0]
    began = float(first.observation["last"]) - KINDS[first.kind_id].age(first)
    return max(state.totals.start - began, 0.0)


def _source_network(state: IncidentState) -> str:
    totals = state.totals
    if (
        totals.is_aggregate
        or totals.sources.distinct == 1
        or state.family.grouping.owner in ("target", "case")
    ):
        return ""
    return f"{address_text(totals.sources.busiest[:8] + bytes(8))}/64"


def _choose_kind(state: IncidentState, summary: Summary) -> Kind:
    family, alarms = state.family, state.totals.alarms_by_kind
    if state.is_background and family.noise:
        return family.noise.kind
    if family.choose_kind:
        return family.choose_kind(summary)
    return family.kinds[alarms.index(max(alarms))]


def _kind_of(state: IncidentState, sample: Sample, incident_kind: Kind) -> Kind:
    """The kind that words and rates a sample. In a case, each alarm has figures of its own kind."""
    return KINDS[sample.kind_id] if state.is_case else incident_kind


def _examples(state: IncidentState, kind: Kind) -> tuple[dict[str, float], ...]:
    if not kind.mark.traits:
        return ()
    own = [each for each in state.spread_samples(SHOWN_SAMPLES) if KINDS[each.kind_id] is kind]
    return tuple({name: round(each[name], 3) for name in kind.mark.traits} for each in own)


def _typical(state: IncidentState, between: PacketsBetween) -> tuple[Sample, bytes, bytes]:
    """The latest sample between the busiest ends, at the busiest port if any; and those ends.

    Among scattered sources the busiest is often the only real host, so an ordinary one is named.
    """
    totals = state.totals
    sources, targets = totals.sources, totals.targets
    pairs = {(each.source, each.target) for each in state.samples}
    packets = {pair: between(state.slot, *pair) for pair in pairs}
    if state.is_case:  # the most telling kind has the lowest number
        sample = max(
            reversed(state.samples), key=lambda it: (-it.kind_id, packets[it.source, it.target])
        )
        sample = next(it for it in reversed(state.samples) if it.channel == sample.channel)
        return sample, sample.source, sample.target
    if sources.is_scattered:
        sample = min(reversed(state.samples), key=lambda each: packets[each.source, each.target])
        return sample, sample.source, sample.target if targets.distinct == 1 else targets.busiest
    sample = max(
        reversed(state.samples),
        key=lambda each: (
            packets[each.source, each.target],
            each.port == totals.ports.low,
            each.observation["last"],
        ),
    )
    is_as_busy = packets[sample.source, sample.target] >= min(sources.count, targets.count)
    if is_as_busy and 1 in (sources.distinct, targets.distinct):
        return sample, sample.source, sample.target  # it has a flow to show
    return sample, sources.busiest, targets.busiest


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
    breadth = state.totals.is_aggregate + state.is_background
    facts = (attack_class, breadth, str(state.cause), first.source, first.target)
    moment = first.alarm[["start", "last", "port"]][0].tolist(), int(first.observation["src_port"])
    # One connection may open an incident for each of several signatures or added models.
    code = state.family.subject(first) if state.family.grouping.split_by == "code" else ""
    digest = hashlib.sha256((repr((facts, moment)) + _tenant_of(first) + code).encode()).digest()
    return base64.b32encode(digest).decode().lower()[:ID_LENGTH]
