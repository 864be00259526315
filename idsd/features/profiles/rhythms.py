"""The rhythm of calls or heartbeats, kept in constant memory, and its passing between peers."""

import cython
from cython.cimports.idsd.common.address import is_ipv4, load_address
from cython.cimports.idsd.features.profiles.history import is_usual
from cython.cimports.idsd.features.profiles.rhythms import Quartile
from cython.cimports.idsd.features.profiles.rows import (
    ABSENCE_SECONDS,
    DAY,
    GAPS,
    HELD,
    HOUR,
    LISTED_RHYTHMS,
    MANY_PEERS,
    HostRef,
    RhythmRef,
    is_web_port,
    service_of,
)
from cython.cimports.idsd.features.profiles.tables import RowTable
from cython.cimports.libc.math import expf, fabs, logf, sqrtf
from cython.cimports.libc.string import memcmp, memmove

SHORTEST_GAP = cython.declare(cython.double, 0.3)  # connections closer than this are one call
GAP_STEPS = cython.declare(cython.float, 16)  # of a stored gap, for each factor of e
# Multiples of the usual gap. Below the first a connection is a retry within a call. From the second
# to the third it is on time, which covers a jitter of 60%.
RETRY = cython.declare(cython.double, 0.2)
EARLIEST = cython.declare(cython.double, 0.28)
LATEST = cython.declare(cython.double, 1.4)
PAUSE = cython.declare(cython.double, 6)
AVERAGED_CALLS = cython.declare(cython.uint, 32)
LEAST_CALLS = cython.declare(cython.uint, 6)
LISTED_CALLS = cython.declare(cython.uint, 3)
IRREGULAR = cython.declare(cython.float, 0.65)  # of calls at random times, 0.6 are on time
PRECISE = cython.declare(cython.float, 0.12)  # a jitter so small that a few calls prove a timer
WIDEST = cython.declare(cython.float, 0.55)  # a gap's deviation that speaks for a timer
LEAST_EVIDENCE = cython.declare(cython.int, 12)
MOST_EVIDENCE = cython.declare(cython.int, 120)
RANDOM = cython.declare(cython.float, 0.38)  # and one so large that it is none
EQUAL_SIZES = cython.declare(cython.float, 0.2)
LONGEST_PERIOD = cython.declare(cython.float, 8 * HOUR)  # a day's routine is no timer

# How like its predecessor a rhythm must be, as factors.
LIKE_PERIOD = cython.declare(cython.double, 1.3)
LIKE_POOLED_PERIOD = cython.declare(cython.double, 12)  # each address of a pool gets few calls
LIKE_SIZE = cython.declare(cython.float, logf(2.5))
CLOSE_SIZE = cython.declare(cython.float, logf(1.3))
SAME_SIZE = cython.declare(cython.float, logf(1.1))
HANDOVER_PERIODS = cython.declare(cython.double, 5)
SETTLED_SECONDS = cython.declare(cython.double, 3 * HOUR)


