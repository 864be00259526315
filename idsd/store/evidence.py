"""An incident's packets as a small pcap."""

import struct
from collections.abc import Iterable, Iterator

MAX_PCAP_BYTES = 32_768
LINKTYPE_RAW = 101
HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65_535, LINKTYPE_RAW)
RECORD = struct.Struct("<IIII")  # seconds, microseconds, bytes kept, bytes on the wire
RECORD_TIME = struct.Struct("<II")

Packet = tuple[float, int, bytes]  # time, length on the wire, bytes from the IP header on
WHY_NO_PACKETS = (
    "it came from a log, or from single messages such as lookups, pings or ARP, or the setting "
    "store.evidence was off, or newer evidence replaced them"
)


def to_pcap(packets: Iterable[Packet], earlier: bytes = b"") -> bytes:
    """Adds packets to a pcap while it has room. They come out in time order, each once."""
    records = dict.fromkeys(_records(earlier))
    room = MAX_PCAP_BYTES - max(len(earlier), len(HEADER))
    for time, length, data in packets:
        seconds, micros = divmod(round(time * 1e6), 1_000_000)
        record = RECORD.pack(seconds % 2**32, micros, len(data), max(length, len(data))) + data
        if record not in records:
            room -= len(record)
            if room < 0:
                break
            records[record] = None
    return HEADER + b"".join(sorted(records, key=RECORD_TIME.unpack_from))


def from_pcap(pcap: bytes) -> Iterator[Packet]:
    for record in _records(pcap):
        seconds, micros, _, length = RECORD.unpack_from(record)
        yield seconds + micros / 1e6, length, record[RECORD.size :]


def _records(pcap: bytes) -> Iterator[bytes]:
    at = len(HEADER)
    while at + RECORD.size <= len(pcap):
        start, at = at, at + RECORD.size + RECORD.unpack_from(pcap, at)[2]
        yield pcap[start:at]
