"""A host's own past: when it is learned, and what counts as usual for it."""

import cython
from cython.cimports.idsd.features.profiles.rows import (
    ADOPTION_SECONDS,
    BROWSING_PEERS,
    DAY,
    HABIT_HOURS,
    HOUR,
    LEAST_UPLOAD,
    OUTSIDE,
    ChannelRef,
    HostRef,
    touch,
)
from cython.cimports.libc.math import exp

LEARNING_SECONDS = cython.declare(cython.uint, DAY)  # so that each daily job has been seen
LEARNING_HOURS = cython.declare(cython.uint, 4)  # in which it must have been active
# Relearning is backdated by this much, so that it ends 4 hours after browsing starts.
RELEARNING_LEAD = cython.declare(cython.uint, 20 * HOUR)
SLEEP_SECONDS = cython.declare(cython.uint, 2 * HOUR)
VISIT_SECONDS = cython.declare(cython.uint, 36 * HOUR)  # a daily job comes back sooner
DAILY_DECAY = cython.declare(cython.float, 0.98)  # of a peak, on each active day


def pass_time(host: HostRef, now: cython.uint) -> cython.void:
    last: cython.uint = host.entry.last
    if now // HOUR > last // HOUR or not host.connections:
        if now // DAY > last // DAY:
            end_day(host, now)
        if host.hours_of_day[now // HOUR % 24] < 0xFFFF:
            host.hours_of_day[now // HOUR % 24] += 1
    if now > max(last, host.latest_end) + SLEEP_SECONDS:  # a log tells of a connection only once
        host.woke_at, host.matches, host.is_confirmed = now, 0, False
    is_due: cython.bint = not host.learned_at and now >= host.learning_since + LEARNING_SECONDS
    if is_due and host.entry.hours >= LEARNING_HOURS:
        end_learning(host, max(host.learning_since + LEARNING_SECONDS, last), now)
    touch(cython.address(host.entry), now)


def end_learning(host: HostRef, at: cython.uint, now: cython.uint) -> cython.void:
    end_day(host, now)
    host.learned_at = at


def end_day(host: HostRef, now: cython.uint) -> cython.void:
    host.web_peers = max(host.web_peers * DAILY_DECAY, web_peers_today(host))
    if now > host.disputed_until + DAY or not host.learned_at:
        host.usual_any_upload = max(host.usual_any_upload * DAILY_DECAY, host.any_upload_today)
    host.web_peers_today = host.any_upload_today = 0
    host.pages_today = host.strange_pages = 0


def is_usual(
    host: HostRef, born: cython.uint, service: cython.uint, now: cython.uint
) -> cython.bint:
    """Whether something that the host first did at `born` is part of its profile."""
    if not host.learned_at:
        return True
    if born < host.learned_at:
        is_disputed: cython.bint = host.disputed_from <= born <= host.disputed_until
        if not is_disputed or service != host.disputed_port:
            return True
    return not is_young(host, born, now)


def is_young(host: HostRef, born: cython.uint, now: cython.uint) -> cython.bint:
    """What the host first did at `born` is young until it has had a week without an incident."""
    if born + ADOPTION_SECONDS < host.disputed_from:
        return False
    return now <= max(born, host.disputed_until) + ADOPTION_SECONDS


def forget_old_visit(channel: ChannelRef, now: cython.uint) -> cython.void:
    """An outside peer that the host only visited, days ago, is new again. A store is not."""
    was_visit: cython.bint = channel.entry.hours < HABIT_HOURS and channel.sent < LEAST_UPLOAD
    if was_visit and channel.entry.scope == OUTSIDE and now > channel.entry.last + VISIT_SECONDS:
        channel.entry.first, channel.inherited = now, False


def count_web_peer(
    host: HostRef, is_new: cython.bint, is_page: cython.bint, now: cython.uint
) -> cython.void:
    """A computer that stood idle, or has a machine's address, is learned anew when it browses."""
    host.web_peers_today += is_new
    host.pages_today += is_page
    host.is_browsing = web_peers(host) >= BROWSING_PEERS
    if host.is_browsing and not host.browsing_since:
        host.browsing_since = now
        is_recent: cython.bint = now < host.entry.first + ADOPTION_SECONDS
        if (is_recent or now < host.woke_at + RELEARNING_LEAD) and not host.disputed_until:
            host.learning_since = max(host.learning_since, now - RELEARNING_LEAD)
            host.learned_at = 0


def web_peers(host: HostRef) -> cython.float:
    return max(host.web_peers, web_peers_today(host))


def web_peers_today(host: HostRef) -> cython.float:
    """An appliance's cloud may have many addresses too, but it sends no pages."""
    return min(host.web_peers_today, 2.0 * host.pages_today)


def decayed(
    amount: cython.float, since: cython.uint, now: cython.uint, seconds: cython.double
) -> cython.float:
    if now <= since or not amount:
        return amount
    return cython.cast(
        cython.float, amount * exp(-cython.cast(cython.double, now - since) / seconds)
    )
