"""An incident's packets as a small pcap, and Wireshark's reading of it."""

import shutil
import struct
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from idsd.common.errors import IdsdError

MOST_BYTES = 32_768
LINKTYPE_RAW = 101
HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65_535, LINKTYPE_RAW)
RECORD = struct.Struct("<IIII")  # seconds, microseconds, bytes kept, bytes on the wire

Packet = tuple[float, int, bytes]  # time, length on the wire, bytes from the IP header on


def to_pcap(packets: Iterable[Packet]) -> bytes:
    """In time order, each packet once. The first ones given have first claim on the room."""
    records, room = [], MOST_BYTES - len(HEADER)
    for micros, length, data in dict.fromkeys((round(t * 1e6), n, d) for t, n, d in packets):
        room -= RECORD.size + len(data)
        if room < 0:
            break
        seconds, fraction = divmod(micros, 1_000_000)
        head = RECORD.pack(seconds % 2**32, fraction, len(data), max(length, len(data)))
        records.append((micros, head + data))
    records.sort(key=lambda record: record[0])
    return HEADER + b"".join(record for _, record in records)


def from_pcap(pcap: bytes) -> Iterator[Packet]:
    at = len(HEADER)
    while at < len(pcap):
        seconds, micros, kept, length = RECORD.unpack_from(pcap, at)
        at += RECORD.size + kept
        yield seconds + micros / 1e6, length, pcap[at - kept : at]


def dissect(pcap: bytes) -> list[str]:
    """Each packet, layer by layer. The lines may hold text from the packets."""
    try:
        import pyshark  # an extra, and slow to import
    except ImportError as error:
        raise IdsdError(
            "--packets needs pyshark and tshark: run `pip install pyshark` and "
            "`apt install tshark`, or save the packets with --pcap FILE"
        ) from error
    if not shutil.which("tshark"):
        raise IdsdError(
            "--packets needs tshark: run `apt install tshark`, or save the packets with --pcap FILE"
        )
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "evidence.pcap")
        path.write_bytes(pcap)
        try:
            with pyshark.FileCapture(str(path), keep_packets=False) as capture:
                for packet in capture:
                    lines.append(f"Packet {packet.number}, {packet.length} bytes")
                    for layer in packet.layers:
                        if layer.layer_name != "raw":
                            lines.append(f"  {layer.layer_name.upper()}")
                            fields = layer._get_all_field_lines()  # str(layer) adds colours
                            lines += [f"    {field.strip()}" for field in fields]
        except pyshark.capture.capture.TSharkCrashException as error:
            raise IdsdError("tshark failed on these packets: save them with --pcap FILE") from error
    return lines
