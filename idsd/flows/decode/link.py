"""Everything in front of the IP header."""

import cython
from cython.cimports.idsd.common.views import Bytes, be16
from cython.cimports.idsd.flows.decode.link import (
    LINK_ETHERNET,
    LINK_IEEE802_11,
    LINK_IPV4,
    LINK_IPV6,
    LINK_LINUX_SLL,
    LINK_LINUX_SLL2,
    LINK_LOOP,
    LINK_NFLOG,
    LINK_NULL,
    LINK_PPI,
    LINK_RADIOTAP,
    LINK_RAW,
)
from cython.cimports.idsd.flows.decode.steps import WIFI
from cython.cimports.idsd.flows.decode.wireless import le16, read_radiotap
from cython.cimports.idsd.flows.packet import (
    ARP,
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
MAX_NFLOG_ATTRIBUTES = cython.declare(cython.int, 32)
NFULA_PAYLOAD = cython.declare(cython.int, 9)


def enter_link(data: Bytes, packet: PacketRef, link_type: cython.int) -> cython.int:
    """Steps over the header of a capture.blocks.LinkType."""
    start: cython.Py_ssize_t = packet.at
    if link_type == LINK_ETHERNET:
        return ETHERNET
    if link_type in (LINK_RAW, LINK_IPV4, LINK_IPV6):
        return IP
    if link_type in (LINK_NULL, LINK_LOOP):
        # The family's number differs between systems, so the IP version decides.
        packet.at += 4
        return IP
    if link_type in (LINK_LINUX_SLL, LINK_LINUX_SLL2):
        packet.at += 16 if link_type == LINK_LINUX_SLL else 20
        if packet.at > packet.end:
            return TRUNCATED
        ethertype = be16(data, start + 14 if link_type == LINK_LINUX_SLL else start)
        return follow_ethertype(data, packet, ethertype)
    if link_type == LINK_IEEE802_11:
        return WIFI
    if link_type == LINK_RADIOTAP:
        return read_radiotap(data, packet)
    if link_type == LINK_PPI:
        return read_ppi(data, packet)
    return read_nflog(data, packet) if link_type == LINK_NFLOG else UNKNOWN_LINK


def read_ppi(data: Bytes, packet: PacketRef) -> cython.int:
    """A Per-Packet Information header names the link type that follows it."""
    if packet.at + 8 > packet.end:
        return TRUNCATED
    link_type = le16(data, packet.at + 4)
    packet.at += le16(data, packet.at + 2)
    return MALFORMED if link_type == LINK_PPI else enter_link(data, packet, link_type)


def read_nflog(data: Bytes, packet: PacketRef) -> cython.int:
    """Netfilter's attributes, in the byte order of the host that logged them."""
    packet.at += 4
    if packet.at + 4 > packet.end:
        return TRUNCATED
    big_endian: cython.bint = data[packet.at + 2] == 0  # the first attribute's type is under 256
    for _ in range(MAX_NFLOG_ATTRIBUTES):
        if packet.at + 4 > packet.end:
            return TRUNCATED
        length = be16(data, packet.at) if big_endian else le16(data, packet.at)
        attribute = be16(data, packet.at + 2) if big_endian else le16(data, packet.at + 2)
        if attribute == NFULA_PAYLOAD:
            packet.at += 4
            return IP
        packet.at += (length + 3) & ~3
    return MALFORMED


def layer_of(ethertype: cython.int) -> cython.int:
    if ethertype in (0x0800, 0x86DD):
        return IP
    if ethertype == 0x0806:
        return ARP
    if ethertype in (0x8847, 0x8848):
        return MPLS
    if ethertype == 0x8864:
        return PPPOE
    return ETHERNET if ethertype == 0x6558 else NOT_IP


def follow_ethertype(data: Bytes, packet: PacketRef, ethertype: cython.int) -> cython.int:
    """VLANs are not part of a flow's key: a mirror may tag one direction only."""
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
