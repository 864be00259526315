"""Counts a host's uploads, its first logins to neighbours, and its unusual connections."""

import cython
from cython.cimports.idsd.features.profiles.history import decayed
from cython.cimports.idsd.features.profiles.identity import Identities
from cython.cimports.idsd.features.profiles.leases import may_be_anothers
from cython.cimports.idsd.features.profiles.people import PAGE_BYTES, People
from cython.cimports.idsd.features.profiles.rows import (
    COMMON_HOSTS,
    DAY,
    HOUR,
    INSIDE,
    LEAST_NOVELTY,
    LEAST_UPLOAD,
    OUTSIDE,
    ChannelRef,
    HostRef,
)
from cython.cimports.idsd.features.profiles.visit import (
    VisitRef,
    is_file_share,
    is_login,
    is_media,
    is_shell,
    is_stranger,
)
from cython.cimports.idsd.flows.observation import target_packets
from cython.cimports.idsd.flows.packet import TCP

# Amounts decay by a factor of e in these times. Uploads to known peers decay in a day.
NEW_UPLOAD_SECONDS = cython.declare(cython.double, 3 * DAY)
LOGIN_SECONDS = cython.declare(cython.double, 2 * DAY)

PEOPLES_SECONDS = cython.declare(cython.double, 3 * DAY)  # to see how much people send here


def count_amounts(identities: Identities, people: People, visit: VisitRef) -> cython.int:
    if visit.key.scope == OUTSIDE:
        # A log's row may stand for days, of which only the last few would count by now.
        amount: cython.double = visit.new_sent - visit.new_received
        amount *= NEW_UPLOAD_SECONDS / max(visit.row.new_seconds, NEW_UPLOAD_SECONDS)
        # Over UDP, a feed that hides the answers would make every call an upload.
        shows_answers: cython.bint = visit.key.protocol == TCP or target_packets(visit.row) > 0
        if amount > 0 and shows_answers and is_one_way(visit.channel):
            count_upload(visit, amount)
            visit.is_upload = True
            visit.peoples_upload = people.largest_upload(identities.hosts, visit.now)
            visit.are_people_new = visit.now < people.workday_from + PEOPLES_SECONDS
    elif is_login(visit) and visit.is_answered and not visit.row.empty:
        is_file_server: cython.bint = is_file_share(visit) and visit.peer.hosts >= COMMON_HOSTS
        if not visit.channel.has_logged_in and not is_file_server:
            is_excused: cython.bint = may_be_anothers(identities, visit)
            count_login(visit.host, visit.now, is_excused or visit.is_first_workday)
            visit.is_first_login = True
        visit.channel.has_logged_in = True
    return 0


def is_one_way(channel: ChannelRef) -> cython.bint:
    """Over UDP it takes more, since a video call's presenter also sends the most."""
    return channel.sent > (3 if channel.entry.protocol == TCP else 20) * channel.received


def count_upload(visit: VisitRef, amount: cython.double) -> cython.void:
    """Uploads are summed over the peers, so that spreading them hides nothing."""
    host, channel, now = visit.host, visit.channel, visit.now
    channel.upload += amount
    if is_stranger(visit):
        fading: cython.float = decayed(1, host.upload_at, now, NEW_UPLOAD_SECONDS)
        host.upload, host.upload_at = host.upload * fading + amount, now
        host.largest_upload = max(host.largest_upload * fading, channel.upload)
        return
    host.any_upload = decayed(host.any_upload, host.any_upload_at, now, DAY) + amount
    host.any_upload_at = now
    host.any_upload_today = max(host.any_upload_today, host.any_upload)
    if visit.sent >= LEAST_UPLOAD and not visit.is_new:
        host.upload_hours |= 1 << now // HOUR % 24
        host.has_unnamed_store |= not visit.is_named


def decay_upload(channel: ChannelRef, now: cython.uint) -> cython.void:
    channel.upload = decayed(channel.upload, channel.entry.last, now, DAY)


def count_login(host: HostRef, now: cython.uint, is_excused: cython.bint) -> cython.void:
    """First logins become usual after a day without any, so that a series never excuses itself."""
    if now > max(host.logins_at, host.disputed_until) + DAY:
        host.usual_logins += host.recent_logins
        host.recent_logins = 0
    if host.learned_at and not is_excused:
        host.new_logins = decayed(host.new_logins, host.logins_at, now, LOGIN_SECONDS) + 1
        host.recent_logins += 1
        host.logins_at = now
    else:
        host.usual_logins += 1


def count_unusual(visit: VisitRef) -> cython.int:
    """Connections outside the clusters are counted for the host, as they may go anywhere."""
    host, channel = visit.host, visit.channel
    if host.is_browsing or not visit.is_new or visit.novelty < LEAST_NOVELTY:
        return 0
    if is_media(visit) or 2 * (channel.novel + 1) < channel.connections:
        return 0
    if visit.key.protocol != TCP and channel.sent + channel.received < PAGE_BYTES:
        return 0  # a few datagrams, as for the time, a name or a hole in the NAT
    if visit.key.scope == INSIDE:
        is_for_all: cython.bint = visit.peer.machines >= COMMON_HOSTS and not is_shell(visit)
        if is_for_all or visit.is_first_workday or visit.row.empty or not visit.is_answered:
            return 0
    elif visit.is_known or visit.rhythm != cython.NULL:
        return 0  # regular calls have a judge of their own
    if visit.now > host.unusual_until + DAY // 4:
        host.unusual_from, host.unusual_connections = visit.now, 0
    host.unusual_connections += visit.row.first != 0 or host.unusual_connections == 0
    host.unusual_until = visit.now
    visit.is_unusual = True
    return 0
