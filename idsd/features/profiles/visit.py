"""An observation as its source's profile sees it, and the attributes of one that shows a change."""

import cython
from cython.cimports.idsd.features.profiles.history import is_usual, web_peers
from cython.cimports.idsd.features.profiles.rows import (
    BROWSING_PEERS,
    COMMON_HOSTS,
    FIRST_EPHEMERAL_PORT,
    HELD,
    HIGH_PORTS,
    INSIDE,
    LEAST_NOVELTY,
    MANY_PEERS,
    STEADY_HOURS,
    ChangeRef,
    RhythmRef,
    is_web_port,
    service_of,
)
from cython.cimports.idsd.features.profiles.visit import Visit, VisitRef
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    ObservationRef,
    has_failed,
    source_packets,
    source_port,
    target_packets,
    target_port,
)
from cython.cimports.idsd.flows.packet import TCP, UDP, is_icmp
from cython.cimports.libc.math import expf
from cython.cimports.libc.string import memcpy, memset

LASTING_SECONDS = cython.declare(cython.double, 60)
# Below these a change is not worth a judge's time.
LEAST_UPLOAD = cython.declare(cython.float, 5e6)
LEAST_UPLOAD_RATIO = cython.declare(cython.float, 1.5)
NEW_PORT_UPLOAD = cython.declare(cython.float, 1e8)
LEAST_SHARE = cython.declare(cython.float, 0.2)  # of the largest part, for a peer to be blamed
FIRST_MEDIA_PORT = cython.declare(cython.int, 10_000)
MEDIA_PACKETS = cython.declare(cython.double, 10)  # a second, at least
FEW_PEERS = cython.declare(cython.uint, 10)  # a computer has more, even when it is idle
SMALL_UPLOAD = cython.declare(cython.float, 1e6)  # any host's usual upload is at least this
# A channel is described again after a fifth of its age, within these bounds, or when its upload
# has grown by as much.
REVIEW_SHARE = cython.declare(cython.float, 0.2)
SHORTEST_REVIEW = cython.declare(cython.uint, 10)
LONGEST_REVIEW = cython.declare(cython.uint, 1800)


def begin_visit(visit: VisitRef, row: ObservationRef) -> cython.void:
    memset(visit, 0, cython.sizeof(Visit))
    visit.row = row
    visit.now = cython.cast(cython.uint, min(max(row.start if row.first else row.last, 1), 4e9))
    visit.key.protocol = row.protocol
    visit.key.port = source_port(row) if is_icmp(row.protocol) else target_port(row)
    memcpy(visit.key.address, row.dst, 16)
    visit.source = row.src
    visit.source_mac = row.src_mac
    visit.target_mac = row.dst_mac
    visit.sent, visit.received = row.src_bytes, row.dst_bytes
    visit.new_sent, visit.new_received = row.new_src_bytes, row.new_dst_bytes
    if row.reversed:
        memcpy(visit.key.address, row.src, 16)
        visit.source = row.dst
        visit.source_mac, visit.target_mac = visit.target_mac, visit.source_mac
        visit.sent, visit.received = visit.received, visit.sent
        visit.new_sent, visit.new_received = visit.new_received, visit.new_sent
    visit.is_answered, visit.has_failed = row.outcome == ANSWERED, has_failed(row)
    visit.is_proven = visit.is_answered or (row.duration >= LASTING_SECONDS and visit.sent > 0)


def is_web(visit: VisitRef) -> cython.bint:
    return is_web_port(visit.key.port)


def service_port(visit: VisitRef) -> cython.int:
    """Ports that programs agree on for one use, as for a call or a transfer, are one service."""
    is_udp: cython.bint = visit.key.protocol == UDP and visit.key.port >= FIRST_MEDIA_PORT
    return HIGH_PORTS if is_udp or visit.key.port >= FIRST_EPHEMERAL_PORT else visit.key.port


