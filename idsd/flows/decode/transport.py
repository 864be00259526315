"""TCP, UDP, SCTP and ICMP headers. Any other protocol is a flow without ports."""

import cython
from cython.cimports.idsd.common.views import Bytes, be16, be32
from cython.cimports.idsd.flows.packet import (
    DECODED,
    ICMP,
    SCTP,
    TCP,
    TRUNCATED,
    UDP,
    PacketRef,
    is_icmp,
)


def read_transport(data: Bytes, packet: PacketRef) -> cython.int:
    at: cython.Py_ssize_t = packet.at
    packet.transport_at = at
    packet.src_port = packet.dst_port = packet.tcp_flags = packet.window = 0
    packet.seq = packet.ack = 0
    if packet.protocol not in (TCP, UDP, SCTP) and not is_icmp(packet.protocol):
        return DECODED
    if at + (20 if packet.protocol == TCP else 8) > packet.wire_end:
        return DECODED  # sent without a whole header; still traffic, so it counts under port 0
    if at + (16 if packet.protocol == TCP else 4) > packet.end:
        return TRUNCATED
    if is_icmp(packet.protocol):
        packet.src_port = data[at]
        partner = icmp_partner(packet.protocol, data[at])
        packet.dst_port = partner if partner >= 0 else data[at + 1]
    else:
        packet.src_port = be16(data, at)
        packet.dst_port = be16(data, at + 2)
    if packet.protocol == TCP:
        return read_tcp(data, packet)
    packet.at += 8
    return DECODED


def read_tcp(data: Bytes, packet: PacketRef) -> cython.int:
    at: cython.Py_ssize_t = packet.at
    packet.seq = be32(data, at + 4)
    packet.ack = be32(data, at + 8)
    packet.tcp_flags = data[at + 13]
    packet.window = be16(data, at + 14)
    # Flood tools write nonsense here, and their packets must count all the same.
    header: cython.int = max((data[at + 12] >> 4) * 4, 20)
    packet.at = min(at + header, packet.wire_end)
    return DECODED


def icmp_partner(protocol: cython.int, icmp_type: cython.int) -> cython.int:
    """The reply to a request, or the request of a reply; -1 for a one-way message."""
    if protocol == ICMP:
        if icmp_type in (0, 8):
            return 8 - icmp_type
        if icmp_type in (9, 13, 15, 17):
            return icmp_type + 1
        return icmp_type - 1 if icmp_type in (10, 14, 16, 18) else -1
    if icmp_type in (128, 130, 133, 135, 139, 144):
        return icmp_type + 1
    return icmp_type - 1 if icmp_type in (129, 131, 134, 136, 140, 145) else -1
