"""KDD's 19 window attributes, from running counts, so that a connection costs constant time.

Three windows end at each connection: the burst (all connections of the last 2 s), its host's
history (the last 255 to that host), and the latest (the last 255 to any host).
docs/reference/attributes.md gives the rules.
"""

import secrets

import cython
import numpy as np
from cython.cimports.idsd.common.address import load_address
from cython.cimports.idsd.common.hashing import hash_host
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import Matrix, prefetch
from cython.cimports.idsd.features.ahead import prefetch_columns, prefetch_later_row
from cython.cimports.idsd.features.kdd.windows import (
    BURST_COUNTS,
    HISTORY,
    NO_ERROR,
    REJECT_ERROR,
    REMEMBERED_CONNECTIONS,
    SERVICE_OCTETS,
    SERVICE_SLOTS,
    SYN_ERROR,
    WINDOW_ATTRIBUTES,
    Host,
    HostRef,
    HostService,
    Past,
    PastRef,
    Positions,
    Remembered,
    RememberedRef,
    Tally,
    TallyRef,
    Visit,
    VisitRef,
    WindowValues,
)
from cython.cimports.idsd.flows.flow import REJ, RSTO, RSTOS0, RSTR, S0, S1, S2, S3, SH
from cython.cimports.idsd.flows.observation import (
    ObservationRef,
    Observations,
    has_failed,
    secret_for,
)
from cython.cimports.idsd.flows.packet import ICMP, TCP, UDP, is_icmp
from cython.cimports.libc.string import memset

from idsd.common.table import TableUse
from idsd.features.columns import Values
from idsd.features.kdd.attributes import HOST_WINDOW, TIME_WINDOW
from idsd.features.kdd.services import SERVICES, service_tables

NAMES = (*(each.name for each in TIME_WINDOW + HOST_WINDOW), "service")
BURST_SECONDS = cython.declare(cython.double, 2)
BURST_CAPACITY = cython.declare(cython.int, 1 << 16)
SENSOR_SPACING = cython.declare(cython.ulonglong, 0x9E3779B97F4A)  # keeps their numbers apart
PREFETCH_AHEAD = cython.declare(cython.int, 4)
LARGEST_COUNT = cython.declare(cython.int, 511)


