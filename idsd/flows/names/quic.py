"""Finds the ClientHello in a client's QUIC Initial packets (RFC 9000)."""

# Names from the headers are Any to mypy.
# mypy: warn-return-any=False

from typing import Any

import cython
import numpy as np
from cython.cimports.idsd.common.views import Bytes, be32, be64, checked
from cython.cimports.idsd.flows.names.found import FoundRef
from cython.cimports.idsd.flows.names.handshake import read_client_hello
from cython.cimports.idsd.flows.names.pieces import Pieces
from cython.cimports.idsd.flows.names.quic import Cursor, CursorRef
from cython.cimports.idsd.flows.observation import QUIC_NAME
from cython.cimports.libc.string import memcpy

MIN_DATAGRAM = cython.declare(cython.int, 1000)  # clients pad it to 1,200 bytes
MAX_PACKET = cython.declare(cython.int, 4096)
MAX_CONNECTION_ID = cython.declare(cython.int, 20)
SAMPLE_END = cython.declare(cython.int, 20)  # of the bytes that mask the header, after the length
VERSION_2 = cython.declare(cython.longlong, 0x6B3343CF)
PADDING = cython.declare(cython.int, 0)
PING = cython.declare(cython.int, 1)
ACK = cython.declare(cython.int, 2)
ACK_WITH_COUNTS = cython.declare(cython.int, 3)
CRYPTO = cython.declare(cython.int, 6)
# Decrypting takes as long as 200 other packets, so it is limited to a fixed rate.
DECRYPTED_PER_SECOND = cython.declare(cython.double, 2000)


class Quic:
    def __init__(self, pieces: Pieces) -> None:
        self.pieces = pieces
        self.frames = np.zeros(MAX_PACKET, np.uint8)
        self.allowance = self.allowed_at = 0.0
        self.decrypt_initial: Any = None

    def read(
        self,
        key: cython.ulonglong,
        data: Bytes,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        now: cython.double,
        found: FoundRef,
    ) -> cython.int:
        """Takes a datagram that `is_initial`, and returns whether the ClientHello has been read."""
        cursor = Cursor(start + 6 + data[start + 5], end)
        cursor.at += 1 + data[cursor.at]  # the client's own connection ID
        token: cython.longlong = read_number(data, cython.address(cursor))
        cursor.at += token
        length: cython.longlong = read_number(data, cython.address(cursor))
        if length < SAMPLE_END or cursor.at + length > min(end, start + MAX_PACKET):
            return False
        if not self.may_decrypt(now):
            return False
        size: cython.Py_ssize_t
        with cython.gil:
            size = self.decrypt(data, start, cursor.at, cursor.at + length)
        return self.read_frames(key, size, found)

    def may_decrypt(self, now: cython.double) -> cython.int:
        earned: cython.double = (now - self.allowed_at) * DECRYPTED_PER_SECOND
        self.allowance, self.allowed_at = min(self.allowance + earned, DECRYPTED_PER_SECOND), now
        if self.allowance < 1:
            self.pieces.table.evicted += 1  # a hello that is given up
            return False
        self.allowance -= 1
        return True

    def decrypt(
        self,
        data: Bytes,
        start: cython.Py_ssize_t,
        number_at: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
    ) -> cython.Py_ssize_t:
        """Fills `frames`, and returns their size."""
        if self.decrypt_initial is None:  # its library takes 25 ms to import
            from idsd.flows.names.quic_keys import Decrypter

            self.decrypt_initial = Decrypter().decrypt
        packet: bytes = checked(data, start, end - start)[: end - start]
        frames: bytes = self.decrypt_initial(packet, number_at - start)
        memcpy(cython.address(self.frames[0]), cython.cast(cython.p_char, frames), len(frames))
        return len(frames)

    def read_frames(
        self, key: cython.ulonglong, size: cython.Py_ssize_t, found: FoundRef
    ) -> cython.int:
        """Browsers cut the ClientHello into many frames, and shuffle them."""
        position = Cursor(0, size)
        cursor: CursorRef = cython.address(position)
        has_crypto: cython.bint = False
        while cursor.at < size:
            frame: cython.int = self.frames[cursor.at]
            cursor.at += 1
            if frame == CRYPTO:
                offset: cython.longlong = read_number(self.frames, cursor)
                length: cython.longlong = read_number(self.frames, cursor)
                end: cython.Py_ssize_t = min(cursor.at + length, size)
                self.pieces.add(key, 0, offset, self.frames, cursor.at, end)
                cursor.at, has_crypto = end, True
            elif frame in (ACK, ACK_WITH_COUNTS):
                read_number(self.frames, cursor)
                read_number(self.frames, cursor)
                ranges: cython.longlong = min(read_number(self.frames, cursor), size)
                numbers: cython.int = 2 * ranges + (4 if frame == ACK_WITH_COUNTS else 1)
                for _ in range(numbers):
                    read_number(self.frames, cursor)
            elif frame == PADDING:  # most of a packet may be
                at: cython.Py_ssize_t = cursor.at
                while at + 8 <= size and not be64(self.frames, at):
                    at += 8
                cursor.at = at
            elif frame != PING:
                break
        if not has_crypto:
            return False
        joined = self.pieces.start
        return read_client_hello(self.pieces.table.items, joined, self.pieces.end, QUIC_NAME, found)


def is_initial(data: Bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
    if end - start < MIN_DATAGRAM or data[start + 5] > MAX_CONNECTION_ID:
        return False
    version: cython.longlong = be32(data, start + 1)
    if version == VERSION_2:
        return data[start] & 0xB0 == 0x90
    is_known: cython.bint = version == 1 or version >> 8 in (0xFF0000, 0xFACEB0)  # drafts; Meta's
    return is_known and data[start] & 0xB0 == 0x80


def read_number(data: Bytes, cursor: CursorRef) -> cython.longlong:
    """A variable-length integer, capped far above any real size."""
    size: cython.int = 1 << (data[cursor.at] >> 6) if cursor.at < cursor.end else 1
    cursor.at += size
    if cursor.at > cursor.end:
        return 0
    number: cython.longlong = data[cursor.at - size] & 0x3F
    at: cython.Py_ssize_t
    for at in range(cursor.at - size + 1, cursor.at):
        number = min(number << 8 | data[at], 1 << 30)
    return number
