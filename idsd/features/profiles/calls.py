"""Which rhythms a connection to an outside peer belongs to, and whether one of them is new."""

import cython
from cython.cimports.idsd.features.profiles.rhythms import (
    add_call,
    add_heartbeats,
    enlist,
    find_predecessor,
    is_established,
    is_within,
)
from cython.cimports.idsd.features.profiles.rows import (
    BY_RHYTHM,
    COMMON_HOSTS,
    HELD,
    MANY_PEERS,
    OUTSIDE,
    Entry,
    PeerRef,
    RhythmRef,
)
from cython.cimports.idsd.features.profiles.tables import RowTable
from cython.cimports.idsd.features.profiles.visit import VisitRef, is_web
from cython.cimports.idsd.flows.observation import SHOWS_PACKETS, source_packets
from cython.cimports.libc.math import fabs, log1p
from cython.cimports.libc.string import memcmp, memcpy, memset

HELD_SECONDS = cython.declare(cython.double, 300)  # a longer connection may hold heartbeats
HEARTBEAT_PACKETS = cython.declare(cython.double, 5)  # a second, at most
HEARTBEAT_BYTES = cython.declare(cython.double, 2000)  # likewise
CALL_BYTES = cython.declare(
    cython.double, 50_000
)  # a larger connection is no call among many peers
PEER_CHANGE_WEIGHT = cython.declare(cython.float, 0.15)  # of the latest call in that share
ALIKE_STEPS = cython.declare(cython.float, 3)  # of a period or size, for each factor of e
REPEATED_CONNECTIONS = cython.declare(cython.uint, 3)  # most of a browser's channels have fewer


def keep_rhythms(rhythms: RowTable, peers: RowTable, visit: VisitRef) -> cython.int:
    row = visit.row
    # An exporter cuts a long connection into pieces.
    is_piece: cython.bint = not row.first and not row.shows & SHOWS_PACKETS and row.duration > 0
    if row.duration >= HELD_SECONDS or is_piece:
        is_quiet: cython.bint = visit.sent + visit.received <= HEARTBEAT_BYTES * row.duration
        if is_quiet and 0 < source_packets(row) <= HEARTBEAT_PACKETS * row.duration:
            follow_channel(rhythms, peers, visit, HELD)
    is_repeated: cython.bint = visit.channel.connections >= REPEATED_CONNECTIONS
    if is_repeated:
        follow_channel(rhythms, peers, visit, OUTSIDE)
    if visit.channel.inherited or visit.sent + visit.received >= CALL_BYTES:
        return 0
    is_own: cython.bint = visit.is_rare and (visit.is_new or not visit.host.learned_at)
    if is_web(visit) and visit.host.is_browsing:
        if is_own and is_repeated:
            follow_service(rhythms, visit)
    elif not visit.host.learned_at or (is_own and not visit.service.had_many_peers):
        follow_service(rhythms, visit)
    return 0


def follow_channel(
    rhythms: RowTable, peers: RowTable, visit: VisitRef, scope: cython.int
) -> cython.int:
    rhythm = add_visit(rhythms, visit, scope)
    rhythm.entry.first = visit.channel.entry.first
    enlist(visit.host, rhythms, rhythm, rhythms.slot)
    if not visit.is_new:
        rhythm.is_inherited = True  # so that its successor is usual too
    elif visit.is_rare:
        find_predecessor(visit.host, rhythms, rhythm, visit.now)
        if not rhythm.is_inherited and rhythm.is_established:
            rhythm.is_inherited = hosts_alike(peers, visit, rhythm) >= COMMON_HOSTS
        visit.channel.inherited &= ~(1 << scope)
        visit.channel.inherited |= rhythm.is_inherited << scope
        offer(visit, rhythm)
    if rhythm.is_inherited and rhythm.is_established and visit.is_rare:
        hosts_alike(peers, visit, rhythm)
    return 0