class Windows:
    def __init__(self, max_hosts: int) -> None:
        self.hosts = HashTable(max_hosts, cython.sizeof(Host))
        self.pasts = np.empty(max_hosts * cython.sizeof(Past), np.uint8)
        self.ring = np.zeros(BURST_CAPACITY * cython.sizeof(Visit), np.uint8)
        self.tallies = np.zeros(2 * SERVICE_SLOTS * cython.sizeof(Tally), np.uint8)
        self.burst = cython.cast(TallyRef, cython.address(self.tallies[0]))
        self.latest = self.burst + SERVICE_SLOTS
        self.burst_start = self.visits = self.overflowed = 0
        self.remembered = np.zeros(REMEMBERED_CONNECTIONS * cython.sizeof(Remembered), np.uint8)
        self.services = service_tables()
        self.ftp_data = SERVICES.index("ftp_data")
        self.secret = secrets.randbits(64)

    def tables(self) -> dict[str, TableUse]:
        burst = TableUse(self.visits - self.burst_start, BURST_CAPACITY, self.overflowed)
        return {"time_window": burst, "host_windows": self.hosts.use()}

    def measure(self, rows: Observations, measured: Positions) -> Values:
        """Gives the values of the `measured` rows. The others, a flood's repeats, only count."""
        columns = np.zeros((len(NAMES), len(measured) | 16), np.float32)
        out: Matrix = columns
        done: cython.Py_ssize_t = 0
        at: cython.Py_ssize_t
        index: cython.int
        with cython.nogil:
            for at in range(len(rows)):
                row: ObservationRef = cython.address(rows[at])
                service: cython.int = self.service_of(row)
                if done == len(measured) or measured[done] != at:
                    self.add(row, row.start_clock, service)
                    continue
                if at + 2 * PREFETCH_AHEAD < len(rows):
                    self.prefetch(row + PREFETCH_AHEAD, row + 2 * PREFETCH_AHEAD)
                prefetch_columns(out, done)
                out[WINDOW_ATTRIBUTES, done] = service
                if row.has_news:
                    kept: RememberedRef = self.values_of(row, service)
                    out[0, done], out[1, done] = kept.counts[0], kept.counts[1]
                    for index in range(BURST_COUNTS, WINDOW_ATTRIBUTES):
                        scale: cython.double = 1.0 if index in (9, 10) else 0.01
                        out[index, done] = kept.values[index - BURST_COUNTS] * scale
                done += 1
        return dict(zip(NAMES, columns[:, : len(measured)], strict=True))

    def service_of(self, row: ObservationRef) -> cython.int:
        service: cython.int = 0
        if row.protocol == TCP:
            service = self.ftp_data if row.src_port == 20 else self.services[0, row.dst_port]
        elif row.protocol == UDP:
            service = self.services[1, row.dst_port]
        elif is_icmp(row.protocol):
            message: cython.int = (row.src_port & 0xFF) << 8 | row.dst_port & 0xFF
            service = self.services[2 if row.protocol == ICMP else 3, message]
        return service

    def place_of(self, row: ObservationRef) -> RememberedRef:
        at: cython.Py_ssize_t = number_of(row) % REMEMBERED_CONNECTIONS * cython.sizeof(Remembered)
        return cython.cast(RememberedRef, cython.address(self.remembered[at]))

    def values_of(self, row: ObservationRef, service: cython.int) -> RememberedRef:
        """A connection keeps its first values. One that no longer has them here enters anew."""
        kept = self.place_of(row)
        tag: cython.uint = number_of(row) // REMEMBERED_CONNECTIONS + 1
        if row.first or kept.tag != tag:
            kept.tag = tag
            start: cython.double = row.start_clock if row.first else row.clock - BURST_SECONDS
            host = self.add(row, start, service)
            self.write_burst(host, service, kept)
            self.write_history(host, service, row.src_port, kept.values)
        return kept

    def add(self, row: ObservationRef, start: cython.double, service: cython.int) -> HostRef:
        """Takes connections in start order. Gives the entry of this one's host."""
        error: cython.int = error_of(row)
        while self.burst_start < self.visits:
            oldest = self.visit(self.burst_start)
            if start - oldest.time <= BURST_SECONDS:
                if self.visits - self.burst_start < BURST_CAPACITY:
                    break
                self.overflowed += 1
            self.prefetch_leaving()
            self.count_burst(oldest, -1)
            self.burst_start += 1
        if self.visits >= HISTORY:
            self.count_latest(self.visit(self.visits - HISTORY), -1)

        visit = self.visit(self.visits)
        self.visits += 1
        visit.slot = self.slot_of(hash_host(secret_for(self.secret, row), load_address(row.dst)))
        host = cython.cast(HostRef, self.hosts.item(visit.slot))
        if not host.has_service[service // 8] >> service % 8 & 1:
            host.has_service[service // 8] |= 1 << service % 8
            memset(cython.address(host.past.by_service[service]), 0, cython.sizeof(HostService))
        visit.serial = host.serial
        visit.time = start
        visit.service = service
        visit.error = error
        self.count_burst(visit, 1)
        self.count_latest(visit, 1)

        if host.history.connections == HISTORY:
            count_history(host, -1)
        host.past.src_ports[host.cursor] = row.src_port
        host.past.services[host.cursor] = service
        host.past.errors[host.cursor] = error
        count_history(host, 1)
        host.cursor = (host.cursor + 1) % HISTORY
        return host

    def visit(self, number: cython.longlong) -> VisitRef:
        at: cython.Py_ssize_t = (number & BURST_CAPACITY - 1) * cython.sizeof(Visit)
        return cython.cast(VisitRef, cython.address(self.ring[at]))

    def slot_of(self, key: cython.ulonglong) -> cython.int:
        slot: cython.int = self.hosts.recall(key)
        if slot >= 0:
            return slot
        if self.hosts.used == self.hosts.capacity:
            self.evict()
        slot = self.hosts.insert(key)
        host = cython.cast(HostRef, self.hosts.item(slot))
        host.serial, host.past = self.visits, self.past_of(slot)
        return slot

    def past_of(self, slot: cython.int) -> PastRef:
        return cython.cast(PastRef, cython.address(self.pasts[slot * cython.sizeof(Past)]))

    def evict(self) -> cython.int:
        slot: cython.int = self.hosts.stalest()
        host = cython.cast(HostRef, self.hosts.item(slot))
        octet: cython.int
        service: cython.int
        for octet in range(SERVICE_OCTETS):
            for service in range(8 * octet, 8 * octet + 8 * (host.has_service[octet] != 0)):
                if host.has_service[octet] >> service % 8 & 1:
                    own = cython.address(host.past.by_service[service])
                    self.burst[service].distinct -= own.in_burst > 0
                    self.latest[service].distinct -= total(own.in_latest) > 0
        self.hosts.evicted += host.burst.connections > 0  # else it was not in use
        self.hosts.release(slot)
        return prefetch_past(self.past_of((slot + PREFETCH_AHEAD) % self.hosts.capacity), 0)

    def prefetch(self, soon: ObservationRef, later: ObservationRef) -> cython.int:
        """Loads what the next rows need. Only a connection's first row looks up its host."""
        prefetch_later_row(later)
        if later.has_news:
            prefetch(self.place_of(later))
            prefetch(self.place_of(later) + 1)  # for a place that ends in the next cache line
        if later.first and later.has_news:
            key = hash_host(secret_for(self.secret, later), load_address(later.dst))
            self.hosts.prefetch_entry(key)
        if soon.first and soon.has_news:
            key = hash_host(secret_for(self.secret, soon), load_address(soon.dst))
            slot: cython.int = self.hosts.prefetch_item(key)
            if slot >= 0:
                prefetch_past(self.past_of(slot), self.service_of(soon))
        return 0

    def prefetch_leaving(self) -> cython.int:
        """Loads the counts of a connection that will soon leave the burst."""
        visit = self.visit(self.burst_start + 2 * PREFETCH_AHEAD)
        prefetch(self.hosts.item(visit.slot))
        prefetch(cython.address(self.past_of(visit.slot).by_service[visit.service]))
        return 0

    def count_burst(self, visit: VisitRef, step: cython.int) -> cython.int:
        host = cython.cast(HostRef, self.hosts.item(visit.slot))
        members: cython.int = -1
        if host.serial == visit.serial:
            host.past.by_service[visit.service].in_burst += step
            members = host.past.by_service[visit.service].in_burst
            count(cython.address(host.burst), visit.error, step, members)
        count(cython.address(self.burst[visit.service]), visit.error, step, members)
        return 0

    def count_latest(self, visit: VisitRef, step: cython.int) -> cython.int:
        host = cython.cast(HostRef, self.hosts.item(visit.slot))
        members: cython.int = -1
        if host.serial == visit.serial:
            host.past.by_service[visit.service].in_latest[visit.error] += step
            members = total(host.past.by_service[visit.service].in_latest)
        count(cython.address(self.latest[visit.service]), visit.error, step, members)
        return 0

    def write_burst(self, host: HostRef, service: cython.int, kept: RememberedRef) -> cython.void:
        to_host = cython.address(host.burst)
        to_service = cython.address(self.burst[service])
        kept.counts[0] = min(to_host.connections, LARGEST_COUNT)
        kept.counts[1] = min(to_service.connections, LARGEST_COUNT)
        out: WindowValues = kept.values
        out[0] = percent(to_host.errors[SYN_ERROR], to_host.connections)
        out[1] = percent(to_service.errors[SYN_ERROR], to_service.connections)
        out[2] = percent(to_host.errors[REJECT_ERROR], to_host.connections)
        out[3] = percent(to_service.errors[REJECT_ERROR], to_service.connections)
        out[4] = percent(host.past.by_service[service].in_burst, to_host.connections)
        out[5] = variety(to_host.distinct, to_host.connections)
        out[6] = variety(to_service.distinct, to_service.connections)

    def write_history(
        self, host: HostRef, service: cython.int, port: cython.ushort, out: WindowValues
    ) -> cython.void:
        size: cython.int = host.history.connections
        same_port: cython.ushort = 0
        index: cython.int
        for index in range(size):
            same_port += host.past.src_ports[index] == port

        # What the history leaves of the 255 is filled with other hosts' share of the latest.
        own = cython.address(host.past.by_service[service])
        others = cython.address(self.latest[service])
        room: cython.int = HISTORY - size
        borrowed: cython.int = (others.connections - total(own.in_latest)) * room // HISTORY
        syn: cython.int = (others.errors[SYN_ERROR] - own.in_latest[SYN_ERROR]) * room // HISTORY
        reject: cython.int = others.errors[REJECT_ERROR] - own.in_latest[REJECT_ERROR]
        reject = reject * room // HISTORY
        of_service: cython.int = total(own.in_history) + borrowed

        out += 7  # past the two-second window's rates
        out[0] = size
        out[1] = of_service
        out[2] = percent(total(own.in_history), size)
        out[3] = variety(host.history.distinct, size)
        out[4] = percent(same_port, size)
        out[5] = variety(min(others.distinct, borrowed + 1), of_service)
        out[6] = percent(host.history.errors[SYN_ERROR], size)
        out[7] = percent(own.in_history[SYN_ERROR] + syn, of_service)
        out[8] = percent(host.history.errors[REJECT_ERROR], size)
        out[9] = percent(own.in_history[REJECT_ERROR] + reject, of_service)


def number_of(row: ObservationRef) -> cython.ulonglong:
    number: cython.ulonglong = row.id + row.sensor * SENSOR_SPACING
    return number


def prefetch_past(past: PastRef, service: cython.int) -> cython.int:
    prefetch(past.src_ports)
    prefetch(past.services)
    prefetch(past.errors)
    prefetch(cython.address(past.by_service[service]))
    return 0


def error_of(row: ObservationRef) -> cython.int:
    error: cython.int = NO_ERROR
    if row.state in (REJ, RSTO, RSTR, RSTOS0):
        error = REJECT_ERROR
    elif row.state in (S0, S1, S2, S3, SH) and has_failed(row):
        error = SYN_ERROR  # KDD saw only ended connections; a healthy open one is no error
    return error


def count(tally: TallyRef, error: cython.int, step: cython.int, members: cython.int) -> cython.void:
    """`members` is what is now left of this host and service: the first in, or the last out."""
    tally.connections += step
    tally.errors[error] += step
    if members == (1 if step > 0 else 0):
        tally.distinct += step


def count_history(host: HostRef, step: cython.int) -> cython.void:
    own = cython.address(host.past.by_service[host.past.services[host.cursor]])
    own.in_history[host.past.errors[host.cursor]] += step
    count(cython.address(host.history), host.past.errors[host.cursor], step, total(own.in_history))


def total(by_error: cython.p_uchar) -> cython.int:
    connections: cython.int = by_error[0] + by_error[1] + by_error[2]
    return connections


def percent(part: cython.int, whole: cython.int) -> cython.int:
    return (200 * part + whole) // (2 * whole)


def variety(distinct: cython.int, whole: cython.int) -> cython.int:
    return percent(distinct, whole) if distinct > 1 else 0
