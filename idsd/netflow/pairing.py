"""Adds up the records of each connection: its two directions, and the pieces of a long one."""

import secrets
from collections.abc import Iterator

import cython
import numpy as np
from cython.cimports.idsd.common.address import same_address
from cython.cimports.idsd.common.hashing import hash_host, mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.flows.logged import LogRow
from cython.cimports.idsd.flows.packet import TCP, TCP_ACK, TCP_FIN, TCP_RST, TCP_SYN
from cython.cimports.idsd.flows.schedule import Schedule
from cython.cimports.idsd.flows.share import tally
from cython.cimports.idsd.netflow.connection import Connection, ConnectionRef, SideRef
from cython.cimports.idsd.netflow.inference import is_half_a_conversation, is_reversed
from cython.cimports.idsd.netflow.nat import join_through_nat, nat_key
from cython.cimports.idsd.netflow.pairing import QUEUES, REPORTED, WAITING, SlotRef
from cython.cimports.idsd.netflow.record import (
    FROM_SAMPLES,
    RUNNING_TOTALS,
    FlowRecordRef,
    FlowRecords,
    TrafficRef,
)
from cython.cimports.idsd.netflow.rows import RowRef, write_row
from cython.cimports.idsd.netflow.sampling import SampledTargets
from cython.cimports.libc.math import INFINITY, fabs
from numpy.typing import NDArray

from idsd.capture.blocks import LOG_ROW
from idsd.flows.limits import Limits

BATCH_ROWS = cython.declare(cython.int, 4096)
PAIRING_SECONDS = 3.0  # a live record waits this long for the other direction
# A reported connection is remembered for longer than the longest usual active timeout.
MEMORY_SECONDS = cython.declare(cython.double, 2100)
SAME_RECORD_SECONDS = cython.declare(cython.double, 0.05)  # between two sightings of one flow
SYN_RETRY_SECONDS = cython.declare(cython.double, 35)  # a later SYN begins another connection
# An exporter hides replies if it shows one direction only of so many recent conversations.
RECENT_CONVERSATIONS = cython.declare(cython.int, 1000)
LEAST_ONE_SIDED = cython.declare(cython.int, 3)
ONE_SIDED_SHARE = cython.declare(cython.double, 0.25)


