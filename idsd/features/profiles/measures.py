"""Which channels the judges are asked about, and the measures that they are given.

attributes.py says what each measure means. Nothing here reads the observation, so `hunt` can
describe a saved channel in the same way.
"""

import cython
from cython.cimports.idsd.common.world.domains import (
    ADDRESS_CHECK,
    DYNAMIC_DNS,
    UNLISTED,
    WELL_KNOWN,
)
from cython.cimports.idsd.features.profiles.amounts import is_one_way
from cython.cimports.idsd.features.profiles.history import is_usual, is_young, web_peers
from cython.cimports.idsd.features.profiles.measures import (
    NEW_LOGIN,
    NEW_RHYTHM,
    NEW_SHAPE,
    NEW_UPLOAD,
    OLD_RHYTHM,
    OLD_UPLOAD,
    YOUNG_PEER,
)
from cython.cimports.idsd.features.profiles.rows import (
    ADOPTION_SECONDS,
    COMMON_HOSTS,
    DAY,
    HELD,
    HOUR,
    INSIDE,
    LEAST_CALLS,
    LEAST_UPLOAD,
    OUTSIDE,
    SMALL_UPLOAD,
    STEADY_HOURS,
    Change,
    ChangeRef,
    service_of,
)
from cython.cimports.idsd.features.profiles.visit import (
    VisitRef,
    is_login,
    is_shell,
    is_stranger,
    is_web,
)
from cython.cimports.idsd.flows.observation import (
    BARE_ADDRESS,
    MAIL_OR_FTP,
    NAMES_UNSEEN,
    NO_AGENT,
    NO_LANGUAGE,
    NO_SERVER_NAME,
    POST_WITHOUT_REFERRER,
    SELF_SIGNED,
    UNKNOWN_PROTOCOL,
    WRONG_PROTOCOL,
)
from cython.cimports.idsd.flows.packet import TCP
from cython.cimports.libc.math import expf
from cython.cimports.libc.string import memset

FEW_PEERS = cython.declare(cython.uint, 10)  # a computer has more, even when it is idle
LASTING_SECONDS = cython.declare(cython.uint, 300)  # a briefer change may be any update
LEAST_SHARE = cython.declare(cython.float, 0.1)  # of a host's uploads, for a peer to be named


def find_age(visit: VisitRef) -> cython.void:
    """Sets `is_new` and `is_known`. However many hosts take up a peer, it stays new for a week."""
    channel, peer = visit.channel, visit.peer
    born, service = channel.entry.first, service_of(cython.address(visit.key))
    visit.is_new = not channel.inherited and not is_usual(visit.host, born, service, visit.now)
    is_old: cython.bint = peer.hosts >= COMMON_HOSTS and born > peer.entry.first + ADOPTION_SECONDS
    is_old |= peer.is_usual
    visit.is_known = (is_old and not peer.is_disputed) or peer.popularity == WELL_KNOWN


def gates_of(visit: VisitRef) -> cython.int:
    host, peer = visit.host, visit.peer
    gates: cython.int = NEW_UPLOAD * (visit.is_upload and has_new_upload(visit))
    is_young_peer: cython.bint = is_young(host, peer.entry.first, visit.now)
    if visit.key.scope == OUTSIDE and is_young_peer and has_signs_to_weigh(visit):
        gates |= YOUNG_PEER
    # A host that wakes and fetches pages may be a computer that has taken a machine's address.
    may_browse: cython.bint = host.pages_today > 0 and visit.now < host.woke_at + HOUR
    if visit.is_new and (host.is_browsing or not may_browse):
        is_steady: cython.bint = host.entry.hours >= STEADY_HOURS or host.peers <= FEW_PEERS
        gates |= NEW_RHYTHM * (visit.rhythm != cython.NULL and not visit.is_known)
        gates |= NEW_LOGIN * (visit.is_first_login and host.new_logins > 2)
        has_lasted: cython.bint = visit.channel.ended >= host.unusual_from + LASTING_SECONDS
        gates |= NEW_SHAPE * (visit.is_unusual and is_steady and (has_lasted or is_shell(visit)))
    return gates


