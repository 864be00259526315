"""Reads the start of each connection for the server's name and the signs, and keeps the name."""

# Names from the headers are Any to mypy.
# mypy: warn-return-any=False

import cython
import numpy as np
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.views import Bytes, prefetch
from cython.cimports.idsd.flows.content.findings import FTP, HTTP, SMTP, SSH, TLS, UNKNOWN
from cython.cimports.idsd.flows.flow import SENT_ANY_SYN, FlowRef
from cython.cimports.idsd.flows.names.found import Found, FoundRef, clear_found
from cython.cimports.idsd.flows.names.handshake import (
    CLIENT_HELLO,
    SERVER_HELLO,
    Unwrapped,
    read_certificate,
    read_client_hello,
    starts_hello,
    unwrap,
)
from cython.cimports.idsd.flows.names.openings import (
    CLIENT_BEGAN,
    CLIENT_READ,
    CLIENT_WAITS,
    HAS_NAME,
    SERVER_WAITS,
    ServerName,
    ServerNameRef,
)
from cython.cimports.idsd.flows.names.pieces import MAX_JOINED, Pieces
from cython.cimports.idsd.flows.names.quic import Quic, is_initial
from cython.cimports.idsd.flows.observation import (
    MAIL_OR_FTP,
    NO_SERVER_NAME,
    TLS_NAME,
    UNKNOWN_PROTOCOL,
    WRONG_PROTOCOL,
    ObservationRef,
    write_name,
)
from cython.cimports.idsd.flows.packet import PacketRef

FLOWS_PER_HELLO = 128  # a hello waits only until its next packet
TELLING_BYTES = cython.declare(cython.int, 32)  # that must be captured to tell the protocol
DNS_PORT = cython.declare(cython.int, 53)


