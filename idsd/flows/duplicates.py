"""Spots the second copy of a packet that a mirror shows on its way in and on its way out."""

import cython
import numpy as np
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.views import Bytes, be64
from cython.cimports.idsd.flows.duplicates import Sighting, SightingRef, SignatureRef
from cython.cimports.idsd.flows.packet import TCP, PacketRef

WINDOW_SECONDS = cython.declare(cython.double, 0.01)  # well under any retransmission timer
SLOT_BITS = cython.declare(cython.int, 13)


class Duplicates:
    def __init__(self) -> None:
        self.sightings = np.zeros(cython.sizeof(Sighting) << SLOT_BITS, np.uint8)

    def sign(
        self, data: Bytes, packet: PacketRef, start: cython.Py_ssize_t, out: SignatureRef
    ) -> cython.int:
        """Hashes fields that routing does not change. `start` is the end of the IP headers."""
        hosts: cython.ulonglong = packet.src.low * 0x10001 + packet.dst.low
        hosts = hosts * 0x10001 + packet.src.high * 3 + packet.dst.high
        shape: cython.ulonglong = packet.ip_id
        shape = shape << 32 ^ (packet.wire_end - start) << 16 ^ packet.fragment_offset
        shape ^= cython.cast(cython.ulonglong, packet.protocol) << 56
        first: cython.ulonglong = be64(data, start) if start + 8 <= packet.end else 0
        second: cython.ulonglong = be64(data, start + 8) if start + 16 <= packet.end else 0
        last: cython.ulonglong = 0
        if packet.protocol != TCP and start + 16 < packet.end:
            last = be64(data, packet.end - 8)  # only the payload tells two datagrams apart

        # It needs no secret: a sender who wants a packet taken for a copy can send a true one.
        digest = mix(mix(hosts, shape), first + second * 3 + last)
        slot: cython.Py_ssize_t = digest >> 64 - SLOT_BITS
        out.value = digest + mix(mix(1, second), last)
        out.latest = cython.cast(
            SightingRef, cython.address(self.sightings[slot * cython.sizeof(Sighting)])
        )
        return 0

    def is_copy(self, signature: SignatureRef, now: cython.double) -> cython.bint:
        latest: SightingRef = signature.latest
        if latest.signature == signature.value and now - latest.time <= WINDOW_SECONDS:
            latest.signature = 0  # drop only one copy, or a flood of equal packets would vanish
            return True
        latest.signature, latest.time = signature.value, now
        return False
