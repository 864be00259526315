"""Reads what logs hold besides connections: lookups, leases, and the names of servers."""

import cython
from cython.cimports.idsd.common.address import load_address, store_big_endian
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content.findings import HTTP, TLS
from cython.cimports.idsd.flows.covert.dns import answer_of
from cython.cimports.idsd.flows.covert.lookups import Lookups
from cython.cimports.idsd.flows.logged_messages import (
    FURTHER_ADDRESS,
    HTTP_REQUEST,
    LEASE,
    LOGGED_LOOKUP,
    LOGGED_REQUEST,
    LOGGED_RESPONSE,
    LOGGED_SIGNATURE,
    PROXY_REQUEST,
    TLS_HELLO,
    Description,
    DescriptionRef,
    LogMessageRef,
    describes_connection,
)
from cython.cimports.idsd.flows.names.message import Message, add_address
from cython.cimports.idsd.flows.observation import (
    ADDRESS_ANSWER,
    DHCP_NAME,
    HOST_NAME,
    HTTP_NAME,
    NAME_BYTES,
    PROXY_NAME,
    QUIC_NAME,
    SIGNATURE,
    TLS_NAME,
    WINDOWS_REQUEST,
    Observation,
    ObservationRef,
    write_name,
)
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import TCP, UDP, Packet, PacketRef
from cython.cimports.idsd.flows.windows.logged import read_logged
from cython.cimports.idsd.flows.windows.notes import Memory
from cython.cimports.idsd.flows.windows.reports import write_report
from cython.cimports.libc.string import memset

from idsd.capture import blocks

MAX_DESCRIPTIONS = 262_144  # named connections that are open at once, in a followed log
NO_RESPONSE_CODE = cython.declare(cython.int, blocks.NO_RESPONSE)