def hunting_gates_of(visit: VisitRef) -> cython.int:
    """`hunt` also weighs rare channels that are old, and the protocols of those inside."""
    channel, peer = visit.channel, visit.peer
    if not is_stranger(visit) and (peer.hosts >= COMMON_HOSTS or peer.popularity == WELL_KNOWN):
        return 0
    gates: cython.int = YOUNG_PEER * has_signs_to_weigh(visit)
    if visit.rhythm != cython.NULL:
        gates |= NEW_RHYTHM if is_stranger(visit) else OLD_RHYTHM
    if visit.key.scope == OUTSIDE and channel.sent > LEAST_UPLOAD and is_one_way(channel):
        gates |= NEW_UPLOAD if is_stranger(visit) else OLD_UPLOAD
    return gates


def has_signs_to_weigh(visit: VisitRef) -> cython.bint:
    """Whether the peer is a rare one, and the feed has shown its name or its protocol."""
    channel, peer = visit.channel, visit.peer
    if visit.key.protocol != TCP or peer.popularity == WELL_KNOWN or peer.traits & ADDRESS_CHECK:
        return False
    if peer.hosts >= COMMON_HOSTS and visit.is_known:
        return False
    has_talked: cython.bint = channel.has_opened != 0 or channel.failed >= LEAST_CALLS
    return channel.signs != 0 or (channel.name_support != NAMES_UNSEEN and has_talked)


def has_new_upload(visit: VisitRef) -> cython.bint:
    host, channel = visit.host, visit.channel
    if is_stranger(visit):
        return host.upload >= LEAST_UPLOAD and channel.upload > LEAST_SHARE * host.largest_upload
    # A machine's own store may get a full backup of any size.
    is_own_store: cython.bint = not host.is_browsing and (
        not visit.is_new or channel.entry.first + DAY < visit.now
    )
    has_no_past: cython.bint = not host.learned_at or (host.is_browsing and visit.are_people_new)
    if is_own_store or has_no_past or channel.upload < LEAST_SHARE * host.any_upload:
        return False
    usual: cython.float = max(host.usual_any_upload, visit.peoples_upload * host.is_browsing)
    return host.any_upload >= max(LEAST_UPLOAD, 3 * usual)


def describe(visit: VisitRef, gates: cython.int, change: ChangeRef) -> cython.void:
    memset(change, 0, cython.sizeof(Change))
    change.new_rhythm, change.old_rhythm = gates & NEW_RHYTHM != 0, gates & OLD_RHYTHM != 0
    change.new_upload, change.old_upload = gates & NEW_UPLOAD != 0, gates & OLD_UPLOAD != 0
    change.new_shape, change.new_login = gates & NEW_SHAPE != 0, gates & NEW_LOGIN != 0
    change.young_peer = gates & YOUNG_PEER != 0
    describe_host(visit, change)
    describe_peer(visit, change)
    describe_protocol(visit, change)
    describe_calls(visit, change)
    if gates & (NEW_UPLOAD | OLD_UPLOAD):
        describe_upload(visit, change)
    if gates & NEW_LOGIN:
        change.new_logins, change.usual_logins = visit.host.new_logins, visit.host.usual_logins
    if gates & NEW_SHAPE:
        change.unusual_connections = visit.host.unusual_connections
        change.unusual_seconds = max(visit.channel.ended, visit.now) - visit.host.unusual_from


def describe_host(visit: VisitRef, change: ChangeRef) -> cython.void:
    host, channel, service = visit.host, visit.channel, cython.address(visit.service.entry)
    change.host_web_peers, change.host_hours = web_peers(host), host.entry.hours
    change.host_administered, change.first_workday = host.is_administered, visit.is_first_workday
    change.host_desktop = host.is_desktop or host.is_browsing or host.is_computer
    change.new_service = not is_usual(host, service.first, service_of(service), visit.now)
    asked_at: cython.uint = host.address_asked_at
    change.asked_address = asked_at and channel.entry.first - HOUR <= asked_at <= channel.ended
    if visit.is_new and not (host.is_browsing and is_web(visit)):  # the web has every shape
        change.novelty = channel.novelty


def describe_peer(visit: VisitRef, change: ChangeRef) -> cython.void:
    channel, peer = visit.channel, visit.peer
    change.peer_hosts, change.peer_machines = peer.hosts, peer.machines
    change.known_peer, change.inside_peer = visit.is_known, visit.key.scope == INSIDE
    if not peer.is_disputed:
        change.peer_hours = max(peer.entry.hours, channel.entry.hours) - channel.entry.hours
    change.names_seen = channel.name_support != NAMES_UNSEEN
    change.unnamed_peer = change.names_seen and not channel.is_named and not change.inside_peer
    change.missing_name = change.unnamed_peer * (1 - visit.host.unnamed_share)
    change.unlisted_name = channel.is_named and peer.popularity == UNLISTED
    change.peer_popularity, change.dynamic_dns = peer.popularity, peer.traits & DYNAMIC_DNS != 0


