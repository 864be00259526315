"""Spots the second copy of a packet that a mirror shows on its way in and on its way out."""

import cython
import numpy as np
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.views import Bytes, be64
from cython.cimports.idsd.flows.packet import TCP, PacketRef

WINDOW_SECONDS = cython.declare(cython.double, 0.01)  # well under any retransmission timer
SLOT_BITS = cython.declare(cython.int, 13)


class Duplicates:
    def __init__(self, secret: int) -> None:
        self.signatures = np.zeros(1 << SLOT_BITS, np.ulonglong)
        self.times = np.zeros(1 << SLOT_BITS)
        self.secret = secret

    def is_copy(
        self, data: Bytes, packet: PacketRef, start: cython.Py_ssize_t, now: cython.double
    ) -> cython.int:
        """Compares what a router leaves alone. `start` is the end of the IP headers."""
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

        # The slot is chosen without the secret, so that every replay drops the same copies.
        slot: cython.Py_ssize_t = (
            mix(mix(hosts, shape), first + second * 3 + last) >> 64 - SLOT_BITS
        )
        signature = mix(mix(mix(mix(mix(self.secret, hosts), shape), first), second), last)
        if self.signatures[slot] == signature and now - self.times[slot] <= WINDOW_SECONDS:
            self.signatures[slot] = 0  # one copy each, or a flood of equal packets would vanish
            return True
        self.signatures[slot] = signature
        self.times[slot] = now
        return False
