"""Which hosts have a person at them, and what those hosts have in common."""

# The fields of a C struct are Any to mypy.
# mypy: warn-return-any=False

import cython
from cython.cimports.idsd.features.profiles.history import count_web_peer
from cython.cimports.idsd.features.profiles.people import PAGE_BYTES, PAGE_CONNECTIONS
from cython.cimports.idsd.features.profiles.rows import DAY, LEAST_PEOPLE, OUTSIDE, HostRef
from cython.cimports.idsd.features.profiles.tables import RowTable
from cython.cimports.idsd.features.profiles.visit import VisitRef, is_web
from cython.cimports.idsd.flows.observation import target_packets

WORKDAY_SHARE = cython.declare(cython.double, 0.2)  # of the people who are new on a first workday
APPLIANCE_SERVERS = cython.declare(cython.uint, 40)  # on the web; at most, in its life
BURST_CONNECTIONS = cython.declare(cython.int, 3)
BURST_SECONDS = cython.declare(cython.double, 3)  # between them, at most


class People:
    def __init__(self) -> None:
        self.count = self.arrivals = self.arrivals_from = self.workday_from = 0
        self.upload = self.upload_day = 0

    def count_page(self, visit: VisitRef, is_new_peer: cython.bint) -> cython.void:
        """Pages from new web servers show a person, except on an appliance."""
        host, channel, now = visit.host, visit.channel, visit.now
        if visit.key.scope != OUTSIDE or not is_web(visit):
            return
        host.web_servers += is_new_peer
        if channel.connections > PAGE_CONNECTIONS:
            return
        is_page: cython.bint = visit.received > PAGE_BYTES or not target_packets(visit.row)
        is_page = is_page and visit.is_answered and not channel.is_counted
        channel.is_counted |= is_page
        if is_page and self.is_appliance(visit):
            host.strange_pages += host.strange_pages < 0xFFFF
            is_page = False
        has_browsed: cython.bint = host.browsing_since != 0
        count_web_peer(host, is_new_peer, is_page, now)
        if host.browsing_since and not has_browsed:
            self.count_person(now)

    def is_appliance(self, visit: VisitRef) -> cython.bint:
        """Whether pages are strange for this host, and no sign that its person has come."""
        host, now = visit.host, visit.now
        if host.is_browsing or host.is_computer or host.is_administered or not host.learned_at:
            return False
        has_sat_out_work: cython.bint = self.count >= LEAST_PEOPLE and now > self.workday_from + DAY
        is_simple: cython.bint = host.web_servers <= APPLIANCE_SERVERS
        is_simple = is_simple or host.disputed_until + DAY > now
        is_awake: cython.bint = now > host.woke_at + DAY
        return has_sat_out_work and is_awake and (is_simple or host.strange_pages > 0)

    def count_person(self, now: cython.uint) -> cython.void:
        """A sensor that starts on a day off sees printers and servers at work only days later."""
        if now > self.arrivals_from + DAY // 2:
            self.arrivals_from, self.arrivals = now, 0
        self.arrivals += 1
        self.count += 1
        if self.arrivals > WORKDAY_SHARE * self.count:
            self.workday_from = self.arrivals_from

    def is_first_workday(self, time: cython.uint) -> cython.bint:
        return self.workday_from <= time < self.workday_from + DAY

    def share_web_peer(self, visit: VisitRef) -> cython.bint:
        """Whether many of them use the visit's peer. A fleet of appliances has its own."""
        if visit.key.scope != OUTSIDE or not is_web(visit) or not visit.peer.has_person:
            return False
        return visit.peer.hosts >= LEAST_PEOPLE and 4 * visit.peer.hosts >= self.count

    def largest_upload(self, hosts: RowTable, now: cython.uint) -> cython.float:
        """The most that any of them used to send in a day."""
        at: cython.int
        if self.upload_day != now // DAY:
            self.upload_day, self.upload = now // DAY, 0
            for at in range(hosts.table.used):
                host = cython.cast(HostRef, hosts.table.item(at))
                if host.is_browsing:
                    self.upload = max(self.upload, host.usual_any_upload)
        return self.upload


def count_burst(visit: VisitRef) -> cython.void:
    """A page embeds others' content, so a burst of known web peers comes with its own."""
    host, start = visit.host, visit.row.start
    if not visit.row.first or visit.key.scope != OUTSIDE or not is_web(visit):
        return
    if start > host.burst_at + BURST_SECONDS:
        host.burst = 0
    if visit.channel.entry.first == visit.now:
        visit.channel.is_from_page = host.burst == BURST_CONNECTIONS
    if visit.is_known:
        host.burst, host.burst_at = min(host.burst + 1, BURST_CONNECTIONS), start