class Openings:
    """Names are kept by the flow's slot, so a flood of nameless flows touches no memory here."""

    found: Found

    def __init__(self, max_flows: int) -> None:
        self.pieces = Pieces(max(max_flows // FLOWS_PER_HELLO, 16))
        self.quic = Quic(self.pieces)
        self.names = np.zeros(max_flows * cython.sizeof(ServerName), np.uint8)
        self.messages = np.zeros(MAX_JOINED, np.uint8)

    def name_in(self, slot: cython.int) -> ServerNameRef:
        at: cython.Py_ssize_t = slot * cython.sizeof(ServerName)
        return cython.cast(ServerNameRef, cython.address(self.names[at]))

    def prefetch_name(self, slot: cython.int, flow: FlowRef) -> cython.int:
        """Call it a little before `write`, so that the name is in the CPU's cache by then."""
        if flow.opening & HAS_NAME:
            kept = self.name_in(slot)
            prefetch(kept)
            prefetch(cython.address(kept.name_source))
        return 0

    def read_segment(
        self,
        slot: cython.int,
        flow: FlowRef,
        from_client: cython.bint,
        offset: cython.longlong,
        data: Bytes,
        packet: PacketRef,
    ) -> cython.int:
        """Takes TCP payload from within the first MAX_OPENING bytes of its stream."""
        side: cython.int = 0 if from_client else 1
        if not offset:
            flow.opening |= CLIENT_BEGAN << side
            is_captured: cython.bint = packet.end >= min(packet.wire_end, packet.at + TELLING_BYTES)
            if is_captured and (flow.orig.history | flow.resp.history) & SENT_ANY_SYN:
                flow.visible_signs |= UNKNOWN_PROTOCOL | WRONG_PROTOCOL | MAIL_OR_FTP
        if flow.opening & CLIENT_READ << side:
            return 0
        hello: cython.int = CLIENT_HELLO if from_client else SERVER_HELLO
        is_start: cython.bint = starts_hello(data, packet.at, packet.end, hello)
        is_waiting: cython.bint = flow.opening & CLIENT_WAITS << side
        is_early: cython.bint = not flow.opening & CLIENT_BEGAN << side  # it overtook the first
        if not is_start and not is_early and (not is_waiting or not offset):
            if is_waiting:  # the stream does not start with a hello after all
                self.finish_side(flow, side)
            return 0

        clear_found(cython.address(self.found))
        is_read: cython.bint = is_start and self.read_records(
            from_client, data, packet.at, packet.end
        )
        if not is_read:
            flow.opening |= CLIENT_WAITS << side
            base: cython.longlong = offset if is_start else 0
            self.pieces.add(key_of(flow, side), base, offset, data, packet.at, packet.end)
            start, end = self.pieces.start, self.pieces.end
            is_read = self.read_records(from_client, self.pieces.table.items, start, end)
            is_read |= end - start == MAX_JOINED or packet.end < packet.wire_end
        if is_read:
            self.finish_side(flow, side)
            self.keep(slot, flow, cython.address(self.found))
        return 0

    def read_records(
        self,
        from_client: cython.bint,
        data: Bytes,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
    ) -> cython.int:
        """Returns whether it needs no further bytes."""
        messages = cython.declare(Unwrapped)
        unwrap(data, start, end, self.messages, cython.address(messages))
        found: FoundRef = cython.address(self.found)
        if from_client:
            is_read = read_client_hello(self.messages, 0, messages.length, TLS_NAME, found)
        else:
            is_read = read_certificate(self.messages, messages.length, found)
        return is_read or messages.is_whole

    def read_datagram(
        self, slot: cython.int, flow: FlowRef, data: Bytes, packet: PacketRef
    ) -> cython.int:
        """Takes one of the first MAX_INITIALS datagrams of a UDP client."""
        if flow.opening & CLIENT_READ or not is_initial(data, packet.at, packet.end):
            return 0
        found: FoundRef = cython.address(self.found)
        clear_found(found)
        flow.opening |= CLIENT_WAITS
        if self.quic.read(key_of(flow, 0), data, packet.at, packet.end, flow.last_seen, found):
            self.finish_side(flow, 0)
            self.keep(slot, flow, found)
        return 0

    def finish_side(self, flow: FlowRef, side: cython.int) -> cython.int:
        if flow.opening & CLIENT_WAITS << side:
            self.pieces.drop(key_of(flow, side))
        flow.opening = flow.opening & ~(CLIENT_WAITS << side) | CLIENT_READ << side
        return 0

    def keep(self, slot: cython.int, flow: FlowRef, found: FoundRef) -> cython.int:
        """A connection has the signs of all its requests, and the first name that it gave."""
        flow.signs |= found.signs
        flow.visible_signs |= found.visible_signs
        if found.name_source and not flow.opening & HAS_NAME:
            flow.opening |= HAS_NAME
            kept = self.name_in(slot)
            write_name(kept.name, found.name, found.length)
            kept.name_source, kept.port = found.name_source, found.port
        return 0

    def write(self, slot: cython.int, flow: FlowRef, row: ObservationRef) -> cython.int:
        """Completes the connection's snapshot."""
        row.signs, row.visible_signs = flow.signs, flow.visible_signs
        if flow.visible_signs & UNKNOWN_PROTOCOL:
            application: cython.int = flow.findings.application
            if application == UNKNOWN and flow.visible_signs & NO_SERVER_NAME:
                application = TLS  # its hello came in very small pieces, or after a preamble
            if application == UNKNOWN and row.dst_port != DNS_PORT:
                row.signs |= UNKNOWN_PROTOCOL
            if is_wrong_protocol(application, row.dst_port):
                row.signs |= WRONG_PROTOCOL
            if application in (SMTP, FTP):
                row.signs |= MAIL_OR_FTP
        if flow.opening & HAS_NAME:
            kept = self.name_in(slot)
            row.name, row.name_source, row.code = kept.name, kept.name_source, kept.port
        return 0

    def close(self, flow: FlowRef) -> cython.int:
        if flow.opening & (CLIENT_WAITS | SERVER_WAITS):
            self.finish_side(flow, 0)
            self.finish_side(flow, 1)
        return 0


def key_of(flow: FlowRef, side: cython.int) -> cython.ulonglong:
    """A sender cannot choose the ID, so this needs no secret."""
    return mix(side, flow.id << 1)


def is_wrong_protocol(application: cython.int, port: cython.int) -> cython.bint:
    if port in (443, 465, 853, 993, 995):
        return application != TLS
    if port == 80:
        return application != HTTP
    if port in (25, 587):
        return application != SMTP
    if port == 22:
        return application != SSH
    if port == 21:
        return application != FTP
    return port == DNS_PORT and application != UNKNOWN
