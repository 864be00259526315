"""Adds a connection to the rhythms that it belongs to, and finds the longest of them."""

import cython
from cython.cimports.idsd.features.profiles.rhythms import add_call, add_heartbeats, is_established
from cython.cimports.idsd.features.profiles.rows import (
    HELD,
    LEAST_CALLS,
    LEAST_NOVELTY,
    MANY_PEERS,
    OUTSIDE,
    Entry,
    RhythmRef,
)
from cython.cimports.idsd.features.profiles.tables import RowTable
from cython.cimports.idsd.features.profiles.timers import is_usual_timer, learn_timer
from cython.cimports.idsd.features.profiles.visit import VisitRef, is_stranger, is_web
from cython.cimports.idsd.flows.observation import SHOWS_PACKETS, source_packets
from cython.cimports.libc.math import fabs, log1p
from cython.cimports.libc.string import memset

HELD_SECONDS = cython.declare(cython.double, 300)  # a longer connection may hold heartbeats
HEARTBEAT_PACKETS = cython.declare(cython.double, 5)  # a second, at most
HEARTBEAT_BYTES = cython.declare(cython.double, 2000)  # likewise
REPEATED_CONNECTIONS = cython.declare(cython.uint, 3)  # most of a browser's channels have fewer
LIKE_SIZES = cython.declare(cython.double, 0.5)  # the distance between like calls' logarithms


def keep_rhythms(rhythms: RowTable, visit: VisitRef) -> cython.int:
    row, channel = visit.row, visit.channel
    # An exporter cuts a long connection into pieces.
    is_piece: cython.bint = not row.first and not row.shows & SHOWS_PACKETS and row.duration > 0
    if row.duration >= HELD_SECONDS or is_piece:
        is_quiet: cython.bint = visit.sent + visit.received <= HEARTBEAT_BYTES * row.duration
        if is_quiet and 0 < source_packets(row) <= HEARTBEAT_PACKETS * row.duration:
            offer(visit, add_visit(rhythms, visit, HELD))
    if channel.connections >= REPEATED_CONNECTIONS:
        own = add_visit(rhythms, visit, OUTSIDE)
        offer(visit, own)
        if is_usual_timer(own):
            return 0
    # While it learns, this finds the services that give the host a new address each time.
    if (is_stranger(visit) or not visit.host.learned_at) and may_be_call(visit):
        together = add_visit(rhythms, visit, MANY_PEERS)
        together.peers += is_stranger(visit) and not channel.is_gathered
        channel.is_gathered = True
        # Other connections fall in between, and their peers must not be blamed.
        if is_like(visit, together.log_sent, together.log_received) and together.peers > 1:
            visit.peers = together.peers
            offer(visit, together)
    return 0


def may_be_call(visit: VisitRef) -> cython.bint:
    """Whether it counts among the host's calls to all new peers, which browsing would drown."""
    count: cython.uint = visit.channel.connections
    is_browsing: cython.bint = is_web(visit) and visit.host.is_browsing
    if is_browsing and (count < REPEATED_CONNECTIONS or visit.channel.is_from_page):
        return False
    if count < 2:
        return visit.novelty >= LEAST_NOVELTY
    sent, received = mean_log(visit.channel.sent, visit), mean_log(visit.channel.received, visit)
    return is_like(visit, sent, received)


def mean_log(total: cython.double, visit: VisitRef) -> cython.double:
    return log1p(total / max(visit.channel.connections, 1))


def is_like(visit: VisitRef, log_sent: cython.double, log_received: cython.double) -> cython.bint:
    distance = fabs(log1p(visit.sent) - log_sent) + fabs(log1p(visit.received) - log_received)
    return distance < LIKE_SIZES


def add_visit(rhythms: RowTable, visit: VisitRef, scope: cython.int) -> RhythmRef:
    key = cython.declare(Entry, visit.key)
    found = cython.declare(cython.p_void)
    row = visit.row
    key.scope = scope
    if scope == MANY_PEERS:
        memset(key.address, 0, 16)
        key.port = key.protocol = 0
        # Each size has a rhythm of its own, or one program's calls would disturb another's.
        key.address[0] = cython.cast(cython.uchar, mean_log(visit.channel.sent, visit))
        key.address[1] = cython.cast(cython.uchar, mean_log(visit.channel.received, visit))
    rhythms.claim(cython.address(key), visit.now, cython.address(found))
    rhythm = cython.cast(RhythmRef, found)
    if scope == HELD:
        add_heartbeats(rhythm, row.start, row.last, source_packets(row), visit.sent, visit.received)
    elif row.first:
        add_call(rhythm, row.start, visit.has_failed, visit.host.woke_at)
    rhythm.sent += visit.new_sent
    rhythm.received += visit.new_received
    rhythm.is_established = is_established(rhythm)
    # One address of a pool gets its calls at random times, but they are all of one size.
    is_timer: cython.bint = rhythm.is_established or rhythm.size_spread < LIKE_SIZES / 2
    if rhythm.calls >= LEAST_CALLS and is_timer:
        learn_timer(visit, rhythm)
    return rhythm


def find_rhythm(rhythms: RowTable, visit: VisitRef) -> cython.int:
    """Gives a visit without an observation the longest rhythm of its channel."""
    key = cython.declare(Entry, visit.key)
    found = cython.declare(cython.p_void)
    if key.scope != OUTSIDE:
        return 0
    if rhythms.find(cython.address(key), cython.address(found)):
        offer(visit, cython.cast(RhythmRef, found))
    key.scope = HELD
    if rhythms.find(cython.address(key), cython.address(found)):
        offer(visit, cython.cast(RhythmRef, found))
    return 0


def offer(visit: VisitRef, rhythm: RhythmRef) -> cython.void:
    """The visit keeps its first established rhythm, unless another has run twice as long."""
    if rhythm.is_established and (not visit.rhythm or rhythm.seconds > 2 * visit.rhythm.seconds):
        visit.rhythm = rhythm
