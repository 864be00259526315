"""The path of each observation through the profiles, which count and decide nothing."""

import cython
import numpy as np
from cython.cimports.idsd.common.address import is_group, load_address
from cython.cimports.idsd.common.shards import shard_of
from cython.cimports.idsd.common.world.domains import ADDRESS_CHECK
from cython.cimports.idsd.features.profiles.aliases import Octets
from cython.cimports.idsd.features.profiles.amounts import (
    count_amounts,
    count_unusual,
    decay_upload,
)
from cython.cimports.idsd.features.profiles.calls import keep_rhythms
from cython.cimports.idsd.features.profiles.clusters import Shape, learn_shape, set_shape
from cython.cimports.idsd.features.profiles.contacts import count_peer, count_served
from cython.cimports.idsd.features.profiles.history import (
    end_learning,
    forget_old_visit,
    is_usual,
    pass_time,
)
from cython.cimports.idsd.features.profiles.identity import Identities
from cython.cimports.idsd.features.profiles.leases import check_lease
from cython.cimports.idsd.features.profiles.measures import (
    describe,
    find_age,
    gates_of,
)
from cython.cimports.idsd.features.profiles.people import (
    PAGE_BYTES,
    PAGE_CONNECTIONS,
    People,
    count_burst,
)
from cython.cimports.idsd.features.profiles.prefetching import Prefetcher
from cython.cimports.idsd.features.profiles.reviews import take_review
from cython.cimports.idsd.features.profiles.rows import (
    ADOPTION_SECONDS,
    COMMON_HOSTS,
    FIRST_EPHEMERAL_PORT,
    HABIT_HOURS,
    HOUR,
    INSIDE,
    LEAST_NOVELTY,
    OFFERED,
    OUTSIDE,
    SITE_TIMER_SETS,
    STEADY_HOURS,
    Changes,
    ChannelRef,
    DescribedRows,
    Entry,
    HostRef,
    PeerRef,
    ServiceRef,
    TimersRef,
    service_of,
    touch,
)
from cython.cimports.idsd.features.profiles.tables import RowTable, Sightings
from cython.cimports.idsd.features.profiles.visit import (
    Visit,
    VisitRef,
    begin_visit,
    is_media,
    is_shell,
    key_by_name,
    service_port,
    set_peer_key,
    set_service_key,
)
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    LOCAL_ORIGINATOR,
    LOCAL_RESPONDER,
    NAME_BYTES,
    NAMES_UNSEEN,
    SHOWS_HANDSHAKE,
    ObservationRef,
    Observations,
    source_port,
    target_of,
    target_packets,
)
from cython.cimports.idsd.flows.packet import TCP, UDP
from cython.cimports.libc.string import memcpy, memset

from idsd.features.profiles.rows import ROW_TYPES, TIMER_SET

AVERAGED_PEERS = cython.declare(cython.float, 16)  # for a host's share of peers without a name
FAILURE_GAP_SECONDS = cython.declare(cython.double, 0.005)  # a flood's other failures are skipped


