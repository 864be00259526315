"""The names that DHCP clients give themselves (RFC 2132, 4702 and 4704)."""

import secrets

import cython
from cython.cimports.idsd.common.address import Address, ipv4, store_address, store_big_endian
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import Bytes, be16, be32, be64
from cython.cimports.idsd.flows.names.found import Found, FoundRef, append_letter, clear_found
from cython.cimports.idsd.flows.names.leases import Options, OptionsRef
from cython.cimports.idsd.flows.observation import DHCP_NAME, HOST_NAME, ObservationRef, write_name
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import PacketRef

MAX_REQUESTS = 1024  # that wait for their acknowledgement
ACKNOWLEDGED_SECONDS = cython.declare(cython.double, 86_400)
SERVER_PORT = cython.declare(cython.int, 67)
CLIENT_PORT = cython.declare(cython.int, 68)
V6_CLIENT_PORT = cython.declare(cython.int, 546)
V6_SERVER_PORT = cython.declare(cython.int, 547)

OPTIONS_AT = cython.declare(cython.int, 240)
MAGIC_COOKIE = cython.declare(cython.longlong, 0x63825363)
HOST_NAME_OPTION = cython.declare(cython.int, 12)
REQUESTED_ADDRESS = cython.declare(cython.int, 50)
MESSAGE_TYPE = cython.declare(cython.int, 53)
FULL_NAME = cython.declare(cython.int, 81)
IN_LABELS = cython.declare(cython.int, 0x04)  # a flag of FULL_NAME: the name is encoded as in DNS
END = cython.declare(cython.int, 255)
V6_FULL_NAME = cython.declare(cython.int, 39)
REQUEST = cython.declare(cython.int, 3)
ACKNOWLEDGEMENT = cython.declare(cython.int, 5)
INFORM = cython.declare(cython.int, 8)


class Leases:
    """A client may ask for another host's address, so its name waits for the server's ACK.

    A feed that shows no acknowledgements has only the requests to go by.
    """

    found: Found

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.requests = HashTable(MAX_REQUESTS, cython.sizeof(Found))
        self.secret = secrets.randbits(64)
        self.acknowledged_at = -ACKNOWLEDGED_SECONDS

    def read(self, data: Bytes, packet: PacketRef) -> cython.int:
        """Takes any UDP datagram."""
        if packet.dst_port in (SERVER_PORT, CLIENT_PORT):
            self.read_v4(data, packet)
        elif packet.src_port == V6_CLIENT_PORT and packet.dst_port == V6_SERVER_PORT:
            self.read_v6(data, packet)
        return 0

    def read_v4(self, data: Bytes, packet: PacketRef) -> cython.int:
        start: cython.Py_ssize_t = packet.at
        if start + OPTIONS_AT > packet.end or be32(data, start + OPTIONS_AT - 4) != MAGIC_COOKIE:
            return 0
        options = Options(0, 0)
        read_options(data, packet, cython.address(options), cython.address(self.found))
        now: cython.double = self.observer.sensor_clock.now
        mac: cython.ulonglong = be64(data, start + 28) >> 16
        key: cython.ulonglong = mix(self.secret, mac)
        address: cython.uint = 0
        if options.message_type == ACKNOWLEDGEMENT:
            self.acknowledged_at, address = now, be32(data, start + 16)
            slot: cython.int = self.requests.find(key)
            if slot >= 0 and cython.cast(FoundRef, self.requests.item(slot)).length:
                self.found = cython.cast(FoundRef, self.requests.item(slot))[0]
        elif options.message_type in (REQUEST, INFORM):
            cython.cast(FoundRef, self.requests.claim(key))[0] = self.found
            held: cython.uint = be32(data, start + 12)
            if held and ipv4(held).low == packet.src.low:  # it renews, from that address
                address = held
            elif now - self.acknowledged_at >= ACKNOWLEDGED_SECONDS:
                address = options.requested_address or held
        if address:
            store_big_endian(self.add(data, packet, ipv4(address)).claimed_mac, mac, 6)
        return 0

    def read_v6(self, data: Bytes, packet: PacketRef) -> cython.int:
        at: cython.Py_ssize_t = packet.at + 4
        while at + 4 <= packet.end:
            following: cython.Py_ssize_t = at + 4 + be16(data, at + 2)
            if be16(data, at) == V6_FULL_NAME and at + 6 < following <= packet.end:
                end: cython.Py_ssize_t = min(at + 6 + data[at + 5], following)
                read_label(data, at + 6, end, cython.address(self.found))
                self.add(data, packet, packet.src)
                break
            at = following
        return 0

    def add(self, data: Bytes, packet: PacketRef, address: Address) -> ObservationRef:
        row: ObservationRef = self.observer.message(data, packet, HOST_NAME)
        store_address(row.src, address)
        write_name(row.name, self.found.name, self.found.length)
        row.name_source = DHCP_NAME
        return row


def read_options(
    data: Bytes, packet: PacketRef, options: OptionsRef, found: FoundRef
) -> cython.int:
    clear_found(found)
    at: cython.Py_ssize_t = packet.at + OPTIONS_AT
    while at + 2 <= packet.end and data[at] != END:
        option: cython.int = data[at]
        size: cython.int = data[at + 1]
        following: cython.Py_ssize_t = at + 2 + size if option else at + 1
        if following > packet.end:
            break
        if option == MESSAGE_TYPE and size == 1:
            options.message_type = data[at + 2]
        elif option == REQUESTED_ADDRESS and size == 4:
            options.requested_address = be32(data, at + 2)
        elif option == HOST_NAME_OPTION:
            read_label(data, at + 2, following, found)
        elif option == FULL_NAME and size > 4 and not found.length:
            if data[at + 2] & IN_LABELS:
                read_label(data, at + 6, min(at + 6 + data[at + 5], following), found)
            else:
                read_label(data, at + 5, following, found)
        at = following
    return 0


def read_label(
    data: Bytes, at: cython.Py_ssize_t, end: cython.Py_ssize_t, found: FoundRef
) -> cython.int:
    """Takes the text up to its first dot."""
    clear_found(found)
    while at < end and data[at] not in (0, ord(".")):
        append_letter(found, data[at])
        at += 1
    return 0
