"""An operator's verdict on an incident, and what else it applies to. A mark is plain data."""

import math
import time
from collections.abc import Collection, Sequence
from ipaddress import ip_network
from typing import Annotated, Literal

from msgspec import Meta, Struct

from idsd.attacks.kind import Kind
from idsd.attacks.registry import KIND_BY_NAME
from idsd.attacks.summary import ALL_PORTS
from idsd.triage.alerts import Counts, Direction, Incident
from idsd.triage.filtering.domains import parse_domain

Verdict = Literal["false", "true"]
Time = Annotated[float, Meta(ge=-1e10, le=1e11)]  # in seconds since the epoch; fits a calendar

FEW_HOSTS = 4  # if an incident has more hosts than this, its mark covers their subnets
SUBNET_BITS = {4: 24, 6: 64}
GROWTH = 4  # a recurrence may be this many times as large
MANY_PORTS, SPARE_PORTS = 10, 3  # the count of a scan's ports is an estimate, and may fall short
# Fields of Counts that limit a whole recurrence. A kind's `amounts` limit each stretch of its time.
BREADTHS = ("sources", "targets", "ports")
MIN_AMOUNT_LIMIT = 10
# An incident shorter than STEADY_SECONDS is a burst. Its mark allows its size once in
# BURST_SECONDS, and so does not cover traffic that keeps up the burst's rate.
STEADY_SECONDS, BURST_SECONDS = 300.0, 3600.0


class Scope(Struct, frozen=True, kw_only=True):
    """What counts as a recurrence of a marked incident."""

    kind: str
    subject: str  # such as a tunnel's domain; empty for most kinds
    direction: Direction
    sources: tuple[str, ...]  # addresses, and home subnets
    targets: tuple[str, ...] | None  # as `sources`, or None for any in that direction
    ports: tuple[int, ...]  # as in Participants
    other_ports: int  # how many more it tried, which are not known by number
    limits: dict[str, int]  # by the name of a field of Counts
    limit_seconds: Annotated[float, Meta(gt=0, le=1e11)]  # the stretch that amounts count over
    # Named peers, wherever their addresses are. `targets` then holds only those without a name.
    domains: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in KIND_BY_NAME:
            raise ValueError(f"there is no kind {self.kind!r}")
        if unknown := self.limits.keys() - {*Counts.__struct_fields__}:
            raise ValueError(f"there is no count {unknown.pop()!r}")
        for network in (*self.sources, *(self.targets or ())):
            ip_network(network)
        for domain in self.domains:
            parse_domain(domain)

    @property
    def attack(self) -> Kind:
        return KIND_BY_NAME[self.kind]


class Original(Struct, frozen=True, kw_only=True):
    """Recognises the marked incident itself when its traffic is replayed."""

    start: Time
    last: Time
    accepted_logins: int
    unlisted_sources: int  # how many were too many to keep
    unlisted_targets: int


class Mark(Struct, frozen=True, kw_only=True):
    incident_id: str
    verdict: Verdict
    scope: Scope
    original: Original
    marked: Time
    expires: Time | None = None
    note: str = ""
    examples: tuple[dict[str, float], ...] = ()  # of an outbound incident's alarms
    filter: bytes = b""  # trained on those; see lessons.py

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()


def make_mark(
    incident: Incident,
    verdict: Verdict,
    *,
    marked: float,
    expires: float | None = None,
    note: str = "",
) -> Mark:
    counts, participants = incident.counts, incident.participants
    original = Original(
        start=incident.start,
        last=max([incident.last, *(flow.last for flow in incident.samples)]),  # with its login
        accepted_logins=counts.accepted_logins,
        unlisted_sources=max(counts.sources - len(participants.sources), 0),
        unlisted_targets=max(counts.targets - len(participants.targets), 0),
    )
    return Mark(
        incident_id=incident.id,
        verdict=verdict,
        scope=scope_of(incident),
        original=original,
        marked=marked,
        expires=expires,
        note=note,
        examples=incident.examples if incident.direction == "outbound" else (),
    )


def scope_of(incident: Incident) -> Scope:
    counts, participants = incident.counts, incident.participants
    unknown_ports = max(counts.ports - len(participants.ports), 0)
    seconds = incident.last - incident.start
    limits = {name: _round_up(GROWTH * getattr(counts, name)) for name in BREADTHS}
    declared = KIND_BY_NAME[incident.kind].mark
    other_ports = unknown_ports + (SPARE_PORTS if counts.ports >= MANY_PORTS else 0)
    if declared.any_breadth:
        limits, other_ports = {"sources": limits["sources"]}, ALL_PORTS
    for name in declared.amounts:
        if amount := getattr(counts, name):
            limits[name] = _round_up(max(GROWTH * amount, MIN_AMOUNT_LIMIT))
    targets = _networks(participants.targets, counts.targets, participants.home)
    domains = () if declared.any_target else participants.domains
    if domains:  # a name may move among any number of addresses
        targets = participants.unnamed_targets
        del limits["targets"]
    return Scope(
        kind=incident.kind,
        subject=incident.subject,
        direction=incident.direction,
        sources=_networks(participants.sources, counts.sources, participants.home),
        targets=None if declared.any_target else targets,
        domains=domains,
        ports=tuple(sorted(participants.ports)),
        other_ports=other_ports,
        limits=limits,
        limit_seconds=seconds if seconds >= STEADY_SECONDS else BURST_SECONDS,
    )


def subnet_of(address: str) -> str:
    return str(ip_network((address, SUBNET_BITS[ip_network(address).version]), strict=False))


def _networks(hosts: Sequence[str], count: int, home: Collection[str]) -> tuple[str, ...]:
    """An outside host is never widened to its subnet, since its neighbours are strangers."""
    if count <= FEW_HOSTS:
        return tuple(hosts)
    subnets = sorted({subnet_of(host) for host in hosts if host in home})
    return (*subnets, *(host for host in hosts if host not in home))


def _round_up(number: int) -> int:
    """To two significant digits."""
    unit = 10 ** max(len(str(number)) - 2, 0)
    return int(math.ceil(number / unit) * unit)