def hosts_alike(peers: RowTable, visit: VisitRef, rhythm: RhythmRef) -> cython.int:
    """For how many hosts such a rhythm is usual, up to COMMON_HOSTS. A usual one is counted.

    A popular service may give each host an address of its own, so that no address is common.
    """
    key = cython.declare(Entry, visit.key)
    found = cython.declare(cython.p_void)
    memset(key.address, 0, 16)
    key.host, key.scope = 0, BY_RHYTHM
    key.address[0] = rhythm.entry.scope
    key.address[1] = cython.cast(cython.uchar, log1p(rhythm.period) * ALIKE_STEPS)
    key.address[2] = cython.cast(cython.uchar, rhythm.log_sent * ALIKE_STEPS)
    key.address[3] = cython.cast(cython.uchar, rhythm.log_received * ALIKE_STEPS)
    if not rhythm.is_inherited:
        is_known = peers.find(cython.address(key), cython.address(found))
        return cython.cast(PeerRef, found).hosts if is_known else 0
    peers.claim(cython.address(key), visit.now, cython.address(found))
    peer, host = cython.cast(PeerRef, found), rhythm.entry.host
    if peer.hosts < COMMON_HOSTS and host != peer.first_hosts[0] and host != peer.first_hosts[1]:
        peer.first_hosts[peer.hosts] = host
        peer.hosts += 1
    return peer.hosts


def follow_service(rhythms: RowTable, visit: VisitRef) -> cython.int:
    """Calls that go to one peer after another show their rhythm only when taken together."""
    rhythm, service = add_visit(rhythms, visit, MANY_PEERS), visit.service
    if visit.row.first:
        is_other: cython.bint = memcmp(rhythm.latest_peer, visit.key.address, 16) != 0
        rhythm.peer_changes += (is_other - rhythm.peer_changes) * PEER_CHANGE_WEIGHT
        memcpy(rhythm.latest_peer, visit.key.address, 16)
    if not visit.host.learned_at:
        service.had_many_peers |= rhythm.peer_changes >= 0.5
        if rhythm.is_established:
            service.usual_period = rhythm.period
    elif rhythm.is_established and not is_within(rhythm.period, service.usual_period, 1.4):
        find_predecessor(visit.host, rhythms, rhythm, visit.now)
        if visit.has_failed == (rhythm.failed > 0.5) and is_typical(visit, rhythm):
            offer(visit, rhythm)
    return 0


def is_typical(visit: VisitRef, rhythm: RhythmRef) -> cython.bint:
    """Other connections to the port fall in between, and their peers must not be blamed."""
    unlike = fabs(log1p(visit.sent) - rhythm.log_sent) + fabs(
        log1p(visit.received) - rhythm.log_received
    )
    return visit.has_failed or unlike < 0.5


def add_visit(rhythms: RowTable, visit: VisitRef, scope: cython.int) -> RhythmRef:
    key = cython.declare(Entry, visit.key)
    found = cython.declare(cython.p_void)
    row = visit.row
    key.scope = scope
    if scope == MANY_PEERS:
        memset(key.address, 0, 16)
    rhythms.claim(cython.address(key), visit.now, cython.address(found))
    rhythm = cython.cast(RhythmRef, found)
    if scope == HELD:
        add_heartbeats(rhythm, row.start, row.last, source_packets(row), visit.sent, visit.received)
    elif row.first:
        add_call(rhythm, row.start, visit.has_failed, visit.host.woke_at)
    rhythm.sent += visit.new_sent
    rhythm.received += visit.new_received
    rhythm.is_rare, rhythm.is_established = visit.is_rare, is_established(rhythm)
    return rhythm


def offer(visit: VisitRef, rhythm: RhythmRef) -> cython.void:
    """The visit keeps its first new rhythm, unless another has run twice as long."""
    if not rhythm.is_established or rhythm.is_inherited:
        return
    seconds: cython.float = rhythm.seconds + rhythm.earlier_seconds
    if not visit.rhythm or seconds > 2 * (visit.rhythm.seconds + visit.rhythm.earlier_seconds):
        visit.rhythm = rhythm
