"""Clusters of the usual regular calls, or timers, of each host and of all hosts together.

Where the feed has no names, they are how a service is recognised at a new address. They are
learned as the clusters in clusters.py are.
"""

import cython
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.features.profiles.clusters import FARTHEST, Shape, squared_distance
from cython.cimports.idsd.features.profiles.rows import (
    HELD,
    SHAPE_SIZE,
    SITE_TIMER_SETS,
    TIMERS,
    LikenessRef,
    RhythmRef,
    TimersRef,
    service_of,
)
from cython.cimports.idsd.features.profiles.visit import VisitRef, is_stranger
from cython.cimports.libc.math import INFINITY, fabs, logf, sqrtf

TIMER_RADIUS = cython.declare(cython.float, 0.3)
CLOSE_RADIUS = cython.declare(cython.float, TIMER_RADIUS / 2)
PERIOD_WEIGHT = cython.declare(cython.float, 0.1)  # each address of a pool gets fewer calls
HANDOVER_SECONDS = cython.declare(cython.double, 120)  # for which two connections may overlap


def learn_timer(visit: VisitRef, rhythm: RhythmRef) -> cython.void:
    """Notes how far a rhythm lies from the usual ones, and adds it if it is one of them."""
    rhythm.own.distance = rhythm.own.period_change = FARTHEST
    rhythm.own.users = 0
    rhythm.site = rhythm.own
    # A connection that the host still holds has not moved to this peer.
    is_held: cython.bint = rhythm.entry.scope == HELD
    must_be_idle: cython.bint = is_held and is_stranger(visit)
    idle_since: cython.double = visit.row.start + HANDOVER_SECONDS if must_be_idle else INFINITY
    own = cython.address(visit.host.timers)
    compare(visit, rhythm, own, idle_since, cython.address(rhythm.own))
    # The site's timers are in sets by port and size. Each is in two, so that a near size finds it.
    size: cython.uint = cython.cast(cython.uint, rhythm.log_sent / (2 * TIMER_RADIUS))
    at: cython.uint
    for at in range(size, size + 2):
        number = mix(visit.key.port, 2 * at + is_held) % SITE_TIMER_SETS
        compare(visit, rhythm, visit.site_timers + number, INFINITY, cython.address(rhythm.site))


def is_usual_timer(rhythm: RhythmRef) -> cython.bint:
    return rhythm.is_established and rhythm.own.distance < CLOSE_RADIUS


def compare(
    visit: VisitRef,
    rhythm: RhythmRef,
    timers: TimersRef,
    idle_since: cython.double,
    nearest: LikenessRef,
) -> cython.void:
    """Lowers `nearest` if one of these timers is nearer. Only those that are idle count."""
    is_held: cython.bint = rhythm.entry.scope == HELD
    service: cython.uint = service_of(cython.address(visit.key)) | is_held << 24
    weight: cython.float = 1 if is_held else PERIOD_WEIGHT
    point = cython.declare(Shape)
    point[0], point[1] = rhythm.log_sent, rhythm.log_received
    point[2] = logf(1 + rhythm.period) * weight
    slot: cython.int = 0
    stalest: cython.int = 0
    least: cython.float = FARTHEST * FARTHEST
    at: cython.int
    for at in range(TIMERS):
        if timers.latest[at] < timers.latest[stalest]:
            stalest = at
        if timers.services[at] == service and timers.latest[at] < idle_since:
            square = squared_distance(timers.centres + at * SHAPE_SIZE, point)
            if square < least:
                slot, least = at, square
    distance: cython.float = sqrtf(least)
    is_match: cython.bint = distance <= TIMER_RADIUS
    is_close: cython.bint = distance < CLOSE_RADIUS
    # A service that moves keeps its name, so with a name only a match counts.
    if distance < nearest.distance and (is_match or not visit.is_named):
        nearest.distance = distance
        nearest.period_change = fabs(timers.centres[slot * SHAPE_SIZE + 2] - point[2]) / weight
        nearest.users = timers.users[slot] * is_close
    if not is_stranger(visit) and not visit.peer.is_disputed:
        slot = slot if is_match else stalest
        channel = cython.cast(cython.uint, mix(rhythm.entry.host, rhythm.entry.first))
        if is_close or not is_match:
            timers.users[slot] = timers.users[slot] * is_match + (timers.channel[slot] != channel)
            timers.channel[slot] = channel
        timers.services[slot] = service
        timers.latest[slot] = cython.cast(cython.uint, rhythm.latest)
        centre: cython.p_float = timers.centres + slot * SHAPE_SIZE
        for at in range(SHAPE_SIZE):
            centre[at] += (point[at] - centre[at]) / (4 if is_match else 1)
    elif is_match:
        timers.latest[slot] = max(timers.latest[slot], cython.cast(cython.uint, visit.row.start))
