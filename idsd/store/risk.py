"""How likely each home host is to need attention, from 0 to 100. Risk ranks; it raises no alert.

A host's worst incident of each kind, and its best lead, each have a weight under 1. They are
combined like the chances of independent events, so more of the same adds nothing.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from idsd.attacks.severity import CRITICAL, HIGH, MEDIUM
from idsd.detect.hunt import Lead
from idsd.features.profiles.inventory import HostSummary
from idsd.store.reader import Query
from idsd.store.rows import Summary
from idsd.store.stores import Stores
from idsd.triage.grouping.break_ins import is_break_in

WEIGHTS = {CRITICAL: 0.9, HIGH: 0.6, MEDIUM: 0.3}
CONFIRMED_WEIGHT = 0.9  # of what is marked true
LEAD_WEIGHT = 0.25  # times its score, so that no lead outweighs an incident
HALF_LIFE_SECONDS = 7 * 86_400
HALF_LIVES = 8  # older incidents are ignored


def ranked(
    stores: Stores, hosts: Sequence[HostSummary], leads: Iterable[Lead]
) -> list[HostSummary]:
    """With their risk, the highest first. Age counts from the latest traffic, not from today."""
    now = max((host.last_seen for host in hosts), default=0)
    holders = _Holders(hosts)
    weights: defaultdict[int, dict[str, float]] = defaultdict(dict)  # by position, and then by kind

    def add(address: str, kind: str, weight: float, time: float) -> None:
        if (at := holders.at(address, time)) is not None:
            faded = weight * 0.5 ** (max(now - time, 0) / HALF_LIFE_SECONDS)
            weights[at][kind] = max(weights[at].get(kind, 0), faded)

    found = stores.find(Query(since=now - HALF_LIVES * HALF_LIFE_SECONDS, severity=MEDIUM))
    for incident, address in _involved(stores, [it for it in found if it.verdict != "false"]):
        weight = CONFIRMED_WEIGHT if incident.verdict else WEIGHTS[incident.severity]
        add(address, incident.kind, weight, incident.last)
    for lead in leads:
        add(
            lead.src_ip,
            "lead",
            CONFIRMED_WEIGHT if lead.verdict == "true" else LEAD_WEIGHT * lead.score,
            lead.last_seen,
        )
    rated = list(hosts)
    for at, own in weights.items():
        rated[at] = replace(
            hosts[at], risk=round(100 - 100 * math.prod(1 - it for it in own.values()))
        )
    return sorted(rated, key=lambda host: -host.risk)


def _involved(stores: Stores, incidents: Sequence[Summary]) -> Iterator[tuple[Summary, str]]:
    """The home hosts that acted, and those that were broken into. A mere target gains no risk."""
    shared = []
    for each in incidents:
        if is_break_in(each.kdd_class, each.severity):
            yield each, each.target
        if each.direction in ("outbound", "internal"):
            if each.sources <= 1:
                yield each, each.attacker
            elif each.kdd_class != "dos":  # a flood's sources may be forged
                shared.append(each)
    for each, details in stores.with_details(shared):
        yield from ((each, address) for address in details.participants.sources)


class _Holders:
    """Which host had an address at a time, so that a new lease inherits no risk."""

    def __init__(self, hosts: Sequence[HostSummary]) -> None:
        self._spans: defaultdict[str, list[tuple[float, float, int]]] = defaultdict(list)
        for at, host in enumerate(hosts):
            self._spans[host.address].append((host.moved or host.first_seen, host.last_seen, at))
            if host.former_address and host.moved:
                self._spans[host.former_address].append((host.first_seen, host.moved, at))
            for address in host.other_addresses:
                self._spans[address].append((host.first_seen, host.last_seen, at))

    def at(self, address: str, time: float) -> int | None:
        """The host that came to the address last before that time."""
        spans = [span for span in self._spans.get(address, ()) if span[0] <= time + 1]
        holding = [span for span in spans if time <= span[1] + 1]
        return max(holding or spans)[2] if spans else None
