"""Takes snapshots of connections, each as one row of the current batch of observations."""

import cython
import numpy as np
from cython.cimports.idsd.common.address import store_address, store_big_endian
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.views import Bytes, be64
from cython.cimports.idsd.flows.clock import Clock
from cython.cimports.idsd.flows.flow import SF, FlowRef
from cython.cimports.idsd.flows.observation import ANSWERED, SHOWS_HANDSHAKE, ObservationRef
from cython.cimports.idsd.flows.outcome import write_outcome
from cython.cimports.idsd.flows.packet import TCP, UDP, PacketRef, outer_vlan
from cython.cimports.idsd.flows.share import Share, tally
from cython.cimports.idsd.flows.state import connection_state
from cython.cimports.libc.string import memcpy, memset
from numpy.typing import NDArray

from idsd.flows.observation import OBSERVATION, ObservationArray

# Each batch costs some milliseconds of Python, and each row about 2 kB while it is judged.
BATCH_ROWS = cython.declare(cython.int, 12_000)
SPARE_ROWS = 1024  # one frame may give many rows after the batch has filled
# An active connection gets another snapshot after this long, or this many packets.
NEWS_SECONDS = cython.declare(cython.double, 10)
NEWS_PACKETS = cython.declare(cython.int, 200)
HEALTH_WINDOW_CONNECTIONS = cython.declare(cython.int, 1000)


