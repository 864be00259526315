"""Turns a table of packets into pcap records with valid checksums, a million a second."""

import struct
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.conversations import TCP, UDP

PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
PACKETS_PER_CHUNK = 20_000
# Neither address is an interface's, so that no kernel answers a replayed frame.
ETHERNET = bytes.fromhex("020000000001 020000000002 0800")

PACKET = np.dtype(
    [
        ("time", "f8"),
        *((name, "u4") for name in ("src", "dst", "sequence", "acknowledged", "payload")),
        *((name, "u2") for name in ("src_port", "dst_port", "protocol", "flags")),
    ]
)
RECORD_BYTES, IP_BYTES, TCP_BYTES, UDP_BYTES = 16, 20, 20, 8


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
        flat, starts = headers.tobytes(), np.arange(len(chunk)) * headers.shape[1]
        parts = [b""] * (2 * len(chunk))
        spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
        parts[0::2] = [flat[start:end] for start, end in spans]
        parts[1::2] = [payloads.data[position] for position in chunk["payload"].tolist()]
        yield b"".join(parts)


def _headers(packets: np.ndarray, payloads: Payloads) -> tuple[np.ndarray, np.ndarray]:
    """A row of bytes for each packet, from its record header to TCP's, and how many are used."""
    is_tcp = packets["protocol"] == TCP
    transport_bytes = np.where(is_tcp, TCP_BYTES, UDP_BYTES)
    segment_bytes = transport_bytes + payloads.sizes[packets["payload"]]
    ends = (*divmod(packets["src"], 65536), *divmod(packets["dst"], 65536))
    ports = (packets["src_port"], packets["dst_port"])

    identification = packets["time"] * 1e6 % 65536
    ttl_and_protocol = 64 << 8 | packets["protocol"]
    ip = _words(
        0x4500, IP_BYTES + segment_bytes, identification, 0x4000, ttl_and_protocol, 0, *ends
    )
    ip[:, 5] = _checksum(ip.sum(axis=1))

    numbers = (*divmod(packets["sequence"], 65536), *divmod(packets["acknowledged"], 65536))
    tcp = _words(*ports, *numbers, 0x5000 | packets["flags"], 64240, 0, 0)
    udp = _words(*ports, segment_bytes, *[0] * 7)
    rest = ip[:, 6:].sum(axis=1) + segment_bytes + payloads.sums[packets["payload"]]
    tcp[:, 8] = _checksum(tcp.sum(axis=1) + rest + TCP)
    udp[:, 3] = _checksum(udp.sum(axis=1) + rest + UDP)

    frame_bytes = len(ETHERNET) + IP_BYTES + segment_bytes
    stamp = divmod((packets["time"] * 1e6).astype(np.int64), 10**6)
    layers = (
        _words(*stamp, frame_bytes, frame_bytes).astype("<u4"),
        np.tile(np.frombuffer(ETHERNET, np.uint8), (len(packets), 1)),
        ip.astype(">u2"),
        np.where(is_tcp[:, None], tcp, udp).astype(">u2"),
    )
    used = RECORD_BYTES + len(ETHERNET) + IP_BYTES + transport_bytes
    return np.hstack([layer.view(np.uint8) for layer in layers]), used


def _words(*columns: np.ndarray | int) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*columns)).astype(np.int64)


def _checksum(total: np.ndarray) -> np.ndarray:
    return -total % 65535
