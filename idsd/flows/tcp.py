"""Follows a TCP connection's flags and numbers. state.py derives its state from them."""

import cython
from cython.cimports.idsd.flows.flow import (
    SENT_ACK,
    SENT_ANY_SYN,
    SENT_DATA,
    SENT_FIN,
    SENT_RST,
    SENT_SYN,
    SENT_SYN_ACK,
    EndRef,
    FlowRef,
)
from cython.cimports.idsd.flows.packet import (
    TCP_ACK,
    TCP_FIN,
    TCP_RST,
    TCP_SYN,
    TCP_URG,
    PacketRef,
)

# The furthest that loss or reordering moves a number. Random ones land outside 97 times in 100.
MAX_JUMP = cython.declare(cython.int, 1 << 26)
MAX_EARLY = cython.declare(cython.int, 1 << 16)  # data that may overtake its own SYN


def distance(start: cython.uint, end: cython.uint) -> cython.int:
    """Signed, across the wrap of sequence numbers."""
    return cython.cast(cython.int, end - start)


def starts_anew(flow: FlowRef, sender: EndRef, packet: PacketRef) -> cython.bint:
    """Whether this packet opens another connection between the same ports."""
    if not packet.tcp_flags & TCP_SYN or not sender.packets:
        return False
    overtaken = distance(packet.seq + 1, sender.first_seq)
    if not sender.history & SENT_ANY_SYN:
        return not 0 <= overtaken <= MAX_EARLY
    if packet.tcp_flags & TCP_ACK:
        # With both directions in view, the SYN has already settled it.
        return overtaken != 0 and not (flow.orig.packets and flow.resp.packets)
    return overtaken != 0 or (flow.orig.history | flow.resp.history) & (SENT_RST | SENT_FIN) != 0


def follow_segment(
    flow: FlowRef, sender: EndRef, peer: EndRef, packet: PacketRef
) -> cython.longlong:
    """Returns the payload's place in the sender's stream, or -1 if it has none."""
    flags: cython.int = packet.tcp_flags
    if flags & TCP_URG and flow.urgent < 0xFFFF:
        flow.urgent += 1
    if flags & TCP_RST:
        if not sender.history & peer.history & SENT_FIN:  # after a clean close it changes nothing
            sender.history |= SENT_RST
        sender.refused_syn = flags & TCP_ACK != 0 and packet.seq == 0
        return -1

    offset = follow_sequence(flow, sender, packet)
    if flags & TCP_SYN:
        sender.history |= SENT_SYN_ACK if flags & TCP_ACK else SENT_SYN
    elif flags & TCP_ACK:
        sender.history |= SENT_ACK
    if flags & TCP_FIN:
        if not sender.history & SENT_FIN and peer.history & SENT_FIN:
            peer.history &= ~SENT_RST  # a reset between the two FINs is part of a clean close
        sender.history |= SENT_FIN
    if flags & TCP_ACK:
        follow_ack(flow, sender, peer, packet.ack)
        sender.window_shut = packet.window == 0
    return offset


def follow_sequence(flow: FlowRef, sender: EndRef, packet: PacketRef) -> cython.longlong:
    length: cython.longlong = packet.wire_end - packet.at
    seq: cython.uint = packet.seq + (packet.tcp_flags & TCP_SYN != 0)
    if not sender.has_seq:
        sender.has_seq = True
        sender.first_seq = seq
    jump = distance(sender.first_seq + cython.cast(cython.uint, sender.bytes), seq)
    if not -MAX_JUMP < jump < MAX_JUMP:
        flow.out_of_window += 1
        if sender.history & SENT_ANY_SYN and jump > 0 and length and flow.out_of_window % 4 == 0:
            sender.bytes += jump  # segment after segment lands here: the feed lost that much
        return -1

    offset: cython.longlong = sender.bytes + jump
    if (
        offset < 0
        and not sender.history & SENT_ANY_SYN
        and (length > 1 or packet.tcp_flags & TCP_SYN)
    ):
        # The stream starts earlier than the first segment seen. One byte back is a keep-alive.
        sender.first_seq = seq
        sender.bytes -= offset
        offset = 0
    if length or packet.tcp_flags & TCP_FIN:
        sender.bytes = max(sender.bytes, offset + length)
    if length:
        sender.history |= SENT_DATA
    return offset if length and offset >= 0 else -1


def follow_ack(flow: FlowRef, sender: EndRef, peer: EndRef, ack: cython.uint) -> cython.void:
    advance = distance(sender.last_ack, ack) if sender.has_ack else 0
    if not -MAX_JUMP < advance < MAX_JUMP:
        flow.out_of_window += 1
    elif advance > 1:  # 1 is a FIN
        sender.acks_advanced = True
    sender.has_ack = True
    sender.last_ack = ack
    if peer.has_seq and not peer.history & SENT_FIN:
        # Data that the feed lost was still sent. The last number may be an unseen FIN.
        unseen = distance(peer.first_seq + cython.cast(cython.uint, peer.bytes), ack)
        if 1 < unseen < MAX_JUMP and not flow.out_of_window:
            peer.bytes += unseen - 1