class Observer:
    """Once it is `full`, the tracker pauses until `take` has emptied it.

    A snapshot that would say nothing new is left out, except a last one with `every_end`.

    `turn` numbers the steps of the input, and is the same in all workers. Each row records the turn
    that caused it or started its timer. Sorting by clock and turn merges the workers' rows.
    """

    def __init__(self, every_end: bool, secret: int) -> None:
        self.every_end = every_end
        self.secret = secret
        self.turn = 0
        # Given a constant size, gcc copies with x86's `rep movs`, which is slower than libc.
        self.row_bytes = OBSERVATION.itemsize
        self.row_turns = np.empty(BATCH_ROWS + SPARE_ROWS, np.ulonglong)
        self.one_sided = Share(0, 0)
        self.mid_stream = Share(0, 0)
        self.one_sided_total = self.mid_stream_total = 0
        self.clock = 0.0
        self.sensor_clock = Clock()
        self.count = 0
        self.full = False
        self.batch: ObservationArray | None = None

    def prepare(self) -> None:
        """Call it before adding rows. By then an earlier batch's memory is free to use again."""
        if self.batch is None:
            self.rows = self.batch = np.empty(BATCH_ROWS + SPARE_ROWS, OBSERVATION)

    def turns(self) -> NDArray[np.uint64]:
        """The turn of each row that `take` would give."""
        return np.array(self.row_turns[: self.count], np.uint64)

    def take(self) -> ObservationArray:
        if self.batch is None or not self.count:
            return np.empty(0, OBSERVATION)
        taken, self.batch = self.batch[: self.count], None
        self.count, self.full = 0, False
        return taken

    def snapshot(
        self, flow: FlowRef, now: cython.double, final: cython.bint, turn: cython.ulonglong
    ) -> cython.int:
        """Returns whether it added a row, which `latest` then gives."""
        news: cython.bint = has_news(flow, now, final)
        if not news and not (final and self.every_end):
            return 0
        row: ObservationRef = self.next_row(now, turn)
        row.first, row.final, row.has_news = not flow.snapshot.exists, final, news
        write_ends(flow, row)
        write_outcome(flow, final, row)
        write_totals(flow, row)
        write_changes(flow, row)
        if flow.digest:  # keyed, since a request may hold a password
            row.request_digest = mix(self.secret, flow.digest) | 1
        remember(flow, row)
        if row.first and row.outcome == ANSWERED and row.protocol == TCP:
            self.watch_feed(row)
        return 1

    def latest(self) -> ObservationRef:
        return cython.address(self.rows[self.count - 1])

    def message(self, data: Bytes, packet: PacketRef, topic: cython.int) -> ObservationRef:
        """Starts the row of a packet that is judged by itself. The caller fills in the rest."""
        row: ObservationRef = self.next_row(self.sensor_clock.now, self.turn)
        self.describe(row, data, packet, topic)
        return row

    def describe(
        self, row: ObservationRef, data: Bytes, packet: PacketRef, topic: cython.int
    ) -> cython.int:
        """Fills in the fields that all messages share. The row must be zeroed, but for `clock`."""
        row.topic, row.first, row.final = topic, True, True
        row.start_clock = row.clock
        row.start = row.last = row.clock - self.sensor_clock.offset
        row.state = SF
        row.src_packets = row.new_packets = 1
        row.interface, row.protocol = packet.interface, packet.protocol
        row.src_port, row.dst_port = packet.src_port, packet.dst_port
        store_address(row.src, packet.src)
        store_address(row.dst, packet.dst)
        if packet.mac_at >= 0:
            store_big_endian(row.dst_mac, be64(data, packet.mac_at) >> 16, 6)
            store_big_endian(row.src_mac, be64(data, packet.mac_at + 6) >> 16, 6)
            row.claimed_mac = row.src_mac
            row.vlan = outer_vlan(data, packet)
        return 0

    def repeat(self, message: ObservationRef, now: cython.double) -> ObservationRef:
        """Adds a copy of a message's row."""
        row: ObservationRef = self.unwritten_row(now, self.turn)
        memcpy(row, message, self.row_bytes)
        row.clock = row.start_clock = self.clock
        return row

    def next_row(self, now: cython.double, turn: cython.ulonglong) -> ObservationRef:
        """Adds a row that has only its clock."""
        row: ObservationRef = self.unwritten_row(now, turn)
        memset(row, 0, self.row_bytes)
        row.clock = self.clock
        return row

    def unwritten_row(self, now: cython.double, turn: cython.ulonglong) -> ObservationRef:
        row: ObservationRef = cython.address(self.rows[self.count])
        self.row_turns[self.count] = turn
        self.count += 1
        self.full = self.count >= BATCH_ROWS
        self.clock = max(now, self.clock, 1e-9)  # later stages take 0 for "never"
        return row

    def watch_feed(self, row: ObservationRef) -> cython.void:
        one_sided: cython.bint = not row.src_packets or not row.dst_packets
        mid_stream: cython.bint = not row.shows & SHOWS_HANDSHAKE
        self.one_sided_total += one_sided
        self.mid_stream_total += mid_stream
        tally(cython.address(self.one_sided), one_sided, HEALTH_WINDOW_CONNECTIONS)
        tally(cython.address(self.mid_stream), mid_stream, HEALTH_WINDOW_CONNECTIONS)


def has_news(flow: FlowRef, now: cython.double, final: cython.bint) -> cython.bint:
    before = cython.address(flow.snapshot)
    if not before.exists or urgent_findings(flow) != before.urgent_findings:
        return True
    packets: cython.longlong = flow.orig.packets + flow.resp.packets - before.packets
    if (before.stalled or before.slow) and (packets or final):
        return True  # it may have moved on, and must then stop counting as stalled
    is_due: cython.bint = final or now - before.clock >= NEWS_SECONDS
    return packets >= NEWS_PACKETS or (packets > 0 and is_due)


def urgent_findings(flow: FlowRef) -> cython.int:
    """A sum that changes whenever something happens that should be judged at once."""
    found = cython.address(flow.findings)
    signs: cython.int = found.refused_logins + found.accepted_login + found.escalated
    signs = cython.cast(cython.int, signs + found.root_shell + flow.wrong_fragments)
    return signs & 0xFFFF


