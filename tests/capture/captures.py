"""Capture files and Zeek logs, built field by field so that a test can get any field wrong."""

import json
import struct

import numpy as np

from idsd.capture.files import FileSource
from idsd.common.errors import IdsdError

START = 1_700_000_000


def pcap(frames, order="<", magic=0xA1B2C3D4, link_type=1, extra=b""):
    """Frame n is stamped n seconds and 250,000 ticks after START."""
    parts = [struct.pack(order + "IHHiIII", magic, 2, 4, 0, 0, 65535, link_type)]
    for n, frame in enumerate(frames):
        parts += [struct.pack(order + "4I", START + n, 250_000, len(frame), len(frame)), extra]
        parts.append(frame)
    return b"".join(parts)


def padded(data):
    return data + bytes(-len(data) % 4)


def block(kind, body, order="<"):
    size = struct.pack(order + "I", len(padded(body)) + 12)
    return struct.pack(order + "I", kind) + size + padded(body) + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link_type=1, order="<", snap_length=0, resolution=None, offset=None):
    body = struct.pack(order + "HHIHH", link_type, 0, snap_length, 2, 5) + padded(b"eth10")
    if resolution is not None:
        body += struct.pack(order + "HHB3x", 9, 1, resolution)
    if offset is not None:
        body += struct.pack(order + "HHq", 14, 8, offset)
    return block(1, body, order)


def packet(frame, ticks=START * 10**6, position=0, order="<"):
    fields = (position, *divmod(ticks, 2**32), len(frame), len(frame))
    return block(6, struct.pack(order + "5I", *fields) + frame, order)


def pcapng(frames):
    return section() + interface() + b"".join(map(packet, frames))


ROW = {
    **{"ts": 1700000000.5, "uid": "C1", "id.orig_h": "192.0.2.1", "id.orig_p": 40000},
    **{"id.resp_h": "192.0.2.2", "id.resp_p": 2222, "proto": "tcp", "service": "ssh"},
    **{"duration": 1.25, "orig_bytes": 100, "resp_bytes": 200, "conn_state": "SF"},
    **{"history": "ShADadFf", "orig_pkts": 5, "resp_pkts": 4, "tunnel_parents": "-"},
}


QUERY = {
    **{key: value for key, value in ROW.items() if key == "ts" or key.startswith("id.")},
    **{"id.resp_p": 53, "proto": "udp", "query": "www.example.org", "qtype": 1, "rcode": 0},
    "answers": "192.0.2.7",
}


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def timed_pcap(frames):
    """From (seconds after START, frame)."""
    return pcap([]) + b"".join(
        struct.pack("<4I", *divmod(round((START + time) * 1e6), 10**6), len(data), len(data)) + data
        for time, data in frames
    )


def tsv(rows, path="conn"):
    lines = ["#separator \\x09", "#unset_field\t-", f"#path\t{path}"]
    lines.append("\t".join(["#fields", *rows[0]]))
    lines += ["\t".join(map(str, row.values())) for row in rows]
    return "\n".join([*lines, "#close\t2023-11-14-23-00-00", ""]).encode()


def frames_in(blocks):
    """Each frame as (bytes, time, link type)."""
    return [
        (bytes(block.data[offset : offset + captured]), time, link_type)
        for block in blocks
        for time, offset, captured, _, link_type, _ in block.frames.tolist()
    ]


class Reader:
    """Saves contents as the files input0, input1, ... and reads them."""

    def __init__(self, folder):
        self.folder = folder

    def save(self, *contents):
        paths = [self.folder / f"input{n}" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return [str(path) for path in paths]

    def frames(self, *contents):
        return frames_in(list(FileSource(self.save(*contents))))

    def rows(self, *contents):
        return np.concatenate([block.rows for block in FileSource(self.save(*contents))])

    def attempt(self, *contents):
        """The blocks that came, and the error that ended them, if any."""
        blocks = []
        try:
            for block in FileSource(self.save(*contents)):
                blocks.append(block)
        except IdsdError as error:
            assert str(error).isprintable()
            return blocks, error
        return blocks, None