class Pairer:
    """A connection is WAITING while it has records that are not yet in a row.

    From files, records come in start order, which is then the clock. A connection waits until no
    later record can belong to it, and so gives one row. Live, the clock is the time of arrival. It
    waits a few seconds, gives a row, and is remembered as REPORTED, so that later records give
    rows that continue it.
    """

    def __init__(self, limits: Limits, max_exporters: int, is_live: bool) -> None:
        self.secret = secrets.randbits(64)
        self.table = HashTable(limits.max_flows, cython.sizeof(Connection))
        self.nat_index = HashTable(limits.max_flows, cython.sizeof(cython.int))
        self.schedule = Schedule(limits.max_flows, QUEUES)
        self.targets = SampledTargets(limits.max_context_entries, self.secret)
        self.one_sided = np.zeros(max_exporters, [("hits", np.intc), ("total", np.intc)])
        self.is_live = is_live
        self.count = 0
        self.datagram_timeout = limits.datagram_timeout_seconds
        self.tcp_timeout = limits.tcp_timeout_seconds
        self.wait_seconds = PAIRING_SECONDS if is_live else self.datagram_timeout
        self.rows = np.empty((BATCH_ROWS + 1) * LOG_ROW.itemsize, np.uint8)

    def feed(self, records: FlowRecords, arrival: cython.double = 0) -> Iterator[NDArray[np.void]]:
        """Yields the rows that are due, in no order. The records should be in start order."""
        index: cython.Py_ssize_t = 0
        count: cython.Py_ssize_t = len(records)
        while index < count:
            with cython.nogil:
                while index < count and self.count < BATCH_ROWS:
                    now = arrival if self.is_live else records[index].start
                    if self.run_timers(now):
                        self.add(cython.address(records[index]), now)
                        index += 1
            yield self.take()

    def advance(self, now: cython.double = INFINITY) -> Iterator[NDArray[np.void]]:
        """Yields the rows that are due by then; without a time, all."""
        while not self.run_timers(now):
            yield self.take()
        yield self.take()

    def take(self) -> NDArray[np.void]:
        size, self.count = self.count * LOG_ROW.itemsize, 0
        return np.array(self.rows[:size]).view(LOG_ROW)

    def is_one_sided(self, exporter: int) -> bool:
        return bool(self.hides_replies(exporter))

    def connection(self, slot: cython.int) -> ConnectionRef:
        return cython.cast(ConnectionRef, self.table.item(slot))

    def add(self, record: FlowRecordRef, now: cython.double) -> cython.int:
        source = mix(hash_host(self.secret, record.src), record.src_port)
        target = mix(hash_host(self.secret, record.dst), record.dst_port)
        key = mix(source + target, record.protocol)
        slot: cython.int = self.table.find(key)
        if slot >= 0:
            connection = self.connection(slot)
            if not self.belongs(connection, record, side_of_source(connection, record)):
                self.table.forget(slot)  # it keeps its turn, and a new one takes its key
                slot = -1
        if slot < 0:
            slot = self.find_through_nat(record, nat_key(self.secret, record))
        if slot < 0:
            slot = self.open(key, record, now)
        connection = self.connection(slot)
        if self.schedule.link(slot).queue == REPORTED:
            self.schedule.remove(slot)
            self.schedule.append(WAITING, slot, now + self.wait_seconds)
        index: cython.int = side_of_source(connection, record)
        sender = cython.address(connection.sides[index])
        if connection.reported and not sender.total.packets and not record.traits & FROM_SAMPLES:
            # Too late for the first row, which therefore seemed unanswered.
            tally(cython.address(self.one_sided[connection.exporter]), True, RECENT_CONVERSATIONS)
        add_traffic(sender, cython.address(record.forward), record)
        receiver = cython.address(connection.sides[1 - index])
        add_traffic(receiver, cython.address(record.reverse), record)
        connection.start = min(connection.start, record.start)
        connection.unreported_start = min(connection.unreported_start, record.start)
        connection.end = max(connection.end, record.end)
        connection.traits |= record.traits
        connection.sampling_rate = record.sampling_rate
        if record.traits & FROM_SAMPLES:
            connection.is_flooding |= self.targets.is_flooded(record)
        return 0

    def find_through_nat(self, record: FlowRecordRef, key: cython.ulonglong) -> cython.int:
        entry: cython.int = self.nat_index.find(key) if key else -1
        if entry < 0:
            return -1
        slot: cython.int = cython.cast(SlotRef, self.nat_index.item(entry))[0]
        connection = self.connection(slot)
        index: cython.int = side_of_source(connection, record)
        if self.belongs(connection, record, index) and join_through_nat(connection, record, index):
            return slot
        return -1

    def belongs(
        self, connection: ConnectionRef, record: FlowRecordRef, index: cython.int
    ) -> cython.bint:
        """Whether the record is of this connection, and not of another with the same ports."""
        gap: cython.double = max(record.start - connection.end, connection.start - record.end)
        if record.protocol != TCP:
            return gap <= self.datagram_timeout
        side = cython.address(connection.sides[index])
        if not record.forward.flags & TCP_SYN:
            return gap <= self.tcp_timeout
        is_later: cython.bint = record.start > side.end + SAME_RECORD_SECONDS
        is_over: cython.bint = is_later and side.total.flags & (TCP_FIN | TCP_RST) != 0
        return not is_over and gap <= SYN_RETRY_SECONDS

    def open(self, key: cython.ulonglong, record: FlowRecordRef, now: cython.double) -> cython.int:
        if self.table.used == self.table.capacity:
            oldest: cython.int = self.schedule.head(REPORTED)
            if oldest < 0:
                oldest = self.schedule.head(WAITING)
                self.table.evicted += 1
                self.report(self.connection(oldest))
            self.drop(oldest)
        slot: cython.int = self.table.insert(key)
        self.schedule.append(WAITING, slot, now + self.wait_seconds)
        connection = self.connection(slot)
        connection.sides[0].address, connection.sides[0].port = record.src, record.src_port
        connection.sides[1].address, connection.sides[1].port = record.dst, record.dst_port
        connection.start = connection.unreported_start = record.start
        connection.protocol, connection.exporter = record.protocol, record.exporter
        connection.nat_key = nat_key(self.secret, record)
        if connection.nat_key:
            cython.cast(SlotRef, self.nat_index.claim(connection.nat_key))[0] = slot
        return slot

    def run_timers(self, now: cython.double) -> cython.int:
        """Returns whether all are done; if not, the batch of rows is full."""
        while self.schedule.lengths[WAITING] and self.schedule.due(WAITING) <= now:
            if self.count >= BATCH_ROWS:
                return False
            slot: cython.int = self.schedule.head(WAITING)
            connection = self.connection(slot)
            flags: cython.int = connection.sides[0].total.flags | connection.sides[1].total.flags
            is_attempt: cython.bint = flags and not flags & TCP_ACK
            is_open: cython.bint = connection.protocol == TCP and not is_attempt
            is_open = is_open and not flags & (TCP_FIN | TCP_RST)
            timeout: cython.double = self.tcp_timeout if is_open else self.datagram_timeout
            self.schedule.remove(slot)
            if not self.is_live and now < connection.end + timeout:
                self.schedule.append(WAITING, slot, now + self.wait_seconds)
                continue
            self.report(connection)
            self.schedule.append(REPORTED, slot, now + MEMORY_SECONDS if self.is_live else now)
        while self.schedule.lengths[REPORTED] and self.schedule.due(REPORTED) <= now:
            self.drop(self.schedule.head(REPORTED))
        return True

    def report(self, connection: ConnectionRef) -> cython.int:
        one, other = cython.address(connection.sides[0]), cython.address(connection.sides[1])
        if not connection.reported and is_reversed(connection):
            first = one[0]
            one[0] = other[0]
            other[0] = first
        if not connection.reported and not connection.traits & FROM_SAMPLES:
            is_half: cython.bint = is_half_a_conversation(connection)
            if is_half or (one.total.packets and other.total.packets):
                share = cython.address(self.one_sided[connection.exporter])
                tally(share, is_half, RECENT_CONVERSATIONS)
        if one.total.packets + other.total.packets > one.reported_packets + other.reported_packets:
            row = cython.address(self.rows[self.count * cython.sizeof(LogRow)])
            hides_replies: cython.bint = self.hides_replies(connection.exporter)
            self.count += write_row(connection, hides_replies, cython.cast(RowRef, row))
        connection.reported, connection.unreported_start = True, INFINITY
        one.reported_packets, one.reported_bytes = one.total.packets, one.total.bytes
        other.reported_packets, other.reported_bytes = other.total.packets, other.total.bytes
        return 0

    def drop(self, slot: cython.int) -> cython.int:
        key = self.connection(slot).nat_key
        entry: cython.int = self.nat_index.find(key) if key else -1
        if entry >= 0 and cython.cast(SlotRef, self.nat_index.item(entry))[0] == slot:
            self.nat_index.release(entry)
        self.schedule.remove(slot)
        return self.table.release(slot)

    def hides_replies(self, exporter: cython.int) -> cython.int:
        share = self.one_sided[exporter]
        return share.hits >= max(LEAST_ONE_SIDED, ONE_SIDED_SHARE * share.total)


