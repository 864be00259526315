"""What triage hands to the outputs: snapshots of incidents. The store keeps them as JSON."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from idsd.attacks.kind import Technique as Technique
from idsd.attacks.summary import Counts as Counts
from idsd.detect.explanation import in_words
from idsd.detect.verdicts import Reason
from idsd.features.attributes import ATTRIBUTES, COLUMN

# `updated` only refreshes the counts in the store. `interrupted`: the sensor stopped during it.
Phase = Literal["opened", "ongoing", "updated", "interrupted", "ended"]
Direction = Literal["inbound", "outbound", "internal", "external"]
SEVERITIES = {1: "critical", 2: "high", 3: "medium", 4: "low"}
CACHED_REASONS = 4096


class Host(msgspec.Struct, frozen=True):
    address: str
    name: str | None = None
    mac: str | None = None  # only within the home networks
    vendor: str | None = None  # of its network card
    cloud: str | None = None  # that publishes the address as its own
    name_source: str | None = None  # operator, host, dns, tls, quic, http or proxy
    is_claimed: bool = False  # the client sent this name, and no DNS answer supports it
    is_proxy: bool = False  # `address` is a home proxy's, and `name` the peer behind it

    def __str__(self) -> str:
        if self.is_claimed:
            return f"{self.address} (addressed as {self.name}, which DNS does not confirm)"
        if self.is_proxy:
            return f"{self.address} (proxy to {self.name})"
        if self.name or self.cloud:
            return f"{self.address} ({self.name or f'in {self.cloud}'})"
        return self.address


class Flow(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One of an incident's connections, turned so that `src` is the attacker's end."""

    id: int
    start: float  # seconds since the epoch
    last: float
    src: str
    dst: str
    src_port: int  # ICMP: the type
    dst_port: int  # ICMP: the code, or the type of the reply
    protocol: int
    service: str
    state: str
    src_packets: int
    dst_packets: int
    src_bytes: int  # payload
    dst_bytes: int
    interface: int
    community_id: str
    vlan: int = 0


class Cause(msgspec.Struct, frozen=True):
    """What suppressed an incident."""

    kind: Literal["rule", "mark", "filter"]
    name: str  # the rule's reason, or the ID of the marked incident that it is, or is like

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Participants(msgspec.Struct, frozen=True, kw_only=True):
    """Each list has the busiest first, and then up to 256 in the order of their first alarms."""

    sources: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()  # the protocol << 16 | the target's port, or the ICMP type
    home: tuple[str, ...] = ()  # those of the sources and targets that are home hosts
    # Of its sampled alarms: the keys of the outside peers that have a name, and if there are any,
    # the targets that have none.
    domains: tuple[str, ...] = ()
    unnamed_targets: tuple[str, ...] = ()


class Incident(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    sensor: str
    kdd_class: str
    signature: str  # the kind of behaviour, such as "Port scan"
    signature_id: int  # one for each signature, in Suricata's range for local rules
    category: str  # one of Suricata's stock categories
    sentence: str
    severity: int  # a key of SEVERITIES
    confidence: float  # the mean over its alarms, 0 to 1
    technique: Technique | None
    attacker: Host  # the busiest, where there are many
    target: Host  # the busiest, where there are many
    direction: Direction
    start: float  # the first packet of its alarms, in seconds since the epoch
    last: float  # its latest
    counts: Counts
    reasons: tuple[Reason, ...]
    flow: Flow  # a typical connection from `attacker` to `target`
    samples: tuple[Flow, ...]
    suppressed_by: Cause | None = None
    # Version 1 of the store has none of these.
    kind: str = ""
    subject: str = ""  # the value of the field that its family splits incidents by
    source_verified: bool = False  # `attacker` completed a TCP handshake, so it is not forged
    participants: Participants = Participants()
    examples: tuple[dict[str, float], ...] = ()  # its kind's traits, in a few of its alarms
    sensors: tuple[str, ...] = ()  # in a fleet, those that saw it; `sensor` is then the detector
    unflagged_seconds: float = 0.0  # for which the attack had gone on before `start`
    listings: tuple[str, ...] = ()  # what the indicator lists say of its peers

    @property
    def first_seen(self) -> float:
        """The start that people are told. Marks measure an incident by its alarms alone."""
        return self.start - self.unflagged_seconds


@dataclass(frozen=True, slots=True)
class Alert:
    phase: Phase
    incident: Incident
    # Of a sample of the alarms, for the store.
    attributes: NDArray[np.float32] = field(compare=False, repr=False)
    is_quiet: bool = False  # people have been told this already
    is_late_end: bool = False  # it ends an incident that had no alarm since the sensor restarted
    number: int = field(default=0, compare=False)  # in the store's outbox, once announced

    @property
    def is_announced(self) -> bool:
        """Whether people are told. The store takes every alert, other outputs only these."""
        return self.phase != "updated" and not (self.incident.suppressed_by or self.is_quiet)

    @property
    def is_last(self) -> bool:
        """Whether this run sends no further alert on the incident."""
        return self.phase in ("interrupted", "ended")

    def announcement(self) -> "Alert":
        """As the outputs get it."""
        if self.phase != "interrupted":
            return self
        sentence = f"{self.incident.sentence}; the sensor stopped, and it may still be going on"
        return replace(self, incident=msgspec.structs.replace(self.incident, sentence=sentence))


def describe_reason(reason: Reason) -> str:
    """The attribute's sentence, such as "it tried 31 ports", or else its meaning and value."""
    return _described(reason.attribute, reason.value, reason.normal)


@lru_cache(CACHED_REASONS)
def _described(name: str, value: float | str, normal: float | str) -> str:
    if name not in COLUMN:  # of a stored incident, from another release
        return f"{name}: {value} (normal {normal})"
    attribute = ATTRIBUTES[COLUMN[name]]
    if attribute.sentence and (sentence := attribute.sentence(float(value))):
        return sentence
    if attribute.unit == "bit" and value:
        return attribute.meaning
    unit = attribute.unit
    return f"{attribute.meaning}: {in_words(value, unit)} (normal {in_words(normal, unit)})"