def write_ends(flow: FlowRef, row: ObservationRef) -> cython.void:
    row.id = flow.id
    store_address(row.src, flow.orig.address)
    store_address(row.dst, flow.resp.address)
    store_big_endian(row.src_mac, flow.orig.mac, 6)
    store_big_endian(row.dst_mac, flow.resp.mac, 6)
    row.src_port, row.dst_port = flow.orig.port, flow.resp.port
    row.protocol = flow.protocol
    row.interface, row.vlan = flow.interface, flow.vlan
    row.local = flow.local


def write_totals(flow: FlowRef, row: ObservationRef) -> cython.void:
    row.start, row.start_clock = flow.start, flow.first_seen
    row.duration = flow.last_seen - flow.first_seen
    row.last = flow.start + row.duration
    row.state = connection_state(flow)
    row.src_bytes, row.dst_bytes = flow.orig.bytes, flow.resp.bytes
    row.src_packets, row.dst_packets = flow.orig.packets, flow.resp.packets
    row.src_payload, row.dst_payload = flow.orig.payload, flow.resp.payload
    row.first_size = flow.first_size
    row.requests = flow.requests
    row.repeats = flow.repeats
    row.same_sizes = flow.same_sizes
    row.related_datagrams = flow.related_datagrams
    row.dns_query, row.dns_errors = flow.dns_query, flow.dns_errors
    row.is_text = flow.protocol == UDP and is_printable(flow.previous)
    row.wrong_fragments, row.urgent = flow.wrong_fragments, flow.urgent
    row.findings = flow.findings


def is_printable(eight_bytes: cython.ulonglong) -> cython.bint:
    printable: cython.bint = True
    index: cython.int
    for index in range(8):
        printable &= 0x20 <= eight_bytes >> 8 * index & 0xFF < 0x7F
    return printable


def write_changes(flow: FlowRef, row: ObservationRef) -> cython.void:
    before = cython.address(flow.snapshot)
    sent: cython.longlong = flow.resp.packets if row.reversed else flow.orig.packets
    row.new_seconds = max(flow.last_seen - max(before.clock, flow.first_seen), 0)
    row.new_packets = flow.orig.packets + flow.resp.packets - before.packets
    row.new_source_packets = max(sent - before.source_packets, 0)
    row.new_src_bytes = max(flow.orig.bytes - before.orig_bytes, 0)
    row.new_dst_bytes = max(flow.resp.bytes - before.resp_bytes, 0)
    row.new_requests = flow.requests - before.requests
    row.new_repeats = flow.repeats - before.repeats
    row.new_copies = flow.copies - before.copies
    row.new_dns_answers = flow.dns_answers - before.dns_answers
    row.new_dns_errors = flow.dns_errors - before.dns_errors
    row.new_failed_logins = flow.findings.refused_logins - before.refused_logins
    row.new_guesses = flow.findings.guesses - before.guesses
    row.new_accepted_logins = flow.findings.accepted_logins - before.accepted_logins
    row.new_accepted_login = row.new_accepted_logins > 0 and not before.accepted_logins
    row.was_stalled, row.was_slow = before.stalled, before.slow


def remember(flow: FlowRef, row: ObservationRef) -> cython.void:
    before = cython.address(flow.snapshot)
    before.exists = True
    before.clock = row.clock
    before.packets = flow.orig.packets + flow.resp.packets
    before.source_packets = flow.resp.packets if row.reversed else flow.orig.packets
    before.orig_bytes, before.resp_bytes = flow.orig.bytes, flow.resp.bytes
    before.requests = flow.requests
    before.repeats = flow.repeats
    before.copies = flow.copies
    before.dns_answers, before.dns_errors = flow.dns_answers, flow.dns_errors
    before.refused_logins = flow.findings.refused_logins
    before.guesses = flow.findings.guesses
    before.accepted_logins = flow.findings.accepted_logins
    before.urgent_findings = urgent_findings(flow)
    before.stalled, before.slow = row.stalled, row.slow
