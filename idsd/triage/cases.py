"""A case: a group that has reached its threshold, with the samples that Python keeps of it."""

import struct
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from idsd.detect.verdicts import Reason
from idsd.triage.alarms import Alarms
from idsd.triage.alerts import Cause

MOST_SAMPLES = 64
# A host was scanned if so many of its ports were tried, and so many ports raised alarms.
SCANNED_PORTS, FLAGGED_PORTS = 10, 5


class Tally(Struct, frozen=True):
    high: int
    low: int
    count: int  # the busiest item's packets
    distinct: int

    @property
    def busiest(self) -> bytes:
        return struct.pack("=QQ", self.high, self.low)


class Group(Struct, frozen=True):
    """A copy of the compiled group's counts."""

    kind: int
    lane: int
    crowd: int
    clock: float  # of its latest alarm
    start: float
    last: float
    confidence: float  # summed
    ports_tried: float  # the peaks of three context attributes
    hosts_tried: float
    context_logins: float
    alarms: int
    connections: int
    packets: int
    failed: int
    failed_logins: int
    accepted_logins: int
    sources: Tally
    targets: Tally
    ports: Tally
    probes: Tally

    @property
    def is_port_scan(self) -> bool:
        """Once one host has been scanned, that matters more than the sweep that found it."""
        has_scanned = self.ports_tried >= SCANNED_PORTS and self.ports.distinct >= FLAGGED_PORTS
        return has_scanned or self.ports.distinct >= self.targets.distinct

    @property
    def is_guessing(self) -> bool:
        return self.failed_logins > 0 or self.context_logins >= 1


@dataclass(frozen=True, slots=True)
class Sample:
    alarm: Alarms  # one row
    flow: np.void
    attributes: NDArray[np.float32]
    source: bytes
    target: bytes


@dataclass(slots=True, eq=False)
class Case:
    slot: int
    anchor: bytes  # the address that all its alarms share; empty for a flood of many targets
    cause: Cause | None
    group: Group  # as last read
    samples: list[Sample] = field(default_factory=list)
    login: Sample | None = None  # the latest that was accepted, though it raised no alarm
    strays: int = 0  # connections of another class that it took in
    strays_clock: float = -np.inf
    strays_last: float = -np.inf

    # Set when it opens.
    id: str = ""
    opened: float = 0.0
    reasons: tuple[Reason, ...] = ()
    severity: int = 4
    earlier: int = 0  # recent incidents of guessing from the same source
    announced: Group | None = None  # as people were last told
    reported_alarms: int = 0
    next_reminder: float = 0.0

    @property
    def is_open(self) -> bool:
        return bool(self.id)

    @property
    def active(self) -> float:
        """The clock at its latest alarm."""
        return max(self.group.clock, self.strays_clock)

    def keep(self, sample: Sample) -> None:
        if len(self.samples) == MOST_SAMPLES:
            del self.samples[1::2]
        self.samples.append(sample)

    def spread_samples(self, most: int) -> list[Sample]:
        """Evenly spaced, ending with the latest."""
        step = -(-len(self.samples) // most)
        return self.samples[::-step][::-1]
