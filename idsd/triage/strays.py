"""One attack, one incident: whether a new case is only another face of one that is under way.

The first flows of a flood look like a probe, a fast scan or fast guessing looks like a flood, and
the victim's replies look like either. A second attack by the same host differs in time or shape.
"""

from collections.abc import Callable
from socket import IPPROTO_ICMP, IPPROTO_ICMPV6

from idsd.detect.verdicts import ANOMALY, DOS, PROBE, R2L, U2R
from idsd.triage.cases import Case, Group, Sample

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


def is_stray(case: Case, other: Case, packets_between: PacketsBetween) -> bool:
    new, known = case.group, other.group
    if new.kind == U2R or not _is_concurrent(case, other):
        return False
    if new.crowd and new.kind == PROBE:
        return False  # without it, each of its members would open an incident
    if known.kind == ANOMALY and new.kind != ANOMALY:
        return False
    samples = case.spread_samples(COMPARED_SAMPLES)
    shared = sorted(packets_between(other.slot, each.source, each.target) for each in samples)
    packets = shared[len(shared) // 2]
    if not packets:
        return _is_reply(case, other, packets_between)

    meanwhile = known.connections * _share_meanwhile(new, known)
    if new.kind == known.kind:
        # The few alarms of a marked behaviour that its filter did not recognise.
        is_marked = other.cause is not None and other.cause.kind == "mark"
        return is_marked and case.cause is None and meanwhile >= OUTWEIGHS * new.connections
    if new.kind == ANOMALY:
        return True
    if new.kind == R2L:
        is_guessing = new.failed_logins * OUTWEIGHS >= new.connections or new.context_logins >= 3
        return not is_guessing and meanwhile >= new.connections
    if new.kind == PROBE:
        # A flood or guessing at one port cannot explain probes of many.
        is_as_wide = known.probes.distinct * 2 >= new.probes.distinct
        factor = OUTWEIGHS if known.kind == DOS else 1
        is_larger = known.packets >= factor * new.packets
        return is_as_wide and is_larger and packets * new.targets.distinct >= new.packets
    if known.kind == PROBE:
        if known.crowd and new.sources.distinct >= DECOYS:
            return False
        allowed = known.connections * (DWARFS if other.is_open else OUTWEIGHS)
        return _is_spread_like_a_scan(new) and new.connections + other.strays <= allowed
    return known.kind == R2L and (
        new.failed_logins * OUTWEIGHS >= new.connections or meanwhile * OUTWEIGHS >= new.connections
    )


def _is_reply(case: Case, other: Case, packets_between: PacketsBetween) -> bool:
    if case.group.kind == R2L:
        return False
    known = other.group

    def goes_back(sample: Sample) -> bool:
        if known.sources.distinct >= MANY_SOURCES and known.targets.busiest == sample.source:
            return _is_answer(sample)
        return packets_between(other.slot, sample.target, sample.source) > 0

    if not _mostly(case, goes_back):
        return False
    came_later = known.start <= case.group.start
    if _mostly(case, _is_answer):
        return came_later or not _mostly(other, _is_answer)
    # In a flood, flows are evicted, and the replies to them then start flows of their own.
    is_smaller = case.group.packets <= known.packets * _share_meanwhile(case.group, known)
    return came_later and known.kind == DOS and is_smaller and not _mostly(other, _is_answer)


def _is_answer(sample: Sample) -> bool:
    answers = ICMP_ANSWERS.get(int(sample.flow["protocol"]), ())
    return bool(sample.flow["reversed"]) or sample.flow["src_port"] in answers


def _mostly(case: Case, holds: Callable[[Sample], bool]) -> bool:
    samples = case.spread_samples(COMPARED_SAMPLES)
    return 2 * sum(map(holds, samples)) >= len(samples)


def _is_concurrent(case: Case, other: Case) -> bool:
    """By the packets' own times, since a connection's last record may come minutes later."""
    new, known = case.group, other.group
    last = max(known.last, other.strays_last)
    usual_gap = (known.last - known.start) / known.alarms
    return new.start <= last + SLACK_SECONDS + 2 * usual_gap and (
        known.start <= new.last + SLACK_SECONDS
    )


def _share_meanwhile(new: Group, known: Group) -> float:
    """The share of the known group's alarms that fall in the new one's time, at an even rate."""
    overlap = min(known.last, new.last + SLACK_SECONDS) - max(
        known.start, new.start - SLACK_SECONDS
    )
    length = known.last - known.start
    return max(overlap, 0) / length if length else float(overlap >= 0)


def _is_spread_like_a_scan(group: Group) -> bool:
    return (
        group.connections <= SCAN_CONNECTIONS_PER_PORT * group.probes.distinct
        and group.packets <= SCAN_PACKETS_PER_PORT * group.probes.distinct
    )
