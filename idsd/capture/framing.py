"""The compiled loops that find the frames in a stretch of pcap, pcapng or kernel ring.

Each loop takes the records that are whole and valid, and stops at the first that is not.
Working out why it stopped is rare, and left to the caller.
"""

import sys

import cython
import numpy as np
from cython.cimports.idsd.capture.framing import (
    Frame,
    Frames,
    Interface,
    Interfaces,
    prefetch_from,
    u16,
    u32,
)
from cython.cimports.idsd.common.views import Buffer, Bytes
from cython.cimports.libc.math import NAN

from idsd.capture.blocks import LinkType

MAX_FRAME_BYTES = 1 << 20  # four times tcpdump's largest snap length
MAX_BLOCK_BYTES = 16 << 20  # any pcapng block; libpcap's limit too

INTERFACE = np.dtype(
    [
        ("ticks_per_second", "u8"),
        ("offset_seconds", "i8"),
        ("snap_length", "u4"),
        ("link_type", "u4"),
    ],
    align=True,
)

_MAX_FRAME = cython.declare(cython.longlong, MAX_FRAME_BYTES)
_MAX_BLOCK = cython.declare(cython.longlong, MAX_BLOCK_BYTES)
_LATEST_TIME = cython.declare(cython.double, 2.0**32)  # the year 2106, where pcap's clock ends

_SECTION_BLOCK = cython.declare(cython.longlong, 0x0A0D0D0A)
_INTERFACE_BLOCK = cython.declare(cython.longlong, 1)
_OBSOLETE_PACKET_BLOCK = cython.declare(cython.longlong, 2)
_SIMPLE_PACKET_BLOCK = cython.declare(cython.longlong, 3)
_ENHANCED_PACKET_BLOCK = cython.declare(cython.longlong, 6)

_HOST_IS_BIG_ENDIAN = cython.declare(cython.bint, sys.byteorder == "big")
_ARPHRD_ETHER = cython.declare(cython.int, 1)
_ARPHRD_LOOPBACK = cython.declare(cython.int, 772)
_PACKET_OUTGOING = cython.declare(cython.int, 4)
_COOKED_HEADER_BYTES = cython.declare(cython.int, 16)


def seconds(ticks: cython.ulonglong, interface: Interface) -> cython.double:
    whole: cython.double = ticks // interface.ticks_per_second
    part: cython.double = ticks % interface.ticks_per_second
    time: cython.double = whole + interface.offset_seconds + part / interface.ticks_per_second
    if not 0 <= time <= _LATEST_TIME:
        time = NAN
    return time


def frame_pcap(
    data: Bytes,
    frames: Frames,
    big_endian: cython.bint,
    header_bytes: cython.int,
    ticks_per_second: cython.double,
    link_type: cython.ushort,
) -> tuple[int, int]:
    """Fills `frames` from pcap records. Returns how many, and the bytes that they took."""
    count: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    fetched: cython.Py_ssize_t = 0
    frame = cython.declare(Frame)
    frame.link_type = link_type
    frame.interface = 0
    with cython.nogil:
        while count < len(frames) and at + header_bytes <= len(data):
            fetched = prefetch_from(data, at, fetched)
            captured = u32(data, at + 8, big_endian)
            length = max(captured, u32(data, at + 12, big_endian))
            if captured > _MAX_FRAME or at + header_bytes + captured > len(data):
                break
            whole = u32(data, at, big_endian)
            if length == 0 and whole == 0:
                break  # the zeros that a crash leaves at the end of a file
            frame.time = whole + u32(data, at + 4, big_endian) / ticks_per_second
            frame.offset = at + header_bytes
            frame.captured = captured
            frame.length = length
            frames[count] = frame
            count += 1
            at += header_bytes + captured
    return count, at


