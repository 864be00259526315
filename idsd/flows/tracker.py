"""The per-packet loop: frames and a time go in, observations come out.

It opens no socket and reads no clock. Each method returns early when the observer is full, and
is called again once that has been emptied.
"""

# Names from the headers are Any to mypy.
# mypy: warn-return-any=False

import cython
import numpy as np
from cython.cimports.idsd.common.address import is_ipv4
from cython.cimports.idsd.common.views import Bytes, prefetch
from cython.cimports.idsd.flows.connections import Connections
from cython.cimports.idsd.flows.covert.dns import read_dns
from cython.cimports.idsd.flows.covert.echoes import Echoes
from cython.cimports.idsd.flows.covert.lookups import Lookups
from cython.cimports.idsd.flows.decode.layers import decode
from cython.cimports.idsd.flows.decode.link import enter_link
from cython.cimports.idsd.flows.decode.network import read_extensions
from cython.cimports.idsd.flows.duplicates import Duplicates
from cython.cimports.idsd.flows.evidence import EvidenceRing
from cython.cimports.idsd.flows.flow import Flow
from cython.cimports.idsd.flows.fragments import Fragments
from cython.cimports.idsd.flows.lifecycle import Lifecycle
from cython.cimports.idsd.flows.logged import LogRow, LogRowRef, read_row
from cython.cimports.idsd.flows.logged_messages import (
    LoggedMessages,
    LogMessage,
    LogMessageRef,
    describes_connection,
)
from cython.cimports.idsd.flows.names.announcements import Announcements
from cython.cimports.idsd.flows.names.leases import Leases
from cython.cimports.idsd.flows.neighbours.arp import read_arp
from cython.cimports.idsd.flows.neighbours.dhcp import read_dhcp, read_dhcpv6
from cython.cimports.idsd.flows.neighbours.discovery import read_discovery
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import (
    ARP,
    DECODED,
    DUPLICATE,
    FRAGMENT,
    ICMP,
    ICMPV6,
    MALFORMED,
    NOT_IP,
    TCP,
    TCP_SYN,
    TRANSPORT,
    UDP,
    Packet,
    PacketRef,
    is_unreachable,
)
from cython.cimports.idsd.flows.share import Share, tally
from cython.cimports.idsd.flows.tracker import (
    GROUP_FRAMES,
    DecodedGroup,
    DecodedRef,
    Frame,
    FrameRef,
    input_arrays,
)
from cython.cimports.libc.math import INFINITY, NAN
from cython.cimports.libc.string import memset

from idsd.flows.evidence import Evidence
from idsd.flows.limits import Limits

SKIP_REASONS = ("not_ip", "truncated", "malformed", "unknown_link_type", "duplicate")
DNS_PORT = cython.declare(cython.int, 53)
HTTP_PORT = cython.declare(cython.int, 80)
HTTPS_PORT = cython.declare(cython.int, 443)
DHCP_CLIENT_PORT = cython.declare(cython.int, 68)
DHCPV6_CLIENT_PORT = cython.declare(cython.int, 546)
HEALTH_WINDOW_FRAMES = cython.declare(cython.int, 100_000)


