"""Reassembles the start of fragmented datagrams, and counts their wrong fragments."""

import cython
import numpy as np
from cython.cimports.idsd.common.address import is_ipv4
from cython.cimports.idsd.common.hashing import hash_host, hash_pair, mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.fragments import Datagram, DatagramRef
from cython.cimports.idsd.flows.packet import PacketRef
from cython.cimports.idsd.flows.schedule import Schedule

# Hosts wait longer, but fragments travel together, and a broken set must alert in time.
TIMEOUT_SECONDS = cython.declare(cython.double, 2)
MAX_DATAGRAM = cython.declare(cython.int, 65_535)
HEADER_ROOM = cython.declare(cython.int, 64)
HEAD_BYTES = 2048  # usually kept of each datagram: its headers and first commands


class Fragments:
    def __init__(self, capacity: int, secret: int, head_bytes: int = HEAD_BYTES) -> None:
        self.head_bytes = head_bytes
        self.table = HashTable(capacity, cython.sizeof(Datagram))
        self.waiting = Schedule(capacity, 1)
        self.heads = np.zeros(capacity * (HEADER_ROOM + self.head_bytes), np.uint8)
        self.secret = secret

    def add(self, data: Bytes, packet: PacketRef, now: cython.double) -> cython.int:
        """Returns the datagram's slot once it is whole, else -1. The table must have room."""
        hosts = hash_pair(hash_host(self.secret, packet.src), hash_host(self.secret, packet.dst))
        key = mix(hosts, cython.cast(cython.ulonglong, packet.ip_id) << 8 | packet.protocol)
        slot: cython.int = self.table.find(key)
        if slot < 0:
            slot = self.table.insert(key)
            self.waiting.append(0, slot, now + TIMEOUT_SECONDS)
        datagram = cython.cast(DatagramRef, self.table.item(slot))
        if datagram.first.frames:
            datagram.first.frames += packet.frames
        else:
            datagram.first = packet[0]
        datagram.first.wrong_fragments += self.mark(datagram, packet)
        self.keep(data, packet, slot)
        return slot if datagram.total and datagram.units * 8 >= datagram.highest else -1

    def mark(self, datagram: DatagramRef, packet: PacketRef) -> cython.bint:
        """Notes what the fragment covers, and returns whether it is invalid."""
        length: cython.int = min(packet.wire_end - packet.at, MAX_DATAGRAM)
        end: cython.int = packet.fragment_offset + length
        fresh: cython.int = 0
        unit: cython.int
        for unit in range(packet.fragment_offset // 8, (end + 7) // 8):
            fresh += not datagram.received[unit >> 3] >> (unit & 7) & 1
            datagram.received[unit >> 3] |= 1 << (unit & 7)
        datagram.units += fresh
        datagram.highest = max(datagram.highest, end)
        if not packet.more_fragments:
            datagram.total = end
        overlaps: cython.bint = 0 < fresh < (length + 7) // 8  # a plain repeat is harmless
        misaligned: cython.bint = packet.more_fragments and length % 8 != 0
        oversized: cython.bint = end + (20 if is_ipv4(packet.src) else 0) > MAX_DATAGRAM
        past_the_end: cython.bint = 0 < datagram.total < datagram.highest
        return overlaps or misaligned or oversized or past_the_end

    def keep(self, data: Bytes, packet: PacketRef, slot: cython.int) -> cython.int:
        datagram = cython.cast(DatagramRef, self.table.item(slot))
        head: cython.Py_ssize_t = slot
        head = head * (HEADER_ROOM + self.head_bytes) + HEADER_ROOM
        offset: cython.int = packet.fragment_offset
        captured: cython.int = max(min(packet.end - packet.at, self.head_bytes - offset), 0)
        index: cython.Py_ssize_t
        for index in range(captured):
            self.heads[head + offset + index] = data[packet.at + index]
        if captured and (offset == 0 or packet.end == packet.wire_end):
            for index in range(datagram.kept, offset):
                self.heads[head + index] = 0  # no byte of the slot's last user may show in a gap
            datagram.kept = max(datagram.kept, offset + captured)
        # The IP header goes in front, for the evidence.
        header: cython.int = packet.at - packet.network_at
        if header <= HEADER_ROOM and packet.at <= packet.end and not (offset and datagram.header):
            datagram.header = header
            for index in range(header):
                self.heads[head - header + index] = data[packet.network_at + index]
        return 0

    def unpack(self, slot: cython.int, packet: PacketRef) -> cython.int:
        """Frees the slot, and points `packet` into `heads`. Says whether the start arrived."""
        datagram = cython.cast(DatagramRef, self.table.item(slot))
        packet[0] = datagram.first
        packet.at = slot
        packet.at = packet.at * (HEADER_ROOM + self.head_bytes) + HEADER_ROOM
        packet.end = packet.at + datagram.kept
        packet.wire_end = packet.at + datagram.highest
        packet.network_at = packet.at - datagram.header
        packet.mac_at = -1
        packet.fragment_offset = 0
        packet.more_fragments = False
        has_start: cython.int = datagram.received[0] & 1
        self.waiting.remove(slot)
        self.table.release(slot)
        return has_start