def is_media(visit: VisitRef) -> cython.bint:
    """A call: many datagrams a second, to a high port or in both directions."""
    row = visit.row
    if visit.key.protocol != UDP or source_packets(row) < MEDIA_PACKETS * max(row.duration, 1):
        return False
    return visit.sent < 4 * visit.received or (
        not target_packets(row) and service_port(visit) == HIGH_PORTS
    )


def is_login(visit: VisitRef) -> cython.bint:
    """SSH, telnet, rlogin, RDP, VNC and WinRM, and SMB, over which Windows runs commands."""
    is_shell: cython.bint = visit.key.port in (22, 23, 513, 3389, 5900, 5985, 5986)
    return visit.key.protocol == TCP and (is_shell or is_file_share(visit))


def is_file_share(visit: VisitRef) -> cython.bint:
    return visit.key.port in (139, 445)


def is_upload(visit: VisitRef) -> cython.bint:
    """Whether the channel is one-way. Over UDP a call may nearly be, or its other side hidden."""
    if visit.key.protocol == TCP:
        return visit.channel.sent > 3 * visit.channel.received
    return target_packets(visit.row) > 0 and visit.channel.sent > 20 * visit.channel.received


def describe(visit: VisitRef, change: ChangeRef) -> cython.bint:
    """Fills the empty `change`, and says whether the visit shows one that is due to be judged."""
    host, channel = visit.host, visit.channel
    has_grown: cython.bint = channel.upload > (1 + REVIEW_SHARE) * channel.reviewed_upload + 1e5
    has_lasted: cython.bint = visit.row.final and visit.row.duration > LONGEST_REVIEW
    if not (visit.now >= channel.next_review or has_grown or has_lasted or visit.is_first_login):
        return False
    is_inside: cython.bint = visit.key.scope == INSIDE
    service = cython.address(visit.service.entry)
    change.new_service = not is_usual(host, service.first, service_of(service), visit.now)
    if visit.service.had_common_peer:
        change.new_service = False  # it came with a roll-out
    change.call_sent = channel.sent / max(channel.connections, 1)
    change.call_received = channel.received / max(channel.connections, 1)
    if visit.is_large_upload:
        describe_known_upload(visit, change)
    elif visit.is_rare and not is_inside:
        describe_upload(visit, change)
    if visit.is_new:
        if visit.rhythm != cython.NULL and not channel.inherited:
            describe_rhythm(visit.rhythm, change)
        change.new_login = visit.is_first_login
        change.new_shape = has_new_shape(visit)
    if not (change.new_rhythm or change.new_upload or change.new_login or change.new_shape):
        return False

    age: cython.double = max(visit.row.last - channel.entry.first, 0)
    wait: cython.double = min(max(age * REVIEW_SHARE, SHORTEST_REVIEW), LONGEST_REVIEW)
    channel.next_review = visit.now + cython.cast(cython.uint, wait)
    channel.reviewed_upload = channel.upload
    change.host_web_peers = web_peers(host)
    change.host_hours, change.host_administered = host.entry.hours, host.is_administered
    change.peer_hosts, change.port_hosts = visit.peer.hosts, visit.port_hosts * (not is_web(visit))
    change.first_workday, change.datagrams = visit.is_first_workday, visit.key.protocol != TCP
    is_usual_web: cython.bint = visit.key.port in (80, 443)
    change.web_port, change.login_port = is_usual_web, is_login(visit)
    change.upload_share = channel.sent / max(channel.sent + channel.received, 1)
    change.inside_peer, change.novelty = is_inside, visit.novelty
    if host.is_browsing and is_web(visit):
        change.novelty = 0  # the web has every shape
    change.channel_connections, change.channel_seconds = channel.connections, age
    if change.new_shape and change.new_service:  # it may spread over many peers
        change.channel_connections = visit.service.connections
        change.channel_seconds = max(visit.row.last - service.first, 0)
    elif change.new_shape and is_web(visit) and host.strange_pages >= BROWSING_PEERS:
        change.channel_connections = max(channel.connections, host.strange_pages)
        change.channel_seconds = max(visit.row.last - host.strange_since, age)
    if visit.is_first_login:
        change.new_logins, change.usual_logins = host.new_logins, host.usual_logins
    return True