def frame_pcapng(
    data: Bytes, frames: Frames, big_endian: cython.bint, interfaces: Interfaces
) -> tuple[int, int]:
    """Like `frame_pcap`. Also stops at a section or interface block, and passes over the rest."""
    count: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    fetched: cython.Py_ssize_t = 0
    ticks: cython.ulonglong
    position: cython.longlong
    frame = cython.declare(Frame)
    frame.interface = 0
    with cython.nogil:
        while count < len(frames) and at + 12 <= len(data):
            fetched = prefetch_from(data, at, fetched)
            kind = u32(data, at, big_endian)
            size = u32(data, at + 4, big_endian)
            if kind in (_SECTION_BLOCK, _INTERFACE_BLOCK):
                break
            if size < 12 or size > _MAX_BLOCK or at + size > len(data):
                break
            if u32(data, at + size - 4, big_endian) != size:
                break

            if kind in (_ENHANCED_PACKET_BLOCK, _OBSOLETE_PACKET_BLOCK):
                if size < 32:
                    break
                position = u32(data, at + 8, big_endian)
                if kind == _OBSOLETE_PACKET_BLOCK:
                    position = u16(data, at + 8, big_endian)
                captured = u32(data, at + 20, big_endian)
                if position >= len(interfaces) or captured > size - 32:
                    break
                ticks = u32(data, at + 12, big_endian)
                ticks = ticks << 32 | u32(data, at + 16, big_endian)
                frame.time = seconds(ticks, interfaces[position])
                frame.offset = at + 28
                frame.length = max(captured, u32(data, at + 24, big_endian))
            elif kind == _SIMPLE_PACKET_BLOCK:
                position = 0
                if size < 16 or len(interfaces) == 0:
                    break
                frame.time = NAN
                frame.offset = at + 12
                frame.length = u32(data, at + 8, big_endian)
                captured = min(frame.length, size - 16)
                if 0 < interfaces[0].snap_length < captured:
                    captured = interfaces[0].snap_length
            else:
                at += size
                continue

            frame.captured = captured
            frame.link_type = interfaces[position].link_type
            frames[count] = frame
            count += 1
            at += size
    return count, at


def cook(data: Buffer, address: cython.Py_ssize_t, header: cython.Py_ssize_t) -> cython.int:
    """Writes a Linux cooked header at `header`, from the sockaddr_ll at `address`."""
    byte: cython.int
    hardware = u16(data, address + 8, _HOST_IS_BIG_ENDIAN)
    data[header] = 0
    data[header + 1] = data[address + 10]  # to us, outgoing, ...
    data[header + 2] = hardware >> 8
    data[header + 3] = hardware & 0xFF
    data[header + 4] = 0
    for byte in range(9):  # the sender's address, after its length
        data[header + 5 + byte] = data[address + 11 + byte]
    data[header + 14] = data[address + 2]  # the EtherType
    data[header + 15] = data[address + 3]
    return 0


def frame_ring(
    data: Buffer, at: cython.Py_ssize_t, frames: Frames, interface: cython.ushort
) -> int:
    """Fills `frames` from as many tpacket3_hdr records, chained from `at`. Returns the count.

    Any link header but Ethernet's is replaced by a cooked one, for which the kernel leaves room.
    A SOCK_DGRAM socket would do that too, but it mislabels frames with two VLAN tags.
    """
    count: cython.Py_ssize_t = 0
    _record: cython.Py_ssize_t
    order: cython.bint = _HOST_IS_BIG_ENDIAN
    ethernet: cython.ushort = LinkType.ETHERNET
    cooked: cython.ushort = LinkType.LINUX_SLL
    frame = cython.declare(Frame)
    frame.interface = interface
    with cython.nogil:
        for _record in range(len(frames)):
            address = at + 48
            hardware = u16(data, address + 8, order)
            # Loopback shows each frame as it leaves, and again as it arrives.
            if hardware != _ARPHRD_LOOPBACK or data[address + 10] != _PACKET_OUTGOING:
                link_start = start = at + u16(data, at + 24, order)
                frame.link_type = ethernet
                if hardware not in (_ARPHRD_ETHER, _ARPHRD_LOOPBACK):
                    start = at + u16(data, at + 26, order) - _COOKED_HEADER_BYTES
                    frame.link_type = cooked
                    cook(data, address, start)
                frame.time = u32(data, at + 4, order) + u32(data, at + 8, order) / 1e9
                frame.offset = start
                frame.captured = max(0, link_start - start + u32(data, at + 12, order))
                frame.length = max(0, link_start - start + u32(data, at + 16, order))
                frames[count] = frame
                count += 1
            at += u32(data, at, order)
    return count
