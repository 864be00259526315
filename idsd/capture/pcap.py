"""Readers of pcap and pcapng. The compiled loops take the packets; all else is handled here."""

import struct
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import FRAME, FrameBlock, LinkType
from idsd.capture.framing import (
    INTERFACE,
    MAX_BLOCK_BYTES,
    MAX_FRAME_BYTES,
    frame_pcap,
    frame_pcapng,
)
from idsd.capture.stream import CutOffError, Stream, UnusableError

FRAMES_PER_BLOCK = 16384
MAX_INTERFACES = 65536  # in one pcapng section

# The first four bytes -> byte order, ticks per second, and the size of a record's header.
PCAP_MAGICS = {
    struct.pack(order + "I", magic): (order, ticks_per_second, header_bytes)
    for order in "<>"
    for magic, ticks_per_second, header_bytes in (
        (0xA1B2C3D4, 10**6, 16),
        (0xA1B23C4D, 10**9, 16),
        (0xA1B2CD34, 10**6, 24),  # Kuznetsov's patched tcpdump
    )
}
PCAPNG_MAGIC = b"\n\r\r\n"
BYTE_ORDERS = {struct.pack(order + "I", 0x1A2B3C4D): order for order in "<>"}
INTERFACE_BLOCK = 1
END_OF_OPTIONS, TIME_RESOLUTION, TIME_OFFSET = 0, 9, 14

KNOWN_LINK_TYPES = frozenset(LinkType)
OLD_RAW_LINK_TYPES = (12, 14)  # what Linux and OpenBSD wrote before raw IP had one number


def is_pcap(head: bytes) -> bool:
    return head[:4] in PCAP_MAGICS


def is_pcapng(head: bytes) -> bool:
    return head[:4] == PCAPNG_MAGIC


def read_pcap(stream: Stream) -> Iterator[FrameBlock]:
    """Checks the file's header at once, and reads the rest as the result is iterated."""
    header = stream.need(24)
    order, ticks_per_second, header_bytes = PCAP_MAGICS[bytes(header[:4])]
    link_type = _link_type(struct.unpack_from(order + "I", header, 20)[0])
    if link_type not in KNOWN_LINK_TYPES:
        raise UnusableError(_unknown_link_types([link_type]), stream.name)
    stream.consume(len(header))

    def blocks() -> Iterator[FrameBlock]:
        frames = np.empty(FRAMES_PER_BLOCK, FRAME)
        while stream.has(1):
            (captured,) = struct.unpack_from(order + "I", stream.need(header_bytes), 8)
            _need_within_limit(stream, header_bytes, captured, MAX_FRAME_BYTES)
            count, used = frame_pcap(
                stream.pending, frames, order == ">", header_bytes, ticks_per_second, link_type
            )
            if not used:
                raise _damaged(stream, "a record consists of zeros")
            yield _take(stream, used, frames[:count])

    return blocks()


def read_pcapng(stream: Stream) -> Iterator[FrameBlock]:
    frames = np.empty(FRAMES_PER_BLOCK, FRAME)
    interfaces = np.empty(MAX_INTERFACES, INTERFACE)
    declared = 0
    order = "<"
    link_types: set[int] = set()  # of the frames, until a known one is among them
    while stream.has(1):
        head = stream.need(12)
        if new_section := head[:4] == PCAPNG_MAGIC:
            if not (order := BYTE_ORDERS.get(bytes(head[8:]), "")):
                raise _damaged(stream, "a section has no byte-order mark")
            declared = 0
        kind, size = struct.unpack_from(order + "II", head)
        block = _need_within_limit(stream, 0, size, MAX_BLOCK_BYTES)
        if size < 12 or block[4:8] != block[-4:]:
            raise _damaged(stream, "a block's two lengths differ")

        if new_section:
            stream.consume(size)
        elif kind == INTERFACE_BLOCK:
            if declared == MAX_INTERFACES:
                raise _damaged(stream, f"a section has more than {MAX_INTERFACES:,} interfaces")
            try:
                interfaces[declared] = _interface(block[8:-4], order)
            except (struct.error, OverflowError):
                raise _damaged(stream, "an interface's description is malformed") from None
            declared += 1
            stream.consume(size)
        else:
            count, used = frame_pcapng(stream.pending, frames, order == ">", interfaces[:declared])
            if not used:
                raise _damaged(stream, "a packet overruns its block or has no interface")
            if link_types.isdisjoint(KNOWN_LINK_TYPES):
                link_types.update(frames["link_type"][:count].tolist())
            taken = _take(stream, used, frames[:count])
            if count:
                yield taken

    if link_types and link_types.isdisjoint(KNOWN_LINK_TYPES):
        raise CutOffError(f"{stream.name} {_unknown_link_types(link_types)}")


def _interface(body: memoryview, order: str) -> tuple[int, int, int, int]:
    """An INTERFACE row from the body of an interface description block."""
    link_type, snap_length = struct.unpack_from(order + "H2xI", body)
    ticks_per_second, offset_seconds = 10**6, 0
    options = body[8:]
    while options:
        code, size = struct.unpack_from(order + "HH", options)
        value, options = options[4 : 4 + size], options[4 + size + -size % 4 :]
        if code == END_OF_OPTIONS:
            break
        if code == TIME_RESOLUTION and size == 1:
            binary, exponent = divmod(struct.unpack("B", value)[0], 128)
            ticks_per_second = (2 if binary else 10) ** exponent
        elif code == TIME_OFFSET and size == 8:
            (offset_seconds,) = struct.unpack(order + "q", value)
    return ticks_per_second, offset_seconds, snap_length, _link_type(link_type)


def _link_type(field: int) -> int:
    number = field & 0xFFFF  # pcap's upper bits say whether frames end in a checksum
    return LinkType.RAW if number in OLD_RAW_LINK_TYPES else number


def _take(stream: Stream, used: int, frames: NDArray[np.void]) -> FrameBlock:
    # NumPy copies bytes many times as fast as it copies records.
    block = FrameBlock(stream.pending[:used], frames.view(np.uint8).copy().view(FRAME))
    stream.consume(used)
    return block


def _need_within_limit(stream: Stream, header_bytes: int, size: int, limit: int) -> memoryview:
    if size > limit:
        raise _damaged(stream, f"a record claims {size:,} bytes, and the limit is {limit:,}")
    return stream.need(header_bytes + size)


def _damaged(stream: Stream, why: str) -> CutOffError:
    return stream.fault(f"is damaged at byte {stream.position:,}: {why}")


def _unknown_link_types(link_types: Iterable[int]) -> str:
    return (
        f"has link type {', '.join(map(str, sorted(link_types)))}, which idsd cannot"
        " decode; capture as Ethernet, Linux cooked, raw IP, loopback, NFLOG or 802.11"
    )
