"""Tells the host profiles which hosts are in an incident, so that an attack is not learned."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from idsd.attacks.compromises import COMPROMISES
from idsd.attacks.registry import KIND_BY_NAME
from idsd.common import windows
from idsd.common.addresses import pack_address
from idsd.common.saved import Arrays, pack, unpack
from idsd.features.profiles.stage import Profiles
from idsd.flows.observation import ObservationArray
from idsd.triage.alerts import Incident

# Incidents reach the profiles at multiples of this on the clock, so that what is learned does not
# depend on where batches happen to end.
ROUND_SECONDS = 6 * 3600

Dispute = tuple[bytes, int, float, float]  # the arguments of `Profiles.dispute`
_Saved = tuple[float, list[tuple[tuple[bytes, str], Dispute]]]


class Disputes:
    """Keeps the profiles from learning what an incident covers."""

    def __init__(self, profiles: Profiles) -> None:
        self._profiles = profiles
        self._incidents: dict[tuple[bytes, str], Dispute] = {}  # the latest, by host and kind
        self.due = -math.inf

    def note(self, incidents: Iterable[Incident]) -> None:
        for incident in incidents:
            for address in filter(self._profiles.has, _blamed(incident)):
                service = incident.flow.protocol << 16 | incident.flow.dst_port
                dispute = address, service, incident.start, incident.last
                self._incidents[address, incident.kind] = dispute

    def apply(self, clock: float) -> None:
        for dispute in self._incidents.values():
            self._profiles.dispute(*dispute)
        self._incidents.clear()
        self.due = (clock // ROUND_SECONDS + 1) * ROUND_SECONDS

    def save(self) -> Arrays:
        return {"saved": pack((self.due, [*self._incidents.items()]))}

    def restore(self, saved: Arrays) -> None:
        self.due, incidents = unpack(saved["saved"], _Saved)
        self._incidents = dict(incidents)


def _blamed(incident: Incident) -> list[bytes]:
    """Every host of a case. Of other incidents only the busiest, since the rest may be forged."""
    # An administrator's first day is an incident too, and features/windows goes on judging it.
    if incident.suppressed_by or incident.kind in windows.KINDS:
        return []
    others = incident.participants.sources * (KIND_BY_NAME[incident.kind] in COMPROMISES.kinds)
    return [pack_address(each) for each in (incident.attacker.address, *others)]


def by_round(observations: ObservationArray) -> Iterator[ObservationArray]:
    while len(observations):
        clocks = observations["clock"]
        end = (clocks[0] // ROUND_SECONDS + 1) * ROUND_SECONDS
        count = len(clocks) if clocks[-1] < end else max(int(np.searchsorted(clocks, end)), 1)
        yield observations[:count]
        observations = observations[count:]
