"""One attack, one incident: whether a new incident is only a side effect of one that is under way.

The first flows of a flood look like a probe, a fast scan or fast guessing looks like a flood, and
the victim's replies look like either. A second attack by the same host differs in time or shape.
"""

from collections.abc import Callable
from socket import IPPROTO_ICMP, IPPROTO_ICMPV6

from idsd.attacks.summary import Sample, Totals
from idsd.triage.state import IncidentState

SLACK_SECONDS = 1.0
COMPARED_SAMPLES = 8
MANY_SOURCES = 1000  # the tallies may have forgotten some of so many
DECOYS = 100  # no scan hides among so many sources
# A scan, with its retries, touches each port a few times at most.
SCAN_CONNECTIONS_PER_PORT = 5
SCAN_PACKETS_PER_PORT = 20
OUTWEIGHS = 4
DWARFS = 20
ICMP_ANSWERS = {IPPROTO_ICMP: (0, 3, 11, 12), IPPROTO_ICMPV6: (1, 2, 3, 4, 129)}

PacketsBetween = Callable[[int, bytes, bytes], int]


def is_side_effect(
    state: IncidentState, other: IncidentState, packets_between: PacketsBetween
) -> bool:
    new, known = state.totals, other.totals
    new_class, known_class = state.family.attack_class, other.family.attack_class
    if new_class == "u2r" or not _is_concurrent(state, other):
        return False
    if new.is_aggregate and new_class == "probe":
        return False  # without it, each of its members would open an incident
    if known_class == "anomaly" and new_class != "anomaly":
        return False
    samples = state.spread_samples(COMPARED_SAMPLES)
    shared = sorted(packets_between(other.slot, each.source, each.target) for each in samples)
    packets = shared[len(shared) // 2]
    if not packets:
        return _is_reply(state, other, packets_between)

    meanwhile = known.connections * _share_meanwhile(new, known)
    if state.family is other.family:
        # The few alarms of a marked behaviour that its filter did not recognise.
        is_marked = other.cause is not None and other.cause.kind == "mark"
        return is_marked and state.cause is None and meanwhile >= OUTWEIGHS * new.connections
    if new_class == "anomaly":
        return True
    if new_class == "r2l":
        is_guessing = (
            new.failed_logins * OUTWEIGHS >= new.connections or new.recent_failed_logins >= 3
        )
        return not is_guessing and meanwhile >= new.connections
    if new_class == "probe":
        # A flood or guessing at one port cannot explain probes of many.
        is_as_wide = known.probes.distinct * 2 >= new.probes.distinct
        factor = OUTWEIGHS if known_class == "dos" else 1
        is_larger = known.packets >= factor * new.packets
        return is_as_wide and is_larger and packets * new.targets.distinct >= new.packets
    if known_class == "probe":
        if known.is_aggregate and new.sources.distinct >= DECOYS:
            return False
        allowed = known.connections * (DWARFS if other.is_open else OUTWEIGHS)
        return (
            _is_spread_like_a_scan(new) and new.connections + other.absorbed_connections <= allowed
        )
    return known_class == "r2l" and (
        new.failed_logins * OUTWEIGHS >= new.connections or meanwhile * OUTWEIGHS >= new.connections
    )


def _is_reply(state: IncidentState, other: IncidentState, packets_between: PacketsBetween) -> bool:
    if state.family.attack_class == "r2l":
        return False
    known = other.totals

    def goes_back(sample: Sample) -> bool:
        if known.sources.distinct >= MANY_SOURCES and known.targets.busiest == sample.source:
            return _is_answer(sample)
        return packets_between(other.slot, sample.target, sample.source) > 0

    if not _mostly(state, goes_back):
        return False
    came_later = known.start <= state.totals.start
    if _mostly(state, _is_answer):
        return came_later or not _mostly(other, _is_answer)
    # In a flood, flows are evicted, and the replies to them then start flows of their own.
    is_smaller = state.totals.packets <= known.packets * _share_meanwhile(state.totals, known)
    return (
        came_later
        and other.family.attack_class == "dos"
        and is_smaller
        and not _mostly(other, _is_answer)
    )


def _is_answer(sample: Sample) -> bool:
    answers = ICMP_ANSWERS.get(int(sample.observation["protocol"]), ())
    return bool(sample.observation["reversed"]) or sample.observation["src_port"] in answers


def _mostly(state: IncidentState, holds: Callable[[Sample], bool]) -> bool:
    samples = state.spread_samples(COMPARED_SAMPLES)
    return 2 * sum(map(holds, samples)) >= len(samples)


def _is_concurrent(state: IncidentState, other: IncidentState) -> bool:
    """By the packets' own times, since a connection's last record may come minutes later."""
    new, known = state.totals, other.totals
    last = max(known.last, other.absorbed_last)
    usual_gap = (known.last - known.start) / known.alarms
    return new.start <= last + SLACK_SECONDS + 2 * usual_gap and (
        known.start <= new.last + SLACK_SECONDS
    )


def _share_meanwhile(new: Totals, known: Totals) -> float:
    """The share of the known totals's alarms that fall in the new one's time, at an even rate."""
    overlap = min(known.last, new.last + SLACK_SECONDS) - max(
        known.start, new.start - SLACK_SECONDS
    )
    length = known.last - known.start
    return max(overlap, 0) / length if length else float(overlap >= 0)


def _is_spread_like_a_scan(totals: Totals) -> bool:
    return (
        totals.connections <= SCAN_CONNECTIONS_PER_PORT * totals.probes.distinct
        and totals.packets <= SCAN_PACKETS_PER_PORT * totals.probes.distinct
    )
