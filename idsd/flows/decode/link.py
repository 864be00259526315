"""Everything in front of the IP header."""

import cython
from cython.cimports.idsd.common.views import Bytes, be16
from cython.cimports.idsd.flows.packet import (
    ETHERNET,
    IP,
    MALFORMED,
    MPLS,
    NOT_IP,
    PPPOE,
    TRUNCATED,
    UNKNOWN_LINK,
    PacketRef,
)

MAX_TAGS = cython.declare(cython.int, 8)  # VLAN tags or MPLS labels in one stack


def enter_link(data: Bytes, packet: PacketRef, link_type: cython.int) -> cython.int:
    """Steps over the header of a capture.blocks.LinkType."""
    start: cython.Py_ssize_t = packet.at
    if link_type == 1:
        return ETHERNET
    if link_type in (101, 228, 229):
        return IP
    if link_type in (0, 108):
        # The family's number differs between systems, so the IP version decides.
        packet.at += 4
        return IP
    if link_type not in (113, 276):
        return UNKNOWN_LINK
    packet.at += 16 if link_type == 113 else 20
    if packet.at > packet.end:
        return TRUNCATED
    return follow_ethertype(data, packet, be16(data, start + 14 if link_type == 113 else start))


def layer_of(ethertype: cython.int) -> cython.int:
    if ethertype in (0x0800, 0x86DD):
        return IP
    if ethertype in (0x8847, 0x8848):
        return MPLS
    if ethertype == 0x8864:
        return PPPOE
    return ETHERNET if ethertype == 0x6558 else NOT_IP


def follow_ethertype(data: Bytes, packet: PacketRef, ethertype: cython.int) -> cython.int:
    """VLANs are no part of a flow's identity: a mirror may tag one direction only."""
    for _ in range(MAX_TAGS + 1):
        if ethertype not in (0x8100, 0x88A8, 0x9100):
            return layer_of(ethertype)
        if packet.at + 4 > packet.end:
            return TRUNCATED
        ethertype = be16(data, packet.at + 2)
        packet.at += 4
    return MALFORMED


def read_ethernet(data: Bytes, packet: PacketRef) -> cython.int:
    if packet.at + 14 > packet.end:
        return TRUNCATED
    packet.mac_at = packet.at
    packet.at += 14
    return follow_ethertype(data, packet, be16(data, packet.at - 2))


def read_mpls(data: Bytes, packet: PacketRef) -> cython.int:
    for _ in range(MAX_TAGS):
        if packet.at + 5 > packet.end:
            return TRUNCATED
        packet.at += 4
        if data[packet.at - 2] & 1:  # the bottom of the stack
            if data[packet.at] >> 4:
                return IP
            packet.at += 4  # a pseudowire's control word
            return ETHERNET
    return MALFORMED


def read_ppp(data: Bytes, packet: PacketRef) -> cython.int:
    if packet.at + 2 > packet.end:
        return TRUNCATED
    protocol: cython.int = data[packet.at]
    packet.at += 1
    if not protocol & 1:  # an odd first byte is the compressed, one-byte form
        protocol = protocol << 8 | data[packet.at]
        packet.at += 1
    return IP if protocol in (0x21, 0x57) else NOT_IP
