"""A group of alarms that has reached its threshold, with the samples that Python keeps of it."""

from dataclasses import dataclass, field

import numpy as np

from idsd.attacks.kind import Family, Kind
from idsd.attacks.severity import LOW
from idsd.attacks.summary import Sample, Totals
from idsd.detect.verdicts import Reason
from idsd.triage.alerts import Cause, Flow
from idsd.triage.grouping.participants import ParticipantList

MAX_SAMPLES, FIRST_SAMPLES = 64, 7
BACKGROUND = b"background"  # the anchor of background noise, which is not an address


@dataclass(slots=True, eq=False)
class IncidentState:
    slot: int  # of its group in the compiled table
    family: Family
    kind: Kind  # as last rated
    anchor: bytes  # the address that all its alarms share; empty for an aggregate of targets
    cause: Cause | None
    totals: Totals  # as last read
    packed_totals: bytes = b""  # the same as bytes, to notice a change quickly
    severity: int = LOW  # it falls only where its family rates it anew
    samples: list[Sample] = field(default_factory=list)
    login: Sample | None = None  # the latest that was accepted, though it raised no alarm
    participants: ParticipantList = field(default_factory=ParticipantList)
    flows: dict[Sample, Flow] = field(default_factory=dict)  # of the samples last shown
    # Of the side effects that it absorbed.
    absorbed_connections: int = 0
    absorbed_clock: float = -np.inf
    absorbed_last: float = -np.inf

    # While it is only noise, the incident that counts it.
    background: "IncidentState | None" = None

    # Set when it opens.
    id: str = ""
    opened: float = 0.0
    is_owned: bool = True  # else another detector reports it; here it only absorbs side effects
    reasons: list[Reason] = field(default_factory=list)
    named: tuple[bytes, bytes] = (b"", b"")  # the source and target that people were last told
    newcomers: int = 0  # announced so far
    earlier_incidents: int = 0  # of the same source lately
    break_in: str = ""  # a clause on the break-in at its source, if it follows one
    announced: Totals | None = None  # as people were last told
    told: tuple[str, int] = ("", LOW)  # the sentence and severity that people were last told
    reported_alarms: int = 0
    next_reminder: float = 0.0
    was_interrupted: bool = False  # that is the last that people were told
    alarms_at_stop: int = 0

    @property
    def is_open(self) -> bool:
        return bool(self.id)

    @property
    def has_settled(self) -> bool:
        """Whether it has opened, or has joined the background noise."""
        return self.is_open or self.background is not None

    @property
    def is_background(self) -> bool:
        return self.anchor == BACKGROUND

    @property
    def is_case(self) -> bool:
        return self.family.grouping.owner == "case"

    @property
    def last_active(self) -> float:
        """The clock at its latest alarm."""
        return max(self.totals.clock, self.absorbed_clock)

    def absorb(self, side_effect: "IncidentState") -> None:
        """Counts it as part of this attack, which lasts as long as its side effects do."""
        if not side_effect.kind.is_vague:
            self.absorbed_connections += side_effect.totals.connections
            self.absorbed_clock = max(self.absorbed_clock, side_effect.totals.clock)
            self.absorbed_last = max(self.absorbed_last, side_effect.totals.last)

    def keep(self, sample: Sample) -> None:
        if self.is_case:  # its first alarms, and then the latest of each channel
            channel = sample.channel
            later = self.samples[FIRST_SAMPLES:]
            self.samples[FIRST_SAMPLES:] = [each for each in later if each.channel != channel]
        if len(self.samples) == MAX_SAMPLES:
            del self.samples[1::2]
        self.samples.append(sample)

    def spread_samples(self, most: int) -> list[Sample]:
        """Evenly spaced, ending with the latest."""
        step = -(-len(self.samples) // most)
        return self.samples[::-step][::-1]
