"""Finds each packet's connection, and adds the packet to it."""

import cython
from cython.cimports.idsd.common.address import is_ipv4, same_address
from cython.cimports.idsd.common.hashing import hash_host, mix
from cython.cimports.idsd.common.views import Bytes, be64
from cython.cimports.idsd.flows.content.inspector import DONE
from cython.cimports.idsd.flows.decode.layers import decode_quoted
from cython.cimports.idsd.flows.flow import SENT_SYN, SENT_SYN_ACK, EndRef, FlowRef
from cython.cimports.idsd.flows.lifecycle import Lifecycle
from cython.cimports.idsd.flows.messages import compare_datagram, follow_request, read_answer
from cython.cimports.idsd.flows.names.found import clear_found
from cython.cimports.idsd.flows.names.openings import MAX_INITIALS, MAX_OPENING
from cython.cimports.idsd.flows.observation import WINDOWS_REQUEST, turn_round
from cython.cimports.idsd.flows.packet import (
    TCP,
    TCP_ACK,
    TCP_RST,
    TCP_SYN,
    UDP,
    Packet,
    PacketRef,
    outer_vlan,
)
from cython.cimports.idsd.flows.roles import comes_from_responder
from cython.cimports.idsd.flows.state import originator_is_server
from cython.cimports.idsd.flows.tcp import follow_segment, starts_anew
from cython.cimports.idsd.flows.windows.reports import write_report


class Connections:
    """The connections of one worker, which is counted from 0."""

    def __init__(self, lifecycle: Lifecycle, secret: int, worker: int, workers: int) -> None:
        self.lifecycle = lifecycle
        self.secret = secret | 1  # odd, so that each port gives another multiple
        self.worker, self.workers = worker, workers
        self.opened = self.serial = 0

    def owns(self, packet: PacketRef) -> cython.bint:
        """Whether this worker follows the packet's connection.

        The hash is the same in both directions, and has no secret, so that a replay is repeatable.
        """
        if self.workers == 1:
            return True
        ends = mix(packet.src.low, packet.src_port) + mix(packet.dst.low, packet.dst_port)
        owner: cython.uint = (mix(ends, packet.protocol) >> 32) * self.workers >> 32
        return owner == self.worker

    def new_id(self) -> cython.ulonglong:
        self.opened += 1
        self.serial += 1
        return (self.serial - 1) * self.workers + self.worker + 1

    def key_of(self, packet: PacketRef) -> cython.ulonglong:
        """The connection's key in the table, which is the same in both directions."""
        protocol: cython.ulonglong = packet.protocol << 16
        one = hash_host(self.secret * (2 * (protocol | packet.src_port) + 1), packet.src)
        other = hash_host(self.secret * (2 * (protocol | packet.dst_port) + 1), packet.dst)
        key: cython.ulonglong = one + other
        return key

    def follow(
        self, data: Bytes, packet: PacketRef, now: cython.double, stamp: cython.double
    ) -> FlowRef:
        slot: cython.int = self.find(data, packet)
        flow: FlowRef
        if slot >= 0 and self.lifecycle.has_timed_out(slot, now):
            self.lifecycle.replace(slot, now)
            slot = -1
        elif slot >= 0 and packet.tcp_flags & TCP_SYN:
            flow = self.lifecycle.flow(slot)
            if starts_anew(flow, sender_of(flow, packet), packet):
                self.lifecycle.replace(slot, now)
                slot = -1
        if slot < 0:
            slot = self.lifecycle.open(packet.key, now)
            flow = self.lifecycle.flow(slot)
            flow.start = stamp
            flow.first_seen = now
            self.begin(data, packet, flow)
        else:
            self.lifecycle.wake(slot, now)
            flow = self.lifecycle.flow(slot)

        pause: cython.double = now - flow.last_seen
        flow.last_seen = now
        if packet.wrong_fragments:
            flow.wrong_fragments = min(flow.wrong_fragments + packet.wrong_fragments, 0xFFFF)
        if packet.protocol == TCP:
            self.follow_tcp(data, packet, slot, pause)
        else:
            self.follow_datagram(data, packet, slot)
        sender = sender_of(flow, packet)
        sender.packets += packet.frames
        sender.payload += packet.wire_end - packet.at
        return flow

    def find(self, data: Bytes, packet: PacketRef) -> cython.int:
        """The slot of the packet's connection, or -1.

        A routed connection shows on two VLANs, so the VLAN is no part of the key. It becomes one
        where a second host begins a connection with the same addresses and ports.
        """
        slot: cython.int = self.lifecycle.table.find(packet.key)
        vlan: cython.int = outer_vlan(data, packet) if packet.mac_at >= 0 else 0
        if not vlan or (slot >= 0 and self.lifecycle.flow(slot).vlan == vlan):
            return slot
        own_slot: cython.int = self.lifecycle.table.find(mix(packet.key, vlan))
        if own_slot >= 0 or (slot >= 0 and is_second_host(data, packet, self.lifecycle.flow(slot))):
            packet.key = mix(packet.key, vlan)
            return own_slot
        return slot

    def begin(self, data: Bytes, packet: PacketRef, flow: FlowRef) -> cython.int:
        flow.id = self.new_id()
        flow.protocol = packet.protocol
        flow.interface = packet.interface
        flow.orig.address = packet.src
        flow.resp.address = packet.dst
        flow.orig.port = packet.src_port
        flow.resp.port = packet.dst_port
        if packet.mac_at >= 0:
            flow.resp.mac = be64(data, packet.mac_at) >> 16
            flow.orig.mac = be64(data, packet.mac_at + 6) >> 16
            flow.vlan = outer_vlan(data, packet)
        if comes_from_responder(packet):
            swap_ends(flow)
        return 0

    def follow_tcp(
        self, data: Bytes, packet: PacketRef, slot: cython.int, pause: cython.double
    ) -> cython.int:
        flow = self.lifecycle.flow(slot)
        orig = cython.address(flow.orig)
        resp = cython.address(flow.resp)
        if sender_of(flow, packet) == resp and is_client(packet, orig):
            swap_ends(flow)
        sender = sender_of(flow, packet)
        known: cython.longlong = sender.bytes
        acknowledged: cython.uint = sender.last_ack
        offset = follow_segment(flow, sender, resp if sender == orig else orig, packet)
        server = orig if originator_is_server(flow) else resp
        if sender.bytes > known if sender == server else sender.last_ack != acknowledged:
            flow.awaits_response = flow.paused_sends = 0  # a response, or the client's ACK of one
        if offset < 0:
            return 0

        if sender != server and sender.bytes > known:
            follow_request(data, packet, flow, pause)
        if offset < MAX_OPENING:
            self.lifecycle.openings.read_segment(slot, flow, sender != server, offset, data, packet)
        if flow.content_slot != DONE:
            found = cython.address(self.lifecycle.inspector.found)
            clear_found(found)
            self.lifecycle.inspector.feed(
                flow.id,
                cython.address(flow.content_slot),
                cython.address(flow.findings),
                server.port,
                sender != server,
                offset,
                data,
                min(packet.at, packet.end),
                max(packet.end - packet.at, 0),
                packet.wire_end - packet.at,
            )
            self.lifecycle.openings.keep(slot, flow, found)
            self.take_requests(data, packet, flow)
        return 0

    def follow_datagram(self, data: Bytes, packet: PacketRef, slot: cython.int) -> cython.int:
        flow = self.lifecycle.flow(slot)
        sender = sender_of(flow, packet)
        length: cython.longlong = packet.wire_end - packet.at
        sender.bytes += length
        if not flow.orig.packets and not flow.resp.packets:
            flow.first_size = length
        if sender == cython.address(flow.orig) or not flow.orig.packets:
            compare_datagram(data, packet, flow)
        else:
            read_answer(data, packet, flow)
        is_opening: cython.bint = sender == cython.address(flow.orig) and packet.protocol == UDP
        if is_opening and sender.packets < MAX_INITIALS:
            self.lifecycle.openings.read_datagram(slot, flow, data, packet)
        if packet.protocol == UDP and flow.content_slot != DONE:
            self.lifecycle.inspector.feed_datagram(
                flow.id,
                cython.address(flow.content_slot),
                cython.address(flow.findings),
                flow.resp.port,
                sender == cython.address(flow.orig),
                data,
                min(packet.at, packet.end),
                max(packet.end - packet.at, 0),
                length,
            )
            self.take_requests(data, packet, flow)
        return 0

    def take_requests(self, data: Bytes, packet: PacketRef, flow: FlowRef) -> cython.int:
        """Gives a row to each Windows request that the inspector found in this packet."""
        workspace = cython.address(self.lifecycle.inspector.windows.workspace)
        from_originator: cython.bint = sender_of(flow, packet) == cython.address(flow.orig)
        for index in range(workspace.report_count):
            row = self.lifecycle.observer.message(data, packet, WINDOWS_REQUEST)
            row.id = flow.id
            if from_originator == originator_is_server(flow):
                turn_round(row)
            write_report(cython.address(workspace.reports[index]), row)
        workspace.report_count = 0
        return 0

    def refuse_quoted(self, data: Bytes, error: PacketRef) -> cython.int:
        quoted = cython.declare(Packet)
        if decode_quoted(data, error, cython.address(quoted)):
            slot = self.lifecycle.table.find(self.key_of(cython.address(quoted)))
            if slot >= 0:
                self.lifecycle.flow(slot).unreachable = True
        return 0


