"""ARP for IPv4 over Ethernet (RFC 826)."""

import cython
from cython.cimports.idsd.common.address import ipv4, store_address, store_big_endian
from cython.cimports.idsd.common.views import Bytes, be16, be32, be64
from cython.cimports.idsd.flows.observation import (
    NEIGHBOUR_ANSWER,
    NEIGHBOUR_QUESTION,
    ObservationRef,
)
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import PacketRef

MESSAGE_BYTES = cython.declare(cython.int, 28)
IPV4_OVER_ETHERNET = cython.declare(cython.longlong, 0x0800_06_04)  # the protocol, and two lengths
REQUEST = cython.declare(cython.int, 1)
REPLY = cython.declare(cython.int, 2)


def read_arp(data: Bytes, packet: PacketRef, observer: Observer) -> cython.int:
    """Returns whether it was a request or a reply."""
    at: cython.Py_ssize_t = packet.at
    if at + MESSAGE_BYTES > packet.end or be32(data, at + 2) != IPV4_OVER_ETHERNET:
        return False
    operation: cython.int = be16(data, at + 6)
    if operation not in (REQUEST, REPLY):
        return False
    topic: cython.int = NEIGHBOUR_QUESTION if operation == REQUEST else NEIGHBOUR_ANSWER
    row: ObservationRef = observer.message(data, packet, topic)
    store_address(row.src, ipv4(be32(data, at + 14)))
    store_address(row.dst, ipv4(be32(data, at + 24)))
    store_big_endian(row.claimed_mac, be64(data, at + 8) >> 16, 6)
    if packet.mac_at < 0:
        row.src_mac = row.claimed_mac
    return True
