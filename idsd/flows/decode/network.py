"""IPv4 and IPv6. Checksums are never checked, since offloading leaves them wrong."""

import cython
from cython.cimports.idsd.common.views import Bytes, be16, be32, be64
from cython.cimports.idsd.flows.packet import (
    FRAGMENT,
    MALFORMED,
    NOT_IP,
    TRANSPORT,
    TRUNCATED,
    PacketRef,
)

MAX_EXTENSIONS = cython.declare(cython.int, 16)
IPV4_MAPPED = cython.declare(cython.ulonglong, 0xFFFF_0000_0000)


def read_ip(data: Bytes, packet: PacketRef) -> cython.int:
    if packet.at + 20 > packet.end:
        return TRUNCATED
    packet.network_at = packet.at
    packet.fragment_offset = 0
    packet.more_fragments = False
    version = data[packet.at] >> 4
    if version == 4:
        return read_ipv4(data, packet)
    return read_ipv6(data, packet) if version == 6 else NOT_IP


def limit_to(packet: PacketRef, wire_end: cython.Py_ssize_t) -> cython.void:
    """The IP length leaves out Ethernet's padding, and outlasts a short snap length."""
    packet.wire_end = wire_end
    packet.end = min(packet.end, wire_end)


def read_ipv4(data: Bytes, packet: PacketRef) -> cython.int:
    at: cython.Py_ssize_t = packet.at
    header: cython.int = (data[at] & 0xF) * 4
    length = be16(data, at + 2)
    if length:  # segmentation offload leaves 0, and then the frame's length holds
        limit_to(packet, at + length)
    if header < 20 or at + header > packet.wire_end:
        return MALFORMED
    packet.ip_id = be16(data, at + 4)
    fragment = be16(data, at + 6)
    packet.fragment_offset = (fragment & 0x1FFF) * 8
    packet.more_fragments = fragment & 0x2000 != 0
    packet.protocol = data[at + 9]
    packet.src.high = packet.dst.high = 0
    packet.src.low = IPV4_MAPPED | be32(data, at + 12)
    packet.dst.low = IPV4_MAPPED | be32(data, at + 16)
    packet.at += header
    return FRAGMENT if fragment & 0x3FFF else TRANSPORT


def read_ipv6(data: Bytes, packet: PacketRef) -> cython.int:
    at: cython.Py_ssize_t = packet.at
    if at + 40 > packet.end:
        return TRUNCATED
    length = be16(data, at + 4)
    if length:
        limit_to(packet, at + 40 + length)
    packet.ip_id = 0
    packet.protocol = data[at + 6]
    packet.src.high = be64(data, at + 8)
    packet.src.low = be64(data, at + 16)
    packet.dst.high = be64(data, at + 24)
    packet.dst.low = be64(data, at + 32)
    packet.at += 40
    return read_extensions(data, packet)


def read_extensions(data: Bytes, packet: PacketRef) -> cython.int:
    for _ in range(MAX_EXTENSIONS):
        at: cython.Py_ssize_t = packet.at
        kind: cython.int = packet.protocol
        # Hop-by-hop, routing, fragment, authentication, destination options. A protocol scan
        # names these and sends none.
        if kind not in (0, 43, 44, 51, 60) or at == packet.wire_end:
            return TRANSPORT
        if at + 8 > packet.end:
            return TRUNCATED
        packet.protocol = data[at]
        if kind == 44:
            fragment = be16(data, at + 2)
            packet.fragment_offset = fragment & 0xFFF8
            packet.more_fragments = fragment & 1
            packet.ip_id = be32(data, at + 4)
            packet.at += 8
            if packet.fragment_offset or packet.more_fragments:
                return FRAGMENT
        else:
            packet.at += (data[at + 1] + 2) * 4 if kind == 51 else (data[at + 1] + 1) * 8
        if packet.at > packet.wire_end:
            return MALFORMED
    return MALFORMED