def sender_of(flow: FlowRef, packet: PacketRef) -> EndRef:
    if packet.src_port == flow.orig.port and same_address(packet.src, flow.orig.address):
        return cython.address(flow.orig)
    return cython.address(flow.resp)


def is_second_host(data: Bytes, packet: PacketRef, flow: FlowRef) -> cython.int:
    """Whether another host uses the originator's address and port.

    Its packet has another MAC address and an initial TTL. A routed copy would have a lower one.
    """
    if packet.protocol == TCP and packet.tcp_flags & (TCP_SYN | TCP_ACK) != TCP_SYN:
        return False
    if packet.frames != 1 or sender_of(flow, packet) != cython.address(flow.orig):
        return False
    ttl: cython.int = data[packet.network_at + (8 if is_ipv4(packet.src) else 7)]
    return ttl in (64, 128, 255) and be64(data, packet.mac_at + 6) >> 16 != flow.orig.mac


def is_client(packet: PacketRef, first_sender: EndRef) -> cython.bint:
    """Whether a packet from the other end shows that the first one seen was the server's."""
    if packet.tcp_flags & TCP_SYN:  # the SYN-ACK was captured before its SYN
        return not packet.tcp_flags & TCP_ACK and not first_sender.history & SENT_SYN
    completes_handshake: cython.bint = packet.tcp_flags & (TCP_ACK | TCP_RST) == TCP_ACK
    return completes_handshake and first_sender.history == SENT_SYN_ACK


def swap_ends(flow: FlowRef) -> cython.void:
    former = flow.orig
    flow.orig = flow.resp
    flow.resp = former