def has_new_shape(visit: VisitRef) -> cython.bint:
    """Whether a host that keeps to its habits leaves them with most of this channel."""
    channel = visit.channel
    is_steady: cython.bint = visit.host.entry.hours >= STEADY_HOURS or visit.host.peers <= FEW_PEERS
    if visit.host.is_browsing or not is_steady:
        return False
    if channel.inherited or is_media(visit):
        return False
    if visit.novelty < LEAST_NOVELTY or 2 * (channel.novel + 1) < channel.connections:
        return False
    if visit.key.scope == INSIDE:
        if is_file_share(visit) and visit.peer.machines >= COMMON_HOSTS:
            return False  # others of its sort use this share, as printers do for scans
        if is_file_share(visit) and not visit.is_rare and is_upload(visit):
            return False  # a scan to the people's folder
        has_carried: cython.bint = visit.is_answered and not visit.row.empty  # a ping has not
        is_peoples: cython.bint = visit.peer.machines < COMMON_HOSTS
        return has_carried and (is_peoples or is_login(visit))
    return visit.is_rare


def describe_rhythm(rhythm: RhythmRef, change: ChangeRef) -> cython.void:
    change.new_rhythm = True
    # Long gaps that once passed for its period do not count.
    seconds: cython.float = min(rhythm.seconds, 1.1 * (rhythm.calls + 1) * rhythm.period)
    change.call_seconds = seconds + rhythm.earlier_seconds
    change.call_count = rhythm.calls + 1 + rhythm.earlier_seconds / max(rhythm.period, 1e-3)
    change.call_period, change.call_regularity = rhythm.period, rhythm.regularity
    change.call_jitter, change.call_failed_rate = rhythm.jitter, rhythm.failed
    change.call_sent = expf(rhythm.log_sent) - 1
    change.call_received = expf(rhythm.log_received) - 1
    change.call_held = rhythm.entry.scope == HELD
    is_several: cython.bint = rhythm.entry.scope == MANY_PEERS or rhythm.earlier_seconds > 0
    change.call_peers = 1 + max(cython.cast(cython.int, rhythm.networks), 1 if is_several else 0)


def describe_known_upload(visit: VisitRef, change: ChangeRef) -> cython.void:
    host = visit.host
    usual: cython.float = max(host.usual_any_upload, SMALL_UPLOAD)
    change.new_upload = change.known_peer = True
    change.upload_bytes, change.usual_upload = host.any_upload, host.usual_any_upload
    change.upload_ratio = host.any_upload / usual
    change.any_upload_ratio = host.any_upload / max(usual, visit.peoples_upload * host.is_browsing)


def describe_upload(visit: VisitRef, change: ChangeRef) -> cython.void:
    host, channel = visit.host, visit.channel
    usual: cython.float = max(host.usual_upload, SMALL_UPLOAD)
    if change.new_service and channel.upload >= NEW_PORT_UPLOAD and visit.is_new:
        # A backup that moves keeps its port, so the host's others excuse nothing.
        change.new_upload, change.upload_bytes = True, channel.upload
        change.upload_ratio = change.any_upload_ratio = channel.upload / SMALL_UPLOAD
        return
    if host.upload < max(LEAST_UPLOAD, LEAST_UPLOAD_RATIO * usual):
        return
    if channel.upload < LEAST_SHARE * host.largest_upload or visit.new_sent <= visit.new_received:
        return  # the upload is another channel's, or is over
    change.new_upload = True
    change.upload_bytes, change.usual_upload = host.upload, host.usual_upload
    change.upload_ratio = host.upload / usual
    change.any_upload_ratio = host.upload / max(host.usual_any_upload, usual)
