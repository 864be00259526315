"""What DHCP servers tell their clients (RFC 2131 and 8415): above all, the router and DNS."""

import cython
from cython.cimports.idsd.common.address import ipv4, store_address
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.views import Bytes, be16, be32, be64
from cython.cimports.idsd.flows.observation import DHCP_OFFER, ObservationRef
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import PacketRef

BOOT_REPLY = cython.declare(cython.int, 2)
OPTIONS_AT = cython.declare(cython.int, 240)
MAGIC_COOKIE = cython.declare(cython.longlong, 0x63825363)
ROUTERS = cython.declare(cython.int, 3)
DNS_SERVERS = cython.declare(cython.int, 6)
END = cython.declare(cython.int, 255)
V6_ADVERTISE = cython.declare(cython.int, 2)
V6_REPLY = cython.declare(cython.int, 7)
V6_DNS_SERVERS = cython.declare(cython.int, 23)


def read_dhcp(data: Bytes, packet: PacketRef, observer: Observer) -> cython.int:
    """Takes a datagram to the clients' port. A boot server offers no address, and is left out."""
    start: cython.Py_ssize_t = packet.at
    at: cython.Py_ssize_t = start + OPTIONS_AT
    if at > packet.end or data[start] != BOOT_REPLY or be32(data, at - 4) != MAGIC_COOKIE:
        return 0
    settings: cython.uint = 0  # a sum, since the order of servers does not matter
    while at + 2 <= packet.end and data[at] != END:
        following: cython.Py_ssize_t = at + 2 + data[at + 1] if data[at] else at + 1
        if data[at] in (ROUTERS, DNS_SERVERS):
            server: cython.Py_ssize_t
            for server in range(at + 2, min(following, packet.end) - 3, 4):
                settings += mix(data[at], be32(data, server) << 8)
        at = following
    is_whole: cython.bint = packet.end == packet.wire_end
    if settings and is_whole and be32(data, start + 16):
        row: ObservationRef = observer.message(data, packet, DHCP_OFFER)
        store_address(row.dst, ipv4(be32(data, start + 16)))
        row.transaction = mix(be32(data, start + 4), be64(data, start + 28))  # and the client's MAC
        row.settings = settings
    return 0


def read_dhcpv6(data: Bytes, packet: PacketRef, observer: Observer) -> cython.int:
    at: cython.Py_ssize_t = packet.at + 4
    if at > packet.end or data[packet.at] not in (V6_ADVERTISE, V6_REPLY):
        return 0
    settings: cython.uint = 1  # to name no DNS server is a setting too
    while at + 4 <= packet.end:
        following: cython.Py_ssize_t = at + 4 + be16(data, at + 2)
        if be16(data, at) == V6_DNS_SERVERS:
            server: cython.Py_ssize_t
            for server in range(at + 4, min(following, packet.end) - 15, 16):
                settings += mix(be64(data, server), be64(data, server + 8))
        at = following
    if packet.end == packet.wire_end:
        row: ObservationRef = observer.message(data, packet, DHCP_OFFER)
        row.transaction = mix(be32(data, packet.at) & 0xFFFFFF, packet.dst.low)
        row.settings = settings
    return 0
