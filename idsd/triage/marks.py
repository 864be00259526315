"""An operator's verdict on an incident, as something that recognises its like.

A mark's filter sees no address, so the mark also has a scope: its class and its sources, or its
target where the sources were many.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from idsd.detect.filter import AlarmFilter
from idsd.detect.verdicts import ANOMALY, CLASSES, DOS, PROBE, R2L, U2R
from idsd.features.attributes import BASIC, COLUMN, CONTENT
from idsd.triage.alerts import Incident

Verdict = Literal["false", "true"]
Attributes = NDArray[np.float32]

FEW_SOURCES = 4
MANY_PORTS = 8
MANY_HOSTS = 3
FAR_APART = 100  # a count that the filter finds unlike 0
_OF_A_SESSION = (
    *(each.name for each in BASIC + CONTENT),
    *("refused_logins", "accepted_login", "escalated", "failed_logins"),
)
# What says how a host behaved, without what changes from day to day: its pace, what other hosts
# did meanwhile and, in a scan, which targets happened to answer.
OUTLINES = {
    PROBE: ("protocol_type", "service", "ports_tried", "hosts_tried"),
    DOS: (
        *("protocol_type", "service", "flag", "payload_size"),
        *("land", "wrong_fragment", "reply", "stalled"),
    ),
    R2L: _OF_A_SESSION,
    U2R: _OF_A_SESSION,
    ANOMALY: tuple(COLUMN),  # any may be what made it unusual
}


class Scope(Struct, frozen=True):
    kdd_class: str
    end: Literal["source", "target"]
    addresses: tuple[str, ...]

    def __str__(self) -> str:
        way = "from" if self.end == "source" else "against"
        return f"{self.kdd_class} {way} {', '.join(self.addresses)}"

    def overlaps(self, other: "Scope") -> bool:
        is_same_kind = (self.kdd_class, self.end) == (other.kdd_class, other.end)
        return is_same_kind and not set(self.addresses).isdisjoint(other.addresses)


@dataclass(frozen=True, slots=True)
class Mark:
    incident_id: str
    verdict: Verdict
    scope: Scope
    likeness: AlarmFilter  # says yes to outlines like the incident's, whichever the verdict

    def is_like(self, attributes: Attributes) -> NDArray[np.bool_]:
        kind = CLASSES.index(self.scope.kdd_class)
        outlines = outline(attributes, kind)
        # In a scan or a flood one outline follows another just like it, so ask once for each run.
        starts = np.append(True, (outlines[1:] != outlines[:-1]).any(axis=1))
        classes = np.full(starts.sum(), kind, np.uint8)
        runs: NDArray[np.intp] = np.cumsum(starts) - 1
        return self.likeness.is_false(outlines[starts], classes)[runs]


def scope_of(incident: Incident) -> Scope:
    if incident.counts.sources > FEW_SOURCES:
        return Scope(incident.kdd_class, "target", (incident.target.address,))
    sources = {incident.attacker.address, *(flow.src for flow in incident.samples)}
    return Scope(incident.kdd_class, "source", tuple(sorted(sources)))


def outline(attributes: Attributes, kind: int) -> Attributes:
    """Zeroes all attributes but those of OUTLINES, and forgets how far a scan has got."""
    outlines = np.zeros_like(attributes)
    columns = [COLUMN[name] for name in OUTLINES[kind]]
    outlines[:, columns] = attributes[:, columns]
    if kind == PROBE:
        many_ports = attributes[:, COLUMN["ports_tried"]] >= MANY_PORTS
        many_hosts = attributes[:, COLUMN["hosts_tried"]] >= MANY_HOSTS
        outlines[:, COLUMN["ports_tried"]] = many_ports * FAR_APART
        outlines[:, COLUMN["hosts_tried"]] = many_hosts * FAR_APART
        outlines[many_ports, COLUMN["service"]] = 0
    return outlines