def describe_protocol(visit: VisitRef, change: ChangeRef) -> cython.void:
    signs, port = visit.channel.signs, visit.key.port
    change.datagrams, change.login_port = visit.key.protocol != TCP, is_login(visit)
    change.web_port, change.port_hosts = port in (80, 443), visit.port_hosts
    # Above the system ports, these are for MQTT, STUN, XMPP and phones' notifications.
    change.odd_port = port >= 1024 and port not in (1883, 3478, 5222, 5223, 5228, 8883)
    change.unknown_protocol = signs & UNKNOWN_PROTOCOL != 0
    change.wrong_protocol = signs & (WRONG_PROTOCOL | UNKNOWN_PROTOCOL) == WRONG_PROTOCOL
    change.self_signed = signs & SELF_SIGNED != 0
    change.no_server_name, change.bare_address = (
        signs & NO_SERVER_NAME != 0,
        signs & BARE_ADDRESS != 0,
    )
    change.no_agent, change.no_language = signs & NO_AGENT != 0, signs & NO_LANGUAGE != 0
    change.post_without_referrer = signs & POST_WITHOUT_REFERRER != 0
    change.mail_or_ftp = signs & MAIL_OR_FTP != 0


def describe_calls(visit: VisitRef, change: ChangeRef) -> cython.void:
    channel, rhythm = visit.channel, visit.rhythm
    count: cython.float = max(channel.connections, 1)
    change.channel_connections, change.first_answer = count, channel.first_answer
    change.channel_seconds = max(channel.ended, channel.entry.first) - channel.entry.first
    change.upload_share = channel.sent / max(channel.sent + channel.received, 1)
    change.call_sent, change.call_received = channel.sent / count, channel.received / count
    change.call_failed_rate = channel.failed / count
    change.call_age = change.channel_seconds
    change.from_page = channel.is_from_page and change.channel_seconds < DAY
    if not rhythm:
        return
    change.call_count, change.call_peers = rhythm.calls + 1, max(visit.peers, 1)
    # Long gaps that once passed for its period do not count.
    change.call_seconds = min(rhythm.seconds, 1.1 * change.call_count * rhythm.period)
    change.call_period, change.call_regularity = rhythm.period, rhythm.regularity
    change.call_jitter, change.call_size_spread = rhythm.jitter, rhythm.size_spread
    change.call_sent = expf(rhythm.log_sent) - 1
    change.call_received = expf(rhythm.log_received) - 1
    change.call_held, change.call_failed_rate = rhythm.entry.scope == HELD, rhythm.failed
    change.first_answer *= not change.call_held
    change.timer_users = rhythm.site.users
    if visit.is_new:
        change.timer_novelty, change.period_change = rhythm.own.distance, rhythm.own.period_change
        change.site_timer_novelty = rhythm.site.distance
        change.site_period_change = rhythm.site.period_change


def describe_upload(visit: VisitRef, change: ChangeRef) -> cython.void:
    host, channel = visit.host, visit.channel
    if not visit.row:  # in a survey, the host's sums may be those of other peers and days
        change.upload_bytes = channel.sent
    else:
        change.upload_bytes = host.upload if is_stranger(visit) else host.any_upload
    # What it used to send excuses an upload to a stranger only if that may be a usual service at
    # a new address. Such a service would have kept its name and its port.
    excuse: cython.float = 1
    if is_stranger(visit):
        excuse = max(1 - change.missing_name, host.has_unnamed_store)
        excuse *= not channel.is_named and not change.new_service
    usual: cython.float = max(host.usual_any_upload * excuse, SMALL_UPLOAD)
    change.usual_upload, change.upload_ratio = host.usual_any_upload, change.upload_bytes / usual
    usual = max(usual, visit.peoples_upload * host.is_browsing * excuse)
    change.any_upload_ratio = change.upload_bytes / usual
    hour: cython.uint = channel.entry.first // HOUR
    hours: cython.uint = 1 << (hour + 23) % 24 | 1 << hour % 24 | 1 << (hour + 1) % 24
    change.usual_time = excuse > 0 and host.upload_hours & hours != 0
    for hour in range(24):
        change.upload_hours += host.upload_hours >> hour & 1
