"""The rhythm of calls or heartbeats, kept in constant memory."""

import cython
from cython.cimports.idsd.features.profiles.rhythms import Quartile
from cython.cimports.idsd.features.profiles.rows import (
    GAPS,
    HOUR,
    LEAST_CALLS,
    MANY_PEERS,
    RhythmRef,
)
from cython.cimports.libc.math import expf, fabs, logf, sqrtf
from cython.cimports.libc.string import memmove

SHORTEST_GAP = cython.declare(cython.double, 0.3)  # connections closer than this are one call
BURST_GAP = cython.declare(cython.double, 10)  # and so are these, soon after a long gap
GAP_STEPS = cython.declare(cython.float, 16)  # of a stored gap, for each factor of e
# Multiples of the usual gap. Below the first a connection is a retry within a call. From the second
# to the third it is on time, which covers a jitter of 60%.
RETRY = cython.declare(cython.double, 0.2)
EARLIEST = cython.declare(cython.double, 0.28)
LATEST = cython.declare(cython.double, 1.4)
PAUSE = cython.declare(cython.double, 6)
AVERAGED_CALLS = cython.declare(cython.uint, 32)
IRREGULAR = cython.declare(cython.float, 0.65)  # of calls at random times, 0.6 are on time
CHANCE = cython.declare(cython.float, 0.8)  # what luck adds to that, over the root of their number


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
    rhythm.waited += gap
    if gap < BURST_GAP and rhythm.waited < RETRY * gap_seconds(rhythm.gaps[0]):
        return  # one call may try a whole list of servers
    usual = usual_gap(rhythm, gap)
    if gap < RETRY * usual:
        return
    # Among many peers, calls after a long pause are likely to be another program's.
    is_over: cython.bint = rhythm.entry.scope == MANY_PEERS and gap > max(PAUSE * usual, HOUR)
    if is_over or (rhythm.calls >= AVERAGED_CALLS and rhythm.regularity < IRREGULAR):
        rhythm.since = cython.cast(cython.uint, time)
        rhythm.calls = rhythm.peers = 0
        rhythm.seconds = 0
    rhythm.calls += 1
    weight: cython.float = 1.0 / min(rhythm.calls, AVERAGED_CALLS)
    is_on_time: cython.bint = EARLIEST * usual <= gap <= LATEST * usual
    rhythm.regularity += (is_on_time - rhythm.regularity) * weight
    rhythm.failed += (failed - rhythm.failed) * weight
    if is_on_time:
        deviation: cython.float = fabs(rhythm.waited / rhythm.period - 1) if rhythm.period else 0
        if not usual / 2 <= rhythm.period <= usual * 2:
            rhythm.period = rhythm.waited
        rhythm.jitter += (min(deviation, 1) - rhythm.jitter) * weight
        rhythm.period += (rhythm.waited - rhythm.period) * weight
        rhythm.seconds += rhythm.waited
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
    return gap_seconds(longest[(count - 1) // 4])


def gap_seconds(step: cython.int) -> cython.double:
    return SHORTEST_GAP * expf((step - 1) / GAP_STEPS)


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
    rhythm.period, rhythm.regularity = (end - start) / packets, 1
    rhythm.calls = cython.cast(cython.uint, min(rhythm.seconds / rhythm.period, 1e9))
    rhythm.log_sent, rhythm.log_received = logf(1 + sent / packets), logf(1 + received / packets)


def is_established(rhythm: RhythmRef) -> cython.bint:
    """Whether it is more regular than chance, and so worth a judge's time."""
    # Calls to many peers are tried in many sizes, so luck has more chances.
    if rhythm.calls < LEAST_CALLS * (3 if rhythm.entry.scope == MANY_PEERS else 1):
        return False
    return rhythm.regularity > IRREGULAR + CHANCE / sqrtf(min(rhythm.calls, AVERAGED_CALLS))