def add_call(
    rhythm: RhythmRef, time: cython.double, failed: cython.bint, woke_at: cython.uint
) -> cython.void:
    """A connection began. The caller adds its bytes to `sent` and `received` afterwards."""
    gap: cython.double = time - rhythm.latest
    if not rhythm.since:
        rhythm.since, rhythm.latest = cython.cast(cython.uint, time), time
        return
    if gap < SHORTEST_GAP:
        return
    has_slept: cython.bint = woke_at > rhythm.latest and 0 < 2 * rhythm.period < gap
    rhythm.latest = time
    if has_slept:
        rhythm.sent = rhythm.received = rhythm.waited = 0
        return
    usual = usual_gap(rhythm, gap)
    rhythm.waited += gap
    if gap < RETRY * usual:
        return
    # A run among many peers ends with a pause, or when one peer gets most calls.
    is_over: cython.bint = rhythm.entry.scope == MANY_PEERS and gap > PAUSE * usual
    is_over = is_over or (rhythm.entry.scope == MANY_PEERS and rhythm.peer_changes < 0.5)
    if gap > PAUSE * usual:
        rhythm.resumed, rhythm.paused_seconds = cython.cast(cython.uint, time), rhythm.seconds
    is_irregular: cython.bint = rhythm.calls >= AVERAGED_CALLS and rhythm.regularity < IRREGULAR
    if is_over:
        rhythm.evidence = 0
    if is_over or is_irregular:
        restart(rhythm, time)
    rhythm.calls += 1
    weight: cython.float = 1.0 / min(rhythm.calls, AVERAGED_CALLS)
    is_on_time: cython.bint = EARLIEST * usual <= gap <= LATEST * usual
    rhythm.regularity += (is_on_time - rhythm.regularity) * weight
    rhythm.failed += (failed - rhythm.failed) * weight
    if is_on_time:
        deviation: cython.float = fabs(rhythm.waited / rhythm.period - 1) if rhythm.period else 0
        if not is_within(rhythm.period, usual, 2):
            rhythm.period = rhythm.waited
        rhythm.jitter += (min(deviation, 1) - rhythm.jitter) * weight
        rhythm.period += (rhythm.waited - rhythm.period) * weight
        rhythm.seconds += rhythm.waited
    evidence: cython.int = rhythm.evidence + weight_of(rhythm, is_on_time)
    rhythm.evidence = min(max(evidence, -MOST_EVIDENCE), MOST_EVIDENCE)
    if rhythm.sent or rhythm.received:  # an outage leaves the sizes as they were
        more_sent: cython.float = logf(1 + rhythm.sent) - rhythm.log_sent
        more_received: cython.float = logf(1 + rhythm.received) - rhythm.log_received
        if not rhythm.log_sent and not rhythm.log_received:
            weight = 1
        else:
            strays: cython.float = min(max(fabs(more_sent), fabs(more_received)), 1)
            rhythm.size_spread += (strays - rhythm.size_spread) * weight
        rhythm.log_sent += more_sent * weight
        rhythm.log_received += more_received * weight
    rhythm.sent = rhythm.received = rhythm.waited = 0


def weight_of(rhythm: RhythmRef, is_on_time: cython.bint) -> cython.int:
    """How much more often a timer has such a gap than random calls do."""
    if is_on_time:
        return 3 if fabs(rhythm.waited - rhythm.period) < WIDEST * rhythm.period else -5
    return -8 if rhythm.jitter < PRECISE else -16  # a precise one has shown itself otherwise


