"""The path of each observation through the profiles."""

import cython
import numpy as np
from cython.cimports.idsd.common.address import is_group, load_address
from cython.cimports.idsd.common.shards import shard_of
from cython.cimports.idsd.features.profiles.calls import keep_rhythms
from cython.cimports.idsd.features.profiles.clusters import learn_shape, set_shape
from cython.cimports.idsd.features.profiles.history import (
    count_login,
    count_upload,
    count_web_peer,
    decay_upload,
    is_usual,
    pass_time,
)
from cython.cimports.idsd.features.profiles.identity import Identities, Octets
from cython.cimports.idsd.features.profiles.learner import Positions, Shape, Times
from cython.cimports.idsd.features.profiles.prefetching import GROUP_ROWS, Prefetcher
from cython.cimports.idsd.features.profiles.rows import (
    COMMON_HOSTS,
    DAY,
    FIRST_EPHEMERAL_PORT,
    INSIDE,
    LEAST_NOVELTY,
    OFFERED,
    OUTSIDE,
    ChangeRef,
    Changes,
    ChannelRef,
    Entry,
    EntryRef,
    PeerRef,
    ServiceRef,
    service_of,
)
from cython.cimports.idsd.features.profiles.tables import RowTable, Sightings
from cython.cimports.idsd.features.profiles.visit import (
    Visit,
    VisitRef,
    begin_visit,
    describe,
    is_file_share,
    is_login,
    is_upload,
    is_web,
    service_port,
)
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    LOCAL_ORIGINATOR,
    LOCAL_RESPONDER,
    SHOWS_HANDSHAKE,
    ObservationRef,
    Observations,
    source_port,
    target_of,
    target_packets,
)
from cython.cimports.idsd.flows.packet import TCP, UDP
from cython.cimports.libc.string import memset

from idsd.features.profiles.rows import ROW_TYPES

FAILURE_GAP_SECONDS = cython.declare(cython.double, 0.005)  # a flood's other failures are skipped
WORKDAY_SHARE = cython.declare(cython.double, 0.2)  # of the people who are new on a first workday
PAGE_BYTES = cython.declare(cython.double, 20_000)


