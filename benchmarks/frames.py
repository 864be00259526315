"""Turns a table of packets into pcap records with valid checksums, a million a second."""

import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from benchmarks.conversations import SYN, TCP, UDP

PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
PACKETS_PER_CHUNK = 20_000
# Neither address is an interface's, so that no kernel answers a replayed frame.
ETHERNET = bytes.fromhex("020000000001 020000000002")
# A host's IPv6 address is one of these and its IPv4 address.
HOME_PREFIX, OUTSIDE_PREFIX = (0xFD00, 0, 0, 0, 0, 0), (0x2001, 0xDB8, 0, 0, 0, 0)
# As Linux sends them: segment size, SACK, timestamps and window scale, and later only timestamps.
SYN_OPTIONS = 0x0204, 1460, 0x0402, 0x080A, 0, 0, 0, 0, 0x0103, 0x0307
LATER_OPTIONS = 0x0101, 0x080A, 0, 0, 0, 0, 0, 0, 0, 0

PACKET = np.dtype(
    [
        ("time", "f8"),
        *((name, "u4") for name in ("src", "dst", "sequence", "acknowledged", "payload")),
        *((name, "u2") for name in ("src_port", "dst_port", "protocol", "flags")),
        *((name, "?") for name in ("is_ipv6", "has_options")),
    ]
)
IPV4_BYTES, IPV6_BYTES, TCP_BYTES, UDP_BYTES = 20, 40, 20, 8


class Payloads:
    """A packet's `payload` is a position in this list."""

    def __init__(self, payloads: Sequence[bytes]) -> None:
        self.data = payloads
        self.sizes = np.array([len(payload) for payload in payloads])
        self.sums = np.array(
            [np.frombuffer(data + bytes(len(data) % 2), ">u2").sum() for data in payloads], np.int64
        )


def records(packets: np.ndarray, payloads: Payloads) -> Iterator[bytes]:
    for at in range(0, len(packets), PACKETS_PER_CHUNK):
        chunk = packets[at : at + PACKETS_PER_CHUNK]
        headers, sizes = _headers(chunk, payloads)
        parts = [b""] * (2 * len(chunk))
        spans = pairwise([0, *sizes.cumsum().tolist()])
        parts[0::2] = [headers[start:end] for start, end in spans]
        parts[1::2] = [payloads.data[position] for position in chunk["payload"].tolist()]
        yield b"".join(parts)


def _headers(packets: np.ndarray, payloads: Payloads) -> tuple[bytes, np.ndarray]:
    """Of all the packets, from the record's header to TCP's options, and the size of each one's."""
    is_tcp, is_ipv6 = packets["protocol"] == TCP, packets["is_ipv6"]
    protocol, microseconds = packets["protocol"], (packets["time"] * 1e6).astype(np.int64)
    options, option_bytes = _options(packets, microseconds // 1000)
    transport_bytes = np.where(is_tcp, TCP_BYTES + option_bytes, UDP_BYTES)
    segment_bytes = transport_bytes + payloads.sizes[packets["payload"]]

    ends = (*divmod(packets["src"], 65536), *divmod(packets["dst"], 65536))
    size, identification = IPV4_BYTES + segment_bytes, microseconds % 65536
    ipv4 = _words(0x4500, size, identification, 0x4000, 64 << 8 | protocol, 0, *ends)
    ipv4[:, 5] = _checksum(ipv4.sum(axis=1))
    ipv6 = _words(0x6000, 0, segment_bytes, protocol << 8 | 64)
    ipv6 = np.hstack([ipv6, ipv6_words(packets["src"]), ipv6_words(packets["dst"])])

    ports = (packets["src_port"], packets["dst_port"])
    numbers = (*divmod(packets["sequence"], 65536), *divmod(packets["acknowledged"], 65536))
    tcp = _words(*ports, *numbers, transport_bytes // 4 << 12 | packets["flags"], 64240, 0, 0)
    tcp, udp = np.hstack([tcp, options]), _words(*ports, segment_bytes, 0)
    rest = np.where(is_ipv6, ipv6[:, 4:].sum(axis=1), ipv4[:, 6:].sum(axis=1))
    rest += segment_bytes + payloads.sums[packets["payload"]]
    tcp[:, 8] = _checksum(tcp.sum(axis=1) + rest + TCP)
    udp[:, 3] = _checksum(udp.sum(axis=1) + rest + UDP + 1) + 1  # never 0, which means none

    frame_bytes = len(ETHERNET) + 2 + np.where(is_ipv6, IPV6_BYTES, IPV4_BYTES) + segment_bytes
    record = _words(*divmod(microseconds, 10**6), frame_bytes, frame_bytes)
    ethernet = _words(*np.frombuffer(ETHERNET, ">u2"), np.where(is_ipv6, 0x86DD, 0x0800))
    layers = (  # each with the bytes of it that a packet has
        (record.astype("<u4"), np.full(len(packets), 16)),
        (ethernet.astype(">u2"), np.full(len(packets), 14)),
        (ipv4.astype(">u2"), ~is_ipv6 * IPV4_BYTES),
        (ipv6.astype(">u2"), is_ipv6 * IPV6_BYTES),
        (tcp.astype(">u2"), is_tcp * transport_bytes),
        (udp.astype(">u2"), ~is_tcp * UDP_BYTES),
    )
    used = np.hstack([np.arange(layer[0].nbytes) < count[:, None] for layer, count in layers])
    headers = np.hstack([layer.view(np.uint8) for layer, _ in layers])
    return headers[used].tobytes(), used.sum(axis=1)


def ipv6_words(hosts: np.ndarray) -> np.ndarray:
    prefixes = np.where((hosts >> 24 == 10)[:, None], HOME_PREFIX, OUTSIDE_PREFIX)
    return np.hstack([prefixes, _words(*divmod(hosts, 65536))])


def _options(packets: np.ndarray, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_syn = packets["flags"] & SYN > 0
    options = np.where(is_syn[:, None], SYN_OPTIONS, LATER_OPTIONS)
    stamp = _words(*divmod(clock % 2**32, 65536))
    options[is_syn, 4:6], options[~is_syn, 2:6] = stamp[is_syn], np.tile(stamp[~is_syn], 2)
    present = packets["has_options"]
    return options * present[:, None], np.where(is_syn, 20, 12) * present


def _words(*columns: np.ndarray | int) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*columns)).astype(np.int64)


def _checksum(total: np.ndarray) -> np.ndarray:
    return -total % 65535