def usual_gap(rhythm: RhythmRef, gap: cython.double) -> cython.double:
    """Adds a gap, and gives the upper quartile, which neither pauses nor retries move."""
    memmove(rhythm.gaps + 1, rhythm.gaps, GAPS - 1)
    rhythm.gaps[0] = cython.cast(cython.uchar, min(1.5 + logf(gap / SHORTEST_GAP) * GAP_STEPS, 255))
    longest = cython.declare(Quartile, [0, 0, 0, 0])
    count: cython.int = 0
    at: cython.int
    rank: cython.int
    for at in range(GAPS):
        step: cython.int = rhythm.gaps[at]
        count += step != 0
        for rank in range(4):
            longest[rank], step = max(longest[rank], step), min(longest[rank], step)
    return SHORTEST_GAP * expf((longest[(count - 1) // 4] - 1) / GAP_STEPS)


def restart(rhythm: RhythmRef, time: cython.double) -> cython.void:
    rhythm.since = cython.cast(cython.uint, time)
    rhythm.calls = 0
    rhythm.seconds = rhythm.earlier_seconds = rhythm.paused_seconds = 0


def add_heartbeats(
    rhythm: RhythmRef,
    start: cython.double,
    end: cython.double,
    packets: cython.double,
    sent: cython.double,
    received: cython.double,
) -> cython.void:
    """A long connection so far. A log shows only its totals, so each packet counts as a call."""
    if not rhythm.since:
        rhythm.since = cython.cast(cython.uint, start)
    rhythm.seconds += max(end - max(start, rhythm.latest), 0)
    rhythm.latest = max(rhythm.latest, end)
    rhythm.period, rhythm.regularity, rhythm.evidence = (end - start) / packets, 1, MOST_EVIDENCE
    rhythm.calls = cython.cast(cython.uint, min(rhythm.seconds / rhythm.period, 1e9))
    rhythm.log_sent, rhythm.log_received = logf(1 + sent / packets), logf(1 + received / packets)


def is_established(rhythm: RhythmRef) -> cython.bint:
    """Whether chance can hardly explain it. The fewer the calls, the more must be on time."""
    if rhythm.calls < LEAST_CALLS or rhythm.period > LONGEST_PERIOD:
        return False
    if rhythm.evidence < LEAST_EVIDENCE or rhythm.jitter > RANDOM:
        return False  # among many random calls, some short run is regular
    if rhythm.jitter < PRECISE:
        return rhythm.regularity >= 0.8
    # Calls of one size are one program's, so that fewer of them prove as much.
    has_sizes: cython.bint = rhythm.log_sent > 0 or not is_web_port(rhythm.entry.port)
    calls: cython.uint = rhythm.calls * (2 if has_sizes and rhythm.size_spread < EQUAL_SIZES else 1)
    return rhythm.regularity >= 0.6 + 1.55 / sqrtf(min(calls, AVERAGED_CALLS))


def enlist(host: HostRef, rhythms: RowTable, rhythm: RhythmRef, slot: cython.int) -> cython.int:
    """Lists a rhythm with its host, in place of the one that has run least and longest ago."""
    if rhythm.is_listed or rhythm.calls < LISTED_CALLS:
        return 0
    weakest: cython.int = 0
    least: cython.double = 1e300
    at: cython.int
    for at in range(LISTED_RHYTHMS):
        worth: cython.double = 0
        if 0 < host.rhythms[at] <= rhythms.table.used:
            old = cython.cast(RhythmRef, rhythms.table.item(host.rhythms[at] - 1))
            worth = worth_of(old) if old.entry.host == host.entry.host else 0
        if worth < least:
            weakest, least = at, worth
    if least >= worth_of(rhythm):
        return 0
    if least:
        cython.cast(RhythmRef, rhythms.table.item(host.rhythms[weakest] - 1)).is_listed = False
    host.rhythms[weakest], rhythm.is_listed = slot + 1, True
    return 0


def worth_of(rhythm: RhythmRef) -> cython.double:
    """A browser makes many short runs, which must not displace one long one that has paused."""
    is_timer: cython.bint = rhythm.is_established or rhythm.jitter < PRECISE
    return rhythm.latest + is_timer * 7 * DAY + min(rhythm.calls, 2 * AVERAGED_CALLS) * 2 * HOUR


def find_predecessor(
    host: HostRef, rhythms: RowTable, rhythm: RhythmRef, now: cython.uint
) -> cython.int:
    """A service that changes address stays usual, and a beacon that does so keeps its age.

    For some hours this is decided anew each time, since a rhythm that seemed over may go on.
    """
    if rhythm.is_inherited and rhythm.calls > AVERAGED_CALLS and rhythm.seconds > SETTLED_SECONDS:
        return 0
    rhythm.is_inherited, rhythm.earlier_seconds, rhythm.networks = False, 0, 0
    siblings: cython.int = 0
    service = service_of(cython.address(rhythm.entry))
    at: cython.int
    for at in range(LISTED_RHYTHMS):
        if not 0 < host.rhythms[at] <= rhythms.table.used:
            continue
        old = cython.cast(RhythmRef, rhythms.table.item(host.rhythms[at] - 1))
        if old.entry.host != host.entry.host or service_of(cython.address(old.entry)) != service:
            continue
        is_old_usual: cython.bint = old.is_inherited or not old.is_rare
        is_old_usual = is_old_usual or is_usual(host, old.entry.first, service, now)
        siblings += not is_old_usual and is_sibling(rhythm, old)
        # A beacon that goes round its servers takes over again each time that it comes back.
        since: cython.uint = rhythm.since if is_old_usual else max(rhythm.since, rhythm.resumed)
        if old.entry.first >= since or old == rhythm:
            continue
        has_slept: cython.bint = old.latest < host.woke_at <= since
        if has_slept and not is_old_usual and since < old.latest + ABSENCE_SECONDS:
            since -= host.woke_at - cython.cast(cython.uint, old.latest)
        if not takes_over(rhythm, since, old, is_old_usual, host.is_browsing):
            continue
        if is_old_usual:
            rhythm.is_inherited = True
        elif rhythm.entry.scope != MANY_PEERS and old.is_established:
            earlier: cython.float = old.seconds + old.earlier_seconds - rhythm.paused_seconds
            rhythm.earlier_seconds = max(rhythm.earlier_seconds, earlier)
            if is_other_network(rhythm, old):
                rhythm.networks = max(rhythm.networks, min(old.networks + 1, LISTED_RHYTHMS))
    rhythm.networks = max(rhythm.networks, siblings)
    return 0


def is_sibling(rhythm: RhythmRef, other: RhythmRef) -> cython.bint:
    """Whether one timer seems to call both. A service's pool of addresses is in one network."""
    if not other.is_established or other.entry.scope != rhythm.entry.scope:
        return False
    is_running: cython.bint = other.latest > rhythm.latest - 3 * rhythm.period
    is_alike: cython.bint = fabs(rhythm.log_sent - other.log_sent) < CLOSE_SIZE
    is_alike = is_alike and is_within(rhythm.period, other.period, LIKE_PERIOD)
    return is_running and is_alike and is_other_network(rhythm, other)


def is_other_network(rhythm: RhythmRef, other: RhythmRef) -> cython.bint:
    length: cython.int = 15 if is_ipv4(load_address(rhythm.entry.address)) else 6  # /24 or /48
    return memcmp(rhythm.entry.address, other.entry.address, length) != 0


def takes_over(
    rhythm: RhythmRef,
    since: cython.uint,
    old: RhythmRef,
    is_old_usual: cython.bint,
    is_browsing: cython.bint,
) -> cython.bint:
    """The looser the handover, and the more programs share the port, the more must agree."""
    if (rhythm.entry.scope == HELD) != (old.entry.scope == HELD):
        return False
    has_sizes: cython.bint = rhythm.log_sent > 0 and old.log_sent > 0
    unlike = max(fabs(rhythm.log_sent - old.log_sent), fabs(rhythm.log_received - old.log_received))
    silence: cython.double = since - old.latest
    period: cython.double = max(rhythm.period, old.period)
    has_stopped: cython.bint = silence >= -period - 60
    is_web = is_web_port(rhythm.entry.port)
    has_same_period = is_within(rhythm.period, old.period, LIKE_PERIOD)
    is_pooled: cython.bint = is_old_usual and has_sizes
    is_pooled = is_pooled and is_within(rhythm.period, old.period, LIKE_POOLED_PERIOD)

    is_handed_over: cython.bint = has_stopped and silence < HANDOVER_PERIODS * period + 60
    # A long connection's opening and its messages blur its period and sizes for hours.
    is_held: cython.bint = rhythm.entry.scope == HELD
    if is_held and is_web and is_browsing and not old.is_rare:
        return has_same_period and unlike < CLOSE_SIZE  # it holds many, of all sorts
    if is_held:
        unlike /= 2
    if is_held and is_old_usual and (not is_web or (is_handed_over and not is_browsing)):
        return True
    if is_handed_over:
        is_over: cython.bint = old.latest < rhythm.latest - 3 * period
        if (unlike < LIKE_SIZE or not has_sizes) and (has_same_period or (is_pooled and is_over)):
            return True
    if not is_pooled:
        return False
    if not is_web:
        return unlike < LIKE_SIZE
    if has_same_period and has_stopped and silence < ABSENCE_SECONDS:
        return unlike < 2 * CLOSE_SIZE
    if is_browsing and not (has_stopped or old.is_rare):
        return False  # another address of a service that many hosts use would be common too
    return unlike < (CLOSE_SIZE if has_same_period else SAME_SIZE)


def is_within(one: cython.double, other: cython.double, factor: cython.double) -> cython.bint:
    return one <= other * factor and other <= one * factor