def side_of_source(connection: ConnectionRef, record: FlowRecordRef) -> cython.int:
    """Which side sent the record. Under NAT only one of its ends is as the connection has it."""
    one, other = cython.address(connection.sides[0]), cython.address(connection.sides[1])
    if same_address(one.address, record.src) and one.port == record.src_port:
        return 0
    return 0 if same_address(other.address, record.dst) and other.port == record.dst_port else 1


def add_traffic(side: SideRef, traffic: TrafficRef, record: FlowRecordRef) -> cython.void:
    """A record that repeats the previous one adds only the difference.

    That is a running total, or one flow seen at two interfaces or by two exporters.
    """
    if not traffic.packets:
        return
    is_same: cython.bint = fabs(record.end - side.record_end) <= SAME_RECORD_SECONDS
    is_same = is_same or record.traits & RUNNING_TOTALS
    if not is_same or fabs(record.start - side.record_start) > SAME_RECORD_SECONDS:
        side.record_packets = side.record_bytes = 0
    side.start = min(side.start, record.start) if side.total.packets else record.start
    side.end = max(side.end, record.end)
    side.total.flags |= traffic.flags
    if traffic.packets > side.record_packets:
        side.total.packets += traffic.packets - side.record_packets
        side.total.bytes += traffic.bytes - min(traffic.bytes, side.record_bytes)
        side.record_packets, side.record_bytes = traffic.packets, traffic.bytes
    side.record_start, side.record_end = record.start, record.end
