"""Which connections count as a host's uploads, and as its logins to neighbours."""

import cython
from cython.cimports.idsd.features.profiles.history import count_login, count_upload
from cython.cimports.idsd.features.profiles.identity import Identities
from cython.cimports.idsd.features.profiles.leases import may_be_anothers
from cython.cimports.idsd.features.profiles.people import People
from cython.cimports.idsd.features.profiles.rows import ADOPTION_SECONDS, DAY, OUTSIDE
from cython.cimports.idsd.features.profiles.visit import (
    VisitRef,
    is_file_share,
    is_login,
    is_upload,
)

# An upload to a known peer is worth a judge's time from this size, and this multiple of the usual.
LARGE_UPLOAD = cython.declare(cython.float, 1e8)
LARGE_RATIO = cython.declare(cython.float, 4)
PEOPLES_SECONDS = cython.declare(cython.uint, 3 * DAY)  # to see how much people send here


def count_amounts(identities: Identities, people: People, visit: VisitRef) -> cython.int:
    if visit.key.scope == OUTSIDE:
        # A log's row may stand for days, of which only the last few would count by now.
        amount: cython.double = visit.new_sent - visit.new_received
        amount *= 3 * DAY / max(visit.row.new_seconds, 3 * DAY)
        if amount > 0 and is_upload(visit):
            count_upload(visit.host, visit.channel, amount, visit.is_rare, visit.is_new, visit.now)
            weigh_upload(identities, people, visit)
    elif is_login(visit) and visit.is_answered and not visit.row.empty:
        is_file_server: cython.bint = is_file_share(visit) and not visit.is_rare
        if not visit.channel.has_logged_in and not is_file_server:
            is_excused: cython.bint = may_be_anothers(identities, visit)
            count_login(visit.host, visit.now, is_excused or visit.is_first_workday)
            visit.is_first_login = True
        visit.channel.has_logged_in = True
    return 0


def weigh_upload(identities: Identities, people: People, visit: VisitRef) -> cython.int:
    """Sets `is_large_upload`. A machine's own stores are exempt, for a full backup's sake."""
    host, peer, now = visit.host, visit.peer, visit.now
    if host.any_upload < max(LARGE_UPLOAD, LARGE_RATIO * host.usual_any_upload):
        return 0
    is_known: cython.bint = peer.is_usual or now > peer.entry.first + ADOPTION_SECONDS
    is_own_store: cython.bint = visit.channel.entry.first + DAY < now and not host.is_browsing
    is_own_store |= visit.channel.entry.first < host.learned_at and not host.is_browsing
    if not host.learned_at or not is_known or is_own_store or (visit.is_rare and visit.is_new):
        return 0
    if host.is_browsing and now < people.workday_from + PEOPLES_SECONDS:
        return 0
    visit.peoples_upload = people.largest_upload(identities.hosts, now)
    visit.is_large_upload = visit.channel.upload > host.any_upload / 20
    return 0
