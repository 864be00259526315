"""IPv6 neighbour discovery (RFC 4861), with the DNS servers of RFC 8106."""

import cython
from cython.cimports.idsd.common.address import Address, store_address, store_big_endian
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.views import Bytes, be16, be32, be64
from cython.cimports.idsd.flows.observation import (
    NEIGHBOUR_ANSWER,
    NEIGHBOUR_QUESTION,
    ROUTER_OFFER,
    ObservationRef,
)
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import PacketRef

ROUTER_ADVERTISEMENT = cython.declare(cython.int, 134)
SOLICITATION = cython.declare(cython.int, 135)
ADVERTISEMENT = cython.declare(cython.int, 136)
HIGH_PREFERENCE = cython.declare(cython.int, 0x08)  # in bits 0x18 of a router's flags
# Options.
TARGET_MAC = cython.declare(cython.int, 2)
PREFIX = cython.declare(cython.int, 3)
DNS_SERVERS = cython.declare(cython.int, 25)


def read_discovery(data: Bytes, packet: PacketRef, observer: Observer) -> cython.int:
    """Takes any ICMPv6 packet."""
    at: cython.Py_ssize_t = packet.transport_at
    row: ObservationRef
    if packet.src_port == ROUTER_ADVERTISEMENT:
        # Without a lifetime it offers no default route, and hubs of smart homes send such.
        if at + 16 <= packet.end and be16(data, at + 6):
            row = observer.message(data, packet, ROUTER_OFFER)
            row.preferred = data[at + 5] & 0x18 == HIGH_PREFERENCE
            read_options(data, at + 16, packet.end, row)
    elif packet.src_port in (SOLICITATION, ADVERTISEMENT) and at + 24 <= packet.end:
        about = Address(be64(data, at + 8), be64(data, at + 16))
        if packet.src_port == SOLICITATION:
            store_address(observer.message(data, packet, NEIGHBOUR_QUESTION).dst, about)
        else:
            row = observer.message(data, packet, NEIGHBOUR_ANSWER)
            store_address(row.src, about)
            read_options(data, at + 24, packet.end, row)
    return 0


def read_options(
    data: Bytes, at: cython.Py_ssize_t, end: cython.Py_ssize_t, row: ObservationRef
) -> cython.int:
    while at + 8 <= end and data[at + 1] and at + 8 * data[at + 1] <= end:
        following: cython.Py_ssize_t = at + 8 * data[at + 1]
        if data[at] == TARGET_MAC:
            store_big_endian(row.claimed_mac, be64(data, at), 6)
        elif data[at] == PREFIX and at + 32 <= following and be32(data, at + 8):
            row.settings += mix(PREFIX, be64(data, at + 16))  # unless it is being withdrawn
        elif data[at] == DNS_SERVERS:
            server: cython.Py_ssize_t
            for server in range(at + 8, following - 15, 16):
                row.settings += mix(be64(data, server), be64(data, server + 8))
        at = following
    return 0
