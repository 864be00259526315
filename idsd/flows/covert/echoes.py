"""Picks the pings that carry data. A true reply copies its request, whatever that holds."""

import secrets

import cython
from cython.cimports.idsd.common.hashing import hash_host, hash_pair, mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import Bytes, be16
from cython.cimports.idsd.flows.covert.echoes import (
    COMPARED_BYTES,
    RECENT,
    Pinger,
    PingerRef,
    Session,
    SessionRef,
)
from cython.cimports.idsd.flows.observation import ECHO_DATA, ObservationRef, turn_round
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import ICMP, PacketRef

SESSIONS = 16_384
STAMP_BYTES = cython.declare(cython.int, 16)  # that a timestamp and a counter may change
MIN_CHANGED_BYTES = cython.declare(cython.int, 3)  # in a reply that is too short to have both
MIN_CHANGED_TEXT = cython.declare(cython.int, 24)  # a timestamp is longer as text
MAX_TUNNEL_HEADER = cython.declare(cython.int, 8)  # before an IP packet in the payload


class Echoes:
    """A new payload gets a row if it is a reply unlike its request, new text, or an IP packet.

    Other changing requests get none, since some monitors send fresh random data each time.
    """

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.sessions = HashTable(SESSIONS, cython.sizeof(Session))
        self.pingers = HashTable(SESSIONS, cython.sizeof(Pinger))
        self.secret = secrets.randbits(64)

    def add(self, data: Bytes, packet: PacketRef) -> cython.int:
        """Takes any ICMP or ICMPv6 packet."""
        is_request: cython.bint = packet.src_port == (8 if packet.protocol == ICMP else 128)
        is_reply: cython.bint = packet.src_port == (0 if packet.protocol == ICMP else 129)
        at: cython.Py_ssize_t = packet.at
        if not (is_request or is_reply) or at != packet.transport_at + 8 or at > packet.end:
            return 0
        session = self.session(packet, be16(data, at - 4), is_request)
        sequence: cython.int = be16(data, at - 2)
        size: cython.int = packet.wire_end - at
        kept: cython.int = min(packet.end - at, COMPARED_BYTES)

        has_data: cython.bint = False
        if kept and is_new(data, at, kept, session):
            changed: cython.int = changed_bytes(data, at, kept, session)
            changed += max(size - session.size, 0)
            if holds_ip_packet(data, packet):
                has_data = True
            elif session.requests and is_request:
                has_data = changed >= MIN_CHANGED_TEXT and is_text(data, at, kept)
                # A sweep of sizes only lengthens its pattern.
                has_data &= not session.kept or changed_bytes(data, at, kept, session) > STAMP_BYTES
            elif session.requests:
                # Otherwise the sensor may just have missed the request.
                is_comparable: cython.bint = size != session.size or was_requested(
                    session, sequence
                )
                allowed: cython.int = min(STAMP_BYTES, max(size * 3 // 4, MIN_CHANGED_BYTES - 1))
                has_data = is_comparable and changed > allowed
        if is_request:
            session.sequences[session.requests % RECENT] = sequence
            session.requests += 1
            session.size, session.kept = size, kept
            index: cython.int
            for index in range(kept):
                session.head[index] = data[at + index]
        if has_data:
            row: ObservationRef = self.observer.message(data, packet, ECHO_DATA)
            row.data_size = min(size, 0xFFFF)
            if is_reply:
                turn_round(row)
        return 0

    def session(
        self, packet: PacketRef, identifier: cython.int, is_request: cython.bint
    ) -> SessionRef:
        """A server may reply from another address, so with a single target any reply counts."""
        client = mix(hash_host(self.secret, packet.src if is_request else packet.dst), identifier)
        key = hash_pair(client, hash_host(self.secret, packet.dst if is_request else packet.src))
        pinger = cython.cast(PingerRef, self.pingers.claim(client))
        if is_request:
            pinger.has_several_targets |= pinger.session not in (0, key)
            pinger.session = key
        elif pinger.session and not pinger.has_several_targets:
            key = pinger.session
        return cython.cast(SessionRef, self.sessions.claim(key))


def is_new(data: Bytes, at: cython.Py_ssize_t, kept: cython.int, session: SessionRef) -> cython.int:
    digest: cython.uint = 1
    index: cython.int
    for index in range(kept):
        digest = digest * 16_777_619 + data[at + index]
    for index in range(RECENT):
        if session.digests[index] == digest:
            return False
    session.digests[session.payloads % RECENT] = digest
    session.payloads += 1
    return True


def changed_bytes(
    data: Bytes, at: cython.Py_ssize_t, kept: cython.int, session: SessionRef
) -> cython.int:
    """Against the latest request, as far as both go: some servers cut their replies short."""
    changed: cython.int = 0
    index: cython.int
    for index in range(min(kept, session.kept)):
        changed += data[at + index] != session.head[index]
    return changed


def was_requested(session: SessionRef, sequence: cython.int) -> cython.bint:
    index: cython.uint
    for index in range(min(session.requests, cython.cast(cython.uint, RECENT))):
        if session.sequences[index] == sequence:
            return True
    return False


def is_text(data: Bytes, at: cython.Py_ssize_t, kept: cython.int) -> cython.int:
    index: cython.int
    for index in range(kept):
        if not (0x20 <= data[at + index] < 0x7F or data[at + index] in (0x09, 0x0A, 0x0D)):
            return False
    return True


def holds_ip_packet(data: Bytes, packet: PacketRef) -> cython.int:
    """By a version and a length that fits exactly."""
    at: cython.Py_ssize_t
    for at in range(packet.at, min(packet.at + MAX_TUNNEL_HEADER + 1, packet.end - 20)):
        size: cython.Py_ssize_t = packet.wire_end - at
        if data[at] == 0x45 and be16(data, at + 2) == size and data[at + 9] in (1, 6, 17):
            return True
        if data[at] == 0x60 and be16(data, at + 4) + 40 == size and data[at + 6] in (6, 17, 58):
            return True
    return False