class LoggedMessages:
    """A connection is logged when it ends, and its server's name when the handshake does.

    So the name waits in `descriptions` until the connection's row comes.
    """

    def __init__(self, observer: Observer, lookups: Lookups, secret: int) -> None:
        self.observer, self.lookups, self.secret = observer, lookups, secret
        self.descriptions = HashTable(MAX_DESCRIPTIONS, cython.sizeof(Description))
        self.windows = Memory(0)

    def add(self, rows: Bytes, at: cython.Py_ssize_t) -> cython.int:
        logged = cython.cast(LogMessageRef, cython.address(rows[at]))
        if describes_connection(logged):
            return self.keep_description(logged)
        # The rest is read as if it came in a packet.
        packet = cython.declare(Packet)
        memset(cython.address(packet), 0, cython.sizeof(Packet))
        packet.mac_at, packet.protocol = -1, logged.protocol
        packet.src, packet.dst = load_address(logged.src), load_address(logged.dst)
        packet.src_port, packet.dst_port = logged.src_port, logged.dst_port
        if logged.subject in (LOGGED_LOOKUP, LOGGED_RESPONSE, FURTHER_ADDRESS):
            self.add_lookup(rows, logged, cython.address(packet))
        elif logged.subject >= LOGGED_REQUEST:
            self.add_windows(rows, logged, cython.address(packet))
        elif logged.subject == LOGGED_SIGNATURE:
            self.add_signature(rows, logged, cython.address(packet))
        elif logged.subject == LEASE:
            self.add_lease(rows, logged, cython.address(packet))
        return 0

    def add_lookup(self, rows: Bytes, logged: LogMessageRef, packet: PacketRef) -> cython.int:
        index: cython.int
        for index in range(logged.name_length):
            self.lookups.name.text[index] = logged.name[index]
        self.lookups.name.length = logged.name_length

        message = cython.declare(Message)
        message.client, message.server = packet.src, packet.dst
        message.transaction, message.query_type = logged.code & 0xFFFF, logged.query_type
        message.is_query, message.is_recursive = logged.subject != LOGGED_RESPONSE, False
        message.is_response = logged.response_code != NO_RESPONSE_CODE
        message.answer = answer_of(logged.response_code, logged.answers, logged.query_type)
        message.address_count = 0
        if message.answer == ADDRESS_ANSWER:
            add_address(cython.address(message), load_address(logged.address))
        if logged.subject == LOGGED_RESPONSE:
            packet.src, packet.dst = message.server, message.client
            packet.src_port, packet.dst_port = logged.dst_port, logged.src_port
        if logged.subject != FURTHER_ADDRESS:
            self.lookups.add(rows, packet, cython.address(message))
        elif message.address_count and logged.name_length:
            lookup = cython.declare(Observation)  # its row has been given already
            memset(cython.address(lookup), 0, cython.sizeof(Observation))
            lookup.clock, lookup.dns_answer = self.observer.sensor_clock.now, message.answer
            self.lookups.name.split()
            self.lookups.resolutions.describe(
                cython.address(lookup), rows, packet, cython.address(message), self.lookups.name
            )
            self.lookups.resolutions.add_addresses(
                cython.address(lookup), cython.address(message), self.lookups.name
            )
        return 0

    def add_lease(self, rows: Bytes, logged: LogMessageRef, packet: PacketRef) -> cython.int:
        row = self.observer.message(rows, packet, HOST_NAME)
        row.name_source, row.protocol = DHCP_NAME, UDP
        store_big_endian(row.claimed_mac, logged.mac, 6)
        row.src_mac = row.claimed_mac
        length: cython.int = 0
        while length < logged.name_length and logged.name[length] != ord("."):
            length += 1
        write_name(row.name, logged.name, length)
        return 0

    def add_windows(self, rows: Bytes, logged: LogMessageRef, packet: PacketRef) -> cython.int:
        workspace = cython.address(self.windows.workspace)
        workspace.report_count = 0
        read_logged(workspace, logged)
        for index in range(workspace.report_count):
            row = self.observer.message(rows, packet, WINDOWS_REQUEST)
            write_report(cython.address(workspace.reports[index]), row)
        return 0

    def add_signature(self, rows: Bytes, logged: LogMessageRef, packet: PacketRef) -> cython.int:
        row = self.observer.message(rows, packet, SIGNATURE)
        row.code, row.severity, row.reversed = logged.code, logged.severity, logged.from_server
        row.start = row.last = logged.start
        write_name(row.name, logged.name, min(logged.name_length, NAME_BYTES))
        return 0

    def keep_description(self, logged: LogMessageRef) -> cython.int:
        """Keeps the first name, except that a proxy's CONNECT name replaces one from inside it."""
        if not logged.connection:
            return 0
        key: cython.ulonglong = mix(self.secret, logged.connection)
        kept = cython.cast(DescriptionRef, self.descriptions.claim(key))
        kept.signs |= logged.signs
        kept.visible_signs |= logged.visible_signs
        if not kept.name[0] or logged.subject == PROXY_REQUEST:
            write_name(kept.name, logged.name, logged.name_length)
            kept.subject, kept.proxied_port = logged.subject, logged.code & 0xFFFF
        return 0

    def describe(self, row: ObservationRef, connection: cython.ulonglong) -> cython.int:
        """Gives a connection's row what other logs have said about it."""
        if not self.descriptions.used:
            return 0
        slot: cython.int = self.descriptions.find(mix(self.secret, connection))
        if slot < 0:
            return 0
        kept = cython.cast(DescriptionRef, self.descriptions.item(slot))
        row.signs |= kept.signs
        row.visible_signs |= kept.visible_signs
        if row.protocol == TCP and not row.findings.application:
            row.findings.application = TLS if kept.subject == TLS_HELLO else HTTP
        if kept.name[0]:
            row.name = kept.name
            if kept.subject == PROXY_REQUEST:
                row.name_source, row.code = PROXY_NAME, kept.proxied_port
            elif kept.subject == HTTP_REQUEST:
                row.name_source = HTTP_NAME
            else:
                row.name_source = QUIC_NAME if row.protocol == UDP else TLS_NAME
        self.descriptions.release(slot)
        return 0