class Tracker:
    """One worker. Each decodes every frame, and follows the connections that it owns.

    The first worker also reads all logs, and all messages such as DNS and ARP, since those need
    state that spans connections.
    """

    def __init__(
        self,
        limits: Limits,
        observer: Observer,
        evidence: Evidence,
        secret: int,
        worker: int,
        workers: int,
    ) -> None:
        self.reads_messages = worker == 0
        self.observer = observer
        self.clock = observer.sensor_clock
        self.lifecycle = Lifecycle(limits, observer)
        self.connections = Connections(self.lifecycle, secret, worker, workers)
        self.fragments = Fragments(limits.max_fragmented_datagrams, secret)
        self.reassembled = self.fragments.heads
        self.duplicates = Duplicates()
        self.evidence = EvidenceRing(evidence, workers)
        self.lookups = Lookups(observer)
        self.logged = LoggedMessages(observer, self.lookups, secret)
        self.echoes = Echoes(observer)
        self.announcements = Announcements(observer)
        self.leases = Leases(observer)
        self.skipped = np.zeros(len(SKIP_REASONS), np.longlong)
        self.frames = 0
        self.cut_short = Share(0, 0)
        self.duplicated = Share(0, 0)

    def feed_frames(self, data: Bytes, frames: Bytes, index: cython.Py_ssize_t) -> int:
        """Takes the frames from `index` on, and returns the index of the first one left."""
        count: cython.Py_ssize_t = len(frames) // cython.sizeof(Frame)
        self.observer.prepare()
        with cython.nogil:
            while index < count:
                first = cython.cast(FrameRef, cython.address(frames[index * cython.sizeof(Frame)]))
                taken = self.take_group(data, first, count - index)
                if not taken:
                    break
                index += taken
        return index

    def take_group(self, data: Bytes, frames: FrameRef, count: cython.Py_ssize_t) -> cython.int:
        """Takes the first few of `count` frames, and returns how many.

        They are all decoded first, so that their connections can be prefetched together.
        """
        group = cython.declare(DecodedGroup)
        size: cython.int = min(count, GROUP_FRAMES)
        at: cython.int
        for at in range(size):
            self.decode_frame(data, frames + at, cython.address(group[at]))
        self.prefetch_entries(group, size)
        self.prefetch_items(group, size)
        for at in range(size):
            if at + GROUP_FRAMES < count and frames[at + GROUP_FRAMES].offset < len(data):
                # One frame at a time, since the CPU drops prefetches when too many are waiting.
                headers = cython.address(data[frames[at + GROUP_FRAMES].offset])
                prefetch(headers)
                prefetch(headers + 63)
            following: cython.double = frames[at + 1].time if at + 1 < count else NAN
            if self.observer.full:
                return at
            if not self.run_until(self.clock.time_of(frames[at].time, following)):
                return at
            self.take_frame(data, cython.address(group[at]))
        return size

    def prefetch_entries(self, group: DecodedRef, size: cython.int) -> cython.int:
        """Starts to load the index entries, from which `prefetch_items` finds the rest.

        A prefetch stalls while the CPU looks up its page. In a short loop, those stalls overlap.
        """
        at: cython.int
        for at in range(size):
            if group[at].step == DECODED:
                self.lifecycle.table.prefetch_entry(group[at].packet.key)
                prefetch(group[at].sign.latest)
                if group[at].asker_key:
                    self.lookups.resolutions.askers.prefetch_entry(group[at].asker_key)
        return 0

    def prefetch_items(self, group: DecodedRef, size: cython.int) -> cython.int:
        previous: cython.ulonglong = 0  # a connection's packets often come in a row
        at: cython.int
        for at in range(size):
            if group[at].step == DECODED and group[at].packet.key != previous:
                previous = group[at].packet.key
                self.lifecycle.prefetch(previous)
                if group[at].asker_key:
                    self.lookups.resolutions.askers.prefetch_item(group[at].asker_key)
        return 0

    def feed_log(
        self, rows: Bytes, messages: Bytes, index: cython.Py_ssize_t, message: cython.Py_ssize_t
    ) -> tuple[int, int]:
        """As `feed_frames`, for a log's connections and messages, which it merges by time."""
        size: cython.Py_ssize_t = cython.sizeof(LogRow)
        message_size: cython.Py_ssize_t = cython.sizeof(LogMessage)
        self.observer.prepare()
        with cython.nogil:
            while not self.observer.full:
                row_due: cython.double = INFINITY
                message_due: cython.double = INFINITY
                moves_clock: cython.bint = True
                if (index + 1) * size <= len(rows):
                    row = cython.cast(LogRowRef, cython.address(rows[index * size]))
                    row_due = row.start + row.delay
                if (message + 1) * message_size <= len(messages):
                    at = cython.address(messages[message * message_size])
                    logged = cython.cast(LogMessageRef, at)
                    message_due = logged.start + logged.delay
                    moves_clock = message_due > row_due or not describes_connection(logged)
                # Rows come sorted, so the clock need not check for a stray timestamp.
                due: cython.double = min(row_due, message_due)
                if due == INFINITY:
                    break
                if moves_clock and not self.run_until(self.clock.time_of(due, due)):
                    break
                self.observer.turn += 1
                if message_due < row_due or not moves_clock:
                    if self.reads_messages:
                        self.logged.add(messages, message * message_size)
                    message += 1
                else:
                    if self.reads_messages:
                        self.take_row(rows, index * size)
                    index += 1
        return index, message

    def advance(self, time: cython.double) -> bool:
        """Moves the sensor's clock with no frame, and returns whether it got there."""
        self.observer.prepare()
        with cython.nogil:
            arrived = self.run_until(time)
        return bool(arrived)

    def end_all(self) -> bool:
        """Ends all that is open. Returns False if the observer filled up first."""
        self.observer.prepare()
        while self.fragments.table.used and not self.observer.full:
            self.take_datagram(self.fragments.waiting.head(0))
        while self.lookups.resolutions.waiting.used and not self.observer.full:
            self.lookups.resolutions.give_up(self.clock.now)
        return not self.observer.full and bool(self.lifecycle.end_all(self.clock.now))

    def run_until(self, time: cython.double) -> cython.int:
        """Fires all timers up to `time` in order. Returns False if the observer filled up."""
        while self.fragments.table.used and self.fragments.waiting.due(0) <= time:
            due: cython.double = self.fragments.waiting.due(0)
            if not self.lifecycle.run_timers(due) or self.observer.full:
                return False
            self.clock.now = max(self.clock.now, due)
            self.take_datagram(self.fragments.waiting.head(0))
        while self.lookups.resolutions.next_due <= time:
            due = self.lookups.resolutions.next_due
            if not self.lifecycle.run_timers(due) or self.observer.full:
                return False
            self.lookups.resolutions.give_up(due)
        if self.lifecycle.next_due <= time and not self.lifecycle.run_timers(time):
            return False
        self.clock.now = max(self.clock.now, time)
        return True

    def decode_frame(self, data: Bytes, frame: FrameRef, decoded: DecodedRef) -> cython.int:
        """Changes no state, so a frame may be decoded again after a pause."""
        packet: PacketRef = cython.address(decoded.packet)
        packet.at = frame.offset
        packet.end = packet.at + frame.captured
        packet.wire_end = packet.at + max(frame.captured, frame.length)
        packet.mac_at = -1
        packet.frames = 1
        packet.wrong_fragments = packet.tunnels = 0
        packet.interface = frame.interface
        decoded.step = decode(data, packet, enter_link(data, packet, frame.link_type))
        if decoded.step == DECODED:
            packet.key = self.connections.key_of(packet)
            self.duplicates.sign(data, packet, packet.transport_at, cython.address(decoded.sign))
            decoded.asker_key = 0
            if DNS_PORT in (packet.src_port, packet.dst_port):
                decoded.asker_key = self.lookups.resolutions.asker_key(packet)
        elif decoded.step == FRAGMENT:
            self.duplicates.sign(data, packet, packet.at, cython.address(decoded.sign))
        return 0

    def take_frame(self, data: Bytes, decoded: DecodedRef) -> cython.int:
        packet: PacketRef = cython.address(decoded.packet)
        step: cython.int = decoded.step
        self.frames += 1
        if step in (DECODED, FRAGMENT):
            if self.duplicates.is_copy(cython.address(decoded.sign), self.clock.now):
                step = DUPLICATE
            tally(cython.address(self.duplicated), step == DUPLICATE, HEALTH_WINDOW_FRAMES)
        if step == DECODED:
            return self.take_packet(data, packet)
        if step == FRAGMENT:
            if self.fragments.table.used == self.fragments.table.capacity:
                self.fragments.table.evicted += 1
                self.take_datagram(self.fragments.waiting.head(0))
            return self.take_fragment(data, packet)
        if step == ARP:
            return self.take_arp(data, packet)
        self.skipped[step] += 1
        return 0

    def take_fragment(self, data: Bytes, packet: PacketRef) -> cython.int:
        if self.fragments.table.used == self.fragments.table.capacity:
            self.skipped[MALFORMED] += packet.frames  # fragments within fragments took the room
            return 0
        slot = self.fragments.add(data, packet, self.clock.now)
        return self.take_datagram(slot) if slot >= 0 else 0

    def take_datagram(self, slot: cython.int) -> cython.int:
        """A datagram counts even if it never became whole: that is what fragment floods send."""
        unpacked = cython.declare(Packet)
        packet: PacketRef = cython.address(unpacked)
        step: cython.int = DECODED
        if self.fragments.unpack(slot, packet):
            step = TRANSPORT if is_ipv4(packet.src) else read_extensions(self.reassembled, packet)
            step = decode(self.reassembled, packet, step)
        else:
            packet.src_port = packet.dst_port = packet.tcp_flags = packet.window = 0
            packet.seq = packet.ack = 0
        if step == DECODED:
            packet.key = self.connections.key_of(packet)
            return self.take_packet(self.reassembled, packet)
        if step == FRAGMENT:
            return self.take_fragment(self.reassembled, packet)
        if step == ARP:
            return self.take_arp(self.reassembled, packet)
        self.skipped[step] += packet.frames
        return 0

    def take_packet(self, data: Bytes, packet: PacketRef) -> cython.int:
        stamp: cython.double = self.clock.now - self.clock.offset
        self.observer.turn += 1
        if self.connections.owns(packet):
            flow = self.connections.follow(data, packet, self.clock.now, stamp)
            self.evidence.keep(data, packet, flow, stamp)
        if is_unreachable(packet.protocol, packet.src_port):
            self.connections.refuse_quoted(data, packet)  # any worker may own what it quotes
        self.observer.turn += 1
        if self.reads_messages:
            self.read_messages(data, packet)
        if packet.wire_end > packet.at and packet.frames == 1:
            tally(
                cython.address(self.cut_short), packet.end < packet.wire_end, HEALTH_WINDOW_FRAMES
            )
        return 0

    def read_messages(self, data: Bytes, packet: PacketRef) -> cython.int:
        """Some packets get a row of their own, beside their connection's."""
        if packet.protocol == ICMP:
            self.echoes.add(data, packet)
        elif packet.protocol == ICMPV6:
            self.echoes.add(data, packet)
            read_discovery(data, packet, self.observer)
        elif packet.protocol in (TCP, UDP) and DNS_PORT in (packet.src_port, packet.dst_port):
            read_dns(data, packet, self.lookups)
        elif packet.dst_port in (HTTP_PORT, HTTPS_PORT):
            if packet.protocol == UDP or packet.tcp_flags & TCP_SYN:
                self.lookups.note_visit(packet.dst)
        elif packet.protocol == UDP and packet.dst_port == DHCP_CLIENT_PORT:
            read_dhcp(data, packet, self.observer)
        elif packet.protocol == UDP and packet.dst_port == DHCPV6_CLIENT_PORT:
            read_dhcpv6(data, packet, self.observer)
        if packet.protocol == UDP:
            self.announcements.read(data, packet)
            self.leases.read(data, packet)
        return 0

    def take_arp(self, data: Bytes, packet: PacketRef) -> cython.int:
        packet.protocol = packet.src_port = packet.dst_port = 0
        self.observer.turn += 1
        if self.reads_messages and not read_arp(data, packet, self.observer):
            self.skipped[NOT_IP] += packet.frames
        return 0

    def take_row(self, rows: Bytes, at: cython.Py_ssize_t) -> cython.int:
        """A logged connection is complete, so it gets one snapshot and never enters the table."""
        flow = cython.declare(Flow)
        memset(cython.address(flow), 0, cython.sizeof(Flow))
        read_row(rows, at, cython.address(flow))
        row = cython.cast(LogRowRef, cython.address(rows[at]))
        flow.id = self.connections.new_id()
        flow.start = row.start
        flow.first_seen = flow.snapshot.clock = self.clock.now
        flow.last_seen = self.clock.now + row.duration
        count: cython.Py_ssize_t = self.observer.count
        self.observer.snapshot(cython.address(flow), self.clock.now, True, self.observer.turn)
        if self.observer.count == count:
            return 0
        snapshot = cython.address(self.observer.rows[count])
        snapshot.signs, snapshot.visible_signs = flow.signs, flow.visible_signs
        return self.logged.describe(snapshot, row.connection)


def input_types() -> list[np.dtype[np.void]]:
    """The structs that must equal capture's FRAME, LOG_ROW and LOG_MESSAGE."""
    return [np.asarray(array).dtype for array in input_arrays()]