class Learner:
    """Updates the profiles of an observation's home hosts, and describes its source's channel.

    The source's rows are its host, its service (protocol and port), its channel (those and the
    peer), the peer as all home hosts use it, and up to three rhythms.
    """

    def __init__(self, max_hosts: int, max_channels: int, secret: int) -> None:
        self.identities = Identities(max_hosts, secret)
        self.services = RowTable(max(max_channels // 4, 16), ROW_TYPES["services"], secret)
        self.contacts = RowTable(max(max_channels // 4, 16), ROW_TYPES["contacts"], secret)
        self.peers = RowTable(max(max_channels // 2, 16), ROW_TYPES["peers"], secret)
        self.channels = RowTable(max_channels, ROW_TYPES["channels"], secret)
        self.rhythms = RowTable(max(max_channels // 4, 16), ROW_TYPES["rhythms"], secret)
        self.prefetcher = Prefetcher(
            self.identities, self.services, self.contacts, self.peers, self.channels, self.rhythms
        )
        self.sightings = Sightings()
        self.port_hosts = np.zeros(2 << 16, np.uintc)  # by port, with UDP's after all others
        self.site_timers = np.zeros(SITE_TIMER_SETS, TIMER_SET).view(np.uint8)
        self.taught_ports = np.zeros(0, np.uint8)
        self.people = People()
        self.shard, self.shards = 0, 1
        self.repeated = 0

    def add(self, rows: Observations, changes: Changes, described: DescribedRows) -> int:
        """Gives the number of observations whose channel passes a gate, and describes each."""
        visit = cython.declare(Visit)
        count: cython.Py_ssize_t = 0
        at: cython.int
        with cython.nogil:
            for at in range(rows.shape[0]):
                self.prefetcher.prefetch(cython.address(rows[at]), rows.shape[0] - at)
                if not self.observe(cython.address(rows[at]), cython.address(visit)):
                    continue
                gates = gates_of(cython.address(visit))
                is_untaught: cython.bint = self.is_untaught(cython.address(visit))
                if gates or is_untaught:
                    describe(cython.address(visit), gates, cython.address(changes[count]))
                    changes[count].untaught_port = is_untaught
                    described[count].row, described[count].channel = at, self.channels.slot
                    described[count].is_due = take_review(cython.address(visit), gates)
                    count += 1
        return count

    def main_address(self, address: bytes, tenant: int) -> bytes:
        """That of the host to which this IPv6 address is joined, or else the address itself."""
        if self.identities.is_joined(address, tenant):
            return cython.cast(cython.p_char, self.identities.host.address)[:16]
        return address

    def slot_of(self, address: bytes) -> int:
        """The position among the hosts' rows, or -1."""
        return self.identities.hosts.slot if self.identities.find_by_address(address, 0) else -1

    def teach(self) -> None:
        """Takes all that no incident covers as usual, however little of a host was seen."""
        hosts = self.identities.hosts.table
        for at in range(hosts.used):
            host = cython.cast(HostRef, hosts.item(at))
            if not host.learned_at or not host.disputed_until:
                end_learning(host, host.entry.last + 1, host.entry.last)
        for at in range(self.services.table.used):
            service = cython.cast(ServiceRef, self.services.table.item(at))
            if service.was_answered and self.identities.find_by_number(service.entry.host):
                host, port = self.identities.host, service_of(cython.address(service.entry))
                service.is_taught |= is_usual(host, service.entry.first, port, host.entry.last)

    def observe(self, row: ObservationRef, visit: VisitRef) -> cython.int:
        """Counts the observation. Returns whether it has a channel, which `visit` then leads to."""
        if row.topic:
            self.identities.read_message(row)
        if row.reply or not row.has_news:
            return False
        source_end: cython.int = LOCAL_RESPONDER if row.reversed else LOCAL_ORIGINATOR
        from_home: cython.bint = row.local & source_end != 0
        if not from_home and row.outcome != ANSWERED:
            return False
        begin_visit(visit, row)
        to_home: cython.bint = row.local & ~source_end != 0
        if to_home and visit.is_answered and not is_group(target_of(row)):
            if row.first:
                self.serve(visit)
            else:
                self.serve_more(visit)
        if not from_home or not self.enter(visit.source, visit.source_mac, visit):
            return False

        host = visit.host
        row.device = host.entry.host
        host.connections += row.first
        host.sent += cython.cast(cython.ulonglong, visit.new_sent)
        host.received += cython.cast(cython.ulonglong, visit.new_received)
        host.is_desktop |= row.protocol == UDP and visit.key.port in (137, 138, 5355)
        if is_group(target_of(row)):
            return False
        if row.first and visit.has_failed:
            host.failed += 1
            if 0 <= row.start - host.latest_failure < FAILURE_GAP_SECONDS:
                return False
            host.latest_failure = row.start
        visit.key.host, visit.key.scope = host.entry.host, INSIDE if to_home else OUTSIDE
        if self.is_server_side(visit):
            return False
        key_by_name(visit)
        has_service: cython.bint = self.use_service(visit)
        if not self.use_channel(visit) or not has_service:
            return False
        count_amounts(self.identities, self.people, visit)
        if visit.key.scope == OUTSIDE:
            visit.site_timers = cython.cast(TimersRef, cython.address(self.site_timers[0]))
            keep_rhythms(self.rhythms, visit)
        count_unusual(visit)
        return True

    def enter(self, address: Octets, mac: Octets, visit: VisitRef) -> cython.int:
        """Finds the host. Returns false if there is none, or it has counted this traffic before."""
        if self.shards > 1 and shard_of(load_address(address), self.shards) != self.shard:
            return False  # another detector sees all of its traffic
        # Later snapshots of one forged packet's connection must not pass for its return.
        seen = visit.now if visit.is_proven else cython.cast(cython.uint, max(visit.row.start, 1))
        if not self.identities.identify(visit.row, address, mac, seen, visit.is_proven):
            return False
        visit.host = host = self.identities.host
        if visit.row.start <= host.counted_start and visit.row.last <= host.counted_end:
            self.repeated += visit.row.first * (not visit.is_repeated)
            visit.is_repeated = True
            return False
        pass_time(host, visit.now)
        host.latest_start = max(host.latest_start, visit.row.start)
        host.latest_end = max(host.latest_end, visit.row.last)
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
        count_served(visit.host, service, visit)
        count_peer(self.contacts, visit, True)
        if is_shell(visit):
            born, port = service.entry.first, service_of(cython.address(key))
            visit.host.is_administered |= is_usual(visit.host, born, port, visit.now)
        return 0

    def serve_more(self, visit: VisitRef) -> cython.int:
        """Counts the later bytes of a connection that a home host serves."""
        key = cython.declare(Entry, visit.key)
        found = cython.declare(cython.p_void)
        if not self.identities.find_by_address(visit.key.address, visit.row.tenant):
            return 0
        host = self.identities.host
        memset(key.address, 0, 16)
        key.host, key.scope, key.port = host.entry.host, OFFERED, service_port(visit)
        is_new: cython.bint = visit.row.last > host.counted_end
        if is_new and self.services.find(cython.address(key), cython.address(found)):
            count_served(host, cython.cast(ServiceRef, found), visit)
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

    def admits(self, table: RowTable, visit: VisitRef) -> cython.int:
        """Whether the row that `table` has just missed is to be made. One failure is not enough."""
        return visit.is_proven or self.sightings.was_seen_before(table.latest_hash, visit.now, 1)

    def use_service(self, visit: VisitRef) -> cython.int:
        key = cython.declare(Entry)
        found = cython.declare(cython.p_void)
        shape = cython.declare(Shape)
        set_service_key(cython.address(key), visit)
        is_there: cython.bint = self.services.find(cython.address(key), cython.address(found))
        if not is_there and not self.admits(self.services, visit):
            return False
        self.services.claim(cython.address(key), visit.now, cython.address(found))
        visit.service = service = cython.cast(ServiceRef, found)
        service.connections += visit.row.first
        port: cython.int = (key.protocol == UDP) << 16 | key.port
        if not visit.has_failed and not service.was_answered:
            service.was_answered = True
            self.port_hosts[port] += key.scope == OUTSIDE
        visit.port_hosts = self.port_hosts[port]
        if not (visit.has_failed and service.was_answered):  # an outage has no shape
            set_shape(shape, visit.sent, visit.received, visit.row.duration)
            visit.novelty = learn_shape(visit.host, service, shape, visit.now)
        return True

    def use_channel(self, visit: VisitRef) -> cython.int:
        found = cython.declare(cython.p_void)
        host, now, row = visit.host, visit.now, visit.row
        used_at: cython.uint = 0
        if self.channels.find(cython.address(visit.key), cython.address(found)):
            visit.channel = channel = cython.cast(ChannelRef, found)
            used_at = channel.entry.last
            forget_old_visit(channel, now)
            decay_upload(channel, now)
            touch(cython.address(channel.entry), now)
            channel.connections += row.first
        elif self.admits(self.channels, visit):
            self.add_channel(visit)
            channel = visit.channel
        else:
            return False
        memcpy(channel.address, visit.target, 16)
        channel.ended = max(channel.ended, cython.cast(cython.uint, min(max(row.last, 1), 4e9)))
        channel.failed += row.first * visit.has_failed
        channel.sent += visit.new_sent
        channel.received += visit.new_received
        if channel.connections <= PAGE_CONNECTIONS:
            channel.first_answer = max(channel.first_answer, visit.received)
        channel.novelty, channel.name_support = visit.novelty, row.name_support
        channel.novel += row.first * (visit.novelty >= LEAST_NOVELTY)
        channel.signs |= row.signs
        channel.has_opened |= row.shows & SHOWS_HANDSHAKE != 0 and visit.sent + visit.received > 0

        self.use_peer(visit, not used_at)
        # A log tells of a long connection only once.
        more_hours = cython.cast(cython.uint, min(row.new_seconds, ADOPTION_SECONDS) / HOUR)
        channel.entry.hours += more_hours
        visit.peer.entry.hours += more_hours
        is_first: cython.bint = not used_at and visit.is_answered
        host.peers += is_first
        if is_first:
            count_peer(self.contacts, visit, False)
        self.people.count_page(visit, is_first)
        visit.is_first_workday = self.people.is_first_workday(channel.entry.first)
        find_age(visit)
        count_burst(visit)
        host.is_computer |= not visit.is_new and self.people.share_web_peer(visit)
        if row.name_traits & ADDRESS_CHECK and now < channel.entry.first + HOUR:
            host.address_asked_at = now
        if visit.key.scope == OUTSIDE and visit.is_answered:
            check_lease(self.identities, visit, used_at, self.people.count)
        return True

    def add_channel(self, visit: VisitRef) -> cython.int:
        key = cython.declare(Entry, visit.key)
        found = cython.declare(cython.p_void)
        host, now = visit.host, visit.now
        first: cython.uint = now
        inherited: cython.uchar = 0
        # An address that gains a name is no new peer. Only its first name counts, since the
        # address may be shared by any number of sites.
        memcpy(key.address, visit.target, 16)
        if visit.is_named and self.channels.find(cython.address(key), cython.address(found)):
            unnamed = cython.cast(ChannelRef, found)
            if not unnamed.has_heir:
                first, inherited, unnamed.has_heir = unnamed.entry.first, unnamed.inherited, True
                key.host = 0
                if self.peers.find(cython.address(key), cython.address(found)):
                    peer = cython.cast(PeerRef, found)
                    inherited |= peer.is_usual != 0 and peer.is_disputed == 0
        self.channels.claim(cython.address(visit.key), now, cython.address(found))
        visit.channel = channel = cython.cast(ChannelRef, found)
        channel.entry.first, channel.inherited = first, inherited
        # An attempt that was not proven had one before it, or it would not have been admitted.
        channel.failed = visit.row.first * visit.has_failed * (not visit.is_proven)
        channel.is_named, channel.connections = visit.is_named, 1 + channel.failed
        is_outside: cython.bint = visit.key.scope == OUTSIDE and visit.key.protocol == TCP
        if is_outside and visit.row.name_support != NAMES_UNSEEN:
            host.unnamed_share += ((not visit.is_named) - host.unnamed_share) / AVERAGED_PEERS
        return 0

    def use_peer(self, visit: VisitRef, is_new_channel: cython.bint) -> cython.int:
        key = cython.declare(Entry)
        found = cython.declare(cython.p_void)
        host, row = visit.host, visit.row
        set_peer_key(cython.address(key), visit)
        self.peers.claim(cython.address(key), visit.now, cython.address(found))
        visit.peer = peer = cython.cast(PeerRef, found)
        # A few earlier visits say nothing for a peer, since anyone's site can become a controller.
        is_rare: cython.bint = peer.hosts < COMMON_HOSTS and peer.entry.hours < HABIT_HOURS
        is_begun: cython.bint = visit.channel.entry.first == visit.now and key.scope == OUTSIDE
        if self.peers.is_new or (is_rare and is_begun and host.learned_at):
            peer.entry.first = visit.channel.entry.first
            peer.is_usual = not host.learned_at or peer.entry.first < host.learned_at
        if self.peers.is_new and visit.is_named:
            memcpy(peer.name, row.name, NAME_BYTES)
            peer.popularity, peer.traits, peer.key_at = row.popularity, row.name_traits, row.key_at
        # A named peer has a channel for each of a host's ports.
        if (is_new_channel or self.peers.is_new) and not is_listed(peer, host.entry.host):
            if peer.hosts < COMMON_HOSTS:
                peer.first_hosts[peer.hosts] = host.entry.host
            peer.hosts += 1
        # A sensor that starts on a day off meets the site's own services only when people come.
        if peer.hosts == COMMON_HOSTS:
            peer.is_usual |= self.people.is_first_workday(peer.entry.first)
        peer.has_person |= host.is_browsing
        peer.is_disputed |= visit.channel.detector > 0 and host.disputed_until > peer.entry.first
        is_machine: cython.bint = not host.is_browsing and host.entry.hours >= STEADY_HOURS
        if key.scope == INSIDE and is_machine and not visit.channel.is_counted:
            visit.channel.is_counted = True
            peer.machines += 1
        return 0

    def is_untaught(self, visit: VisitRef) -> cython.int:
        if not self.taught_ports.shape[0] or not visit.is_answered or is_media(visit):
            return False
        host, service = visit.host, cython.address(visit.service.entry)
        if host.is_browsing and visit.channel.received > PAGE_BYTES:
            return False  # a web site on a port of its own
        port = service_of(service)
        return not self.taught_ports[port] and not is_usual(host, service.first, port, visit.now)


def is_listed(peer: PeerRef, host: cython.uint) -> cython.bint:
    return host in (peer.first_hosts[0], peer.first_hosts[1], peer.first_hosts[2])