class Learner:
    """Updates the profiles of an observation's home hosts, and describes what its source changed.

    The source's rows are its host, its service (protocol and port), its channel (those and the
    peer's address), the peer as all home hosts use it, and up to three rhythms.
    """

    def __init__(self, max_hosts: int, max_channels: int, secret: int) -> None:
        self.identities = Identities(max_hosts, secret)
        self.services = RowTable(max(max_channels // 4, 16), ROW_TYPES["services"], secret)
        self.peers = RowTable(max(max_channels // 2, 16), ROW_TYPES["peers"], secret)
        self.channels = RowTable(max_channels, ROW_TYPES["channels"], secret)
        self.rhythms = RowTable(max(max_channels // 4, 16), ROW_TYPES["rhythms"], secret)
        self.prefetcher = Prefetcher(self.identities, self.services, self.peers, self.channels)
        self.sightings = Sightings()
        self.port_hosts = np.zeros(2 << 16, np.uintc)  # by port, with UDP's after all others
        self.shard, self.shards = 0, 1
        self.repeated = self.people = self.arrivals = self.arrivals_from = self.workday_from = 0

    def add(self, rows: Observations, changes: Changes, changed_rows: Positions) -> int:
        """Gives the number of changes, each with the position of its observation."""
        count: cython.Py_ssize_t = 0
        at: cython.int
        with cython.nogil:
            for at in range(rows.shape[0]):
                if at % GROUP_ROWS == 0:
                    self.prefetcher.prefetch(cython.address(rows[at]), rows.shape[0] - at)
                if self.observe(cython.address(rows[at]), cython.address(changes[count])):
                    changed_rows[count] = at
                    count += 1
        return count

    def cleared_at(self, rows: Observations, times: Times) -> None:
        """For each row whose change has turned out harmless, writes when."""
        visit = cython.declare(Visit)
        found = cython.declare(cython.p_void)
        for at in range(rows.shape[0]):
            begin_visit(cython.address(visit), cython.address(rows[at]))
            if self.peers.find(cython.address(visit.key), cython.address(found)):
                times[at] = cython.cast(PeerRef, found).common_at or times[at]
            if self.identities.find_by_address(visit.source):
                relearned: cython.double = self.identities.host.relearned_at
                if relearned >= visit.now:
                    times[at] = min(times[at], relearned)

    def slot_of(self, address: bytes) -> int:
        """The position among the hosts' rows, or -1."""
        return self.identities.hosts.slot if self.identities.find_by_address(address) else -1

    def observe(self, row: ObservationRef, change: ChangeRef) -> cython.int:
        if row.reply or not row.has_news:
            return False
        source_end: cython.int = LOCAL_RESPONDER if row.reversed else LOCAL_ORIGINATOR
        from_home: cython.bint = row.local & source_end != 0
        if not from_home and row.outcome != ANSWERED:
            return False
        state = cython.declare(Visit)
        visit: VisitRef = cython.address(state)
        begin_visit(visit, row)
        to_home: cython.bint = row.local & ~source_end != 0
        if to_home and visit.is_answered and row.first and not is_group(target_of(row)):
            self.serve(visit)
        if not from_home or not self.enter(visit.source, visit.source_mac, visit):
            return False

        host = visit.host
        host.connections += row.first
        host.sent += cython.cast(cython.ulonglong, visit.new_sent)
        host.received += cython.cast(cython.ulonglong, visit.new_received)
        if is_group(target_of(row)):
            return False
        if row.first and visit.has_failed:
            host.failed += 1
            if 0 <= row.start - host.latest_failure < FAILURE_GAP_SECONDS:
                return False
            host.latest_failure = row.start
        visit.key.host, visit.key.scope = host.entry.host, INSIDE if to_home else OUTSIDE
        if self.is_server_side(visit) or not self.use_channel(visit):
            return False
        self.use_service(visit)
        self.count_amounts(visit)
        if not to_home:
            keep_rhythms(self.rhythms, self.peers, visit)
        return visit.is_new and describe(visit, change)

    def enter(self, address: Octets, mac: Octets, visit: VisitRef) -> cython.int:
        """Finds the host. Returns false if there is none, or it has counted this traffic before."""
        if self.shards > 1 and shard_of(load_address(address), self.shards) != self.shard:
            return False  # another detector sees all of its traffic
        # Later snapshots of one forged packet's connection must not pass for its return.
        seen = visit.now if visit.is_proven else cython.cast(cython.uint, max(visit.row.start, 1))
        if not self.identities.identify(address, mac, seen, visit.is_proven):
            return False
        visit.host = host = self.identities.host
        if visit.row.start <= host.counted_start and visit.row.last <= host.counted_end:
            self.repeated += visit.row.first
            return False
        host.latest_start = max(host.latest_start, visit.row.start)
        host.latest_end = max(host.latest_end, visit.row.last)
        pass_time(host, visit.now)
        return True

    def serve(self, visit: VisitRef) -> cython.int:
        if not target_packets(visit.row):
            return 0
        if not self.enter(visit.key.address, visit.target_mac, visit) or visit.row.empty:
            return 0
        key = cython.declare(Entry, visit.key)
        found = cython.declare(cython.p_void)
        memset(key.address, 0, 16)
        key.host, key.scope, key.port = visit.host.entry.host, OFFERED, service_port(visit)
        self.services.claim(cython.address(key), visit.now, cython.address(found))
        service = cython.cast(ServiceRef, found)
        service.connections += 1
        if is_login(visit) and not is_file_share(visit):
            born, port = service.entry.first, service_of(cython.address(key))
            visit.host.is_administered |= is_usual(visit.host, born, port, visit.now)
        return 0

    def is_server_side(self, visit: VisitRef) -> cython.int:
        """Without the handshake, a server's answers can pass for uploads to a client's port."""
        if visit.row.shows & SHOWS_HANDSHAKE or visit.key.protocol not in (TCP, UDP):
            return False
        port = source_port(visit.row)
        if port >= visit.key.port:
            return False
        if port < FIRST_EPHEMERAL_PORT <= visit.key.port and visit.key.protocol == TCP:
            return True
        key = cython.declare(Entry, visit.key)
        found = cython.declare(cython.p_void)
        memset(key.address, 0, 16)
        key.port, key.scope = port, OFFERED
        return self.services.find(cython.address(key), cython.address(found))

    def use_channel(self, visit: VisitRef) -> cython.int:
        key = cython.declare(Entry, visit.key)
        found = cython.declare(cython.p_void)
        host, now = visit.host, visit.now
        if self.channels.find(cython.address(key), cython.address(found)):
            decay_upload(cython.cast(ChannelRef, found), cython.cast(EntryRef, found).last, now)
        elif not visit.is_proven and not self.sightings.was_seen_before(
            self.channels.hash(cython.address(key)), now, 1
        ):
            return False
        self.channels.claim(cython.address(key), now, cython.address(found))
        visit.channel = channel = cython.cast(ChannelRef, found)
        channel.connections += visit.row.first
        channel.failed += visit.row.first * visit.has_failed
        channel.sent += visit.new_sent
        channel.received += visit.new_received

        key.host = 0
        self.peers.claim(cython.address(key), now, cython.address(found))
        visit.peer = peer = cython.cast(PeerRef, found)
        if self.peers.is_new:
            peer.is_usual = not host.learned_at
        if self.channels.is_new or self.peers.is_new:
            peer.hosts += 1
            peer.machines += not host.is_browsing
            if peer.hosts == COMMON_HOSTS:
                peer.common_at = now
        if self.channels.is_new and visit.is_answered:
            host.peers += 1
            if key.scope == OUTSIDE and is_web(visit):
                is_page: cython.bint = visit.received > PAGE_BYTES or not target_packets(visit.row)
                has_browsed: cython.bint = host.browsing_since != 0
                count_web_peer(host, is_page, now)
                if host.browsing_since and not has_browsed:
                    self.count_person(now)
        visit.is_first_workday = self.workday_from <= channel.entry.first < self.workday_from + DAY
        visit.is_rare = peer.hosts < COMMON_HOSTS
        visit.is_new = not is_usual(host, channel.entry.first, service_of(cython.address(key)), now)
        # Where the feed has no MACs, a host at another's old address brings its own peers along.
        is_old_at_site: cython.bint = peer.is_usual and peer.entry.first < channel.entry.first
        if is_old_at_site and key.scope == OUTSIDE:
            visit.is_new = False
        return True

    def count_person(self, now: cython.uint) -> cython.void:
        """A sensor that starts on a day off sees printers and servers at work only days later."""
        if now > self.arrivals_from + DAY // 2:
            self.arrivals_from, self.arrivals = now, 0
        self.arrivals += 1
        self.people += 1
        if self.arrivals > WORKDAY_SHARE * self.people:
            self.workday_from = self.arrivals_from

    def use_service(self, visit: VisitRef) -> cython.int:
        key = cython.declare(Entry, visit.key)
        found = cython.declare(cython.p_void)
        shape = cython.declare(Shape)
        memset(key.address, 0, 16)
        key.port = service_port(visit)
        self.services.claim(cython.address(key), visit.now, cython.address(found))
        visit.service = service = cython.cast(ServiceRef, found)
        service.connections += visit.row.first
        port: cython.int = (key.protocol == UDP) << 16 | key.port
        if not visit.has_failed and not service.was_answered:
            service.was_answered = True
            self.port_hosts[port] += key.scope == OUTSIDE
        visit.port_hosts = self.port_hosts[port]
        if visit.has_failed and service.was_answered:
            return 0  # an outage has no shape
        set_shape(shape, visit.sent, visit.received, visit.row.duration)
        visit.novelty = learn_shape(visit.host, service, shape, visit.now)
        visit.channel.novel += visit.row.first * (visit.novelty >= LEAST_NOVELTY)
        return 0

    def count_amounts(self, visit: VisitRef) -> cython.int:
        if visit.key.scope == OUTSIDE:
            # A log's row may stand for days, of which only the last few would count by now.
            amount: cython.double = visit.new_sent - visit.new_received
            amount *= 3 * DAY / max(visit.row.new_seconds, 3 * DAY)
            if amount > 0 and is_upload(visit):
                count_upload(
                    visit.host, visit.channel, amount, visit.is_rare, visit.is_new, visit.now
                )
        elif is_login(visit) and visit.is_answered and not visit.row.empty:
            is_file_server: cython.bint = is_file_share(visit) and not visit.is_rare
            if not visit.channel.has_logged_in and not is_file_server:
                count_login(visit.host, visit.now, visit.is_first_workday)
                visit.is_first_login = True
            visit.channel.has_logged_in = True
        return 0
