"""Builders of frames and captures. A packet here is `(time, ethernet frame)`.

They use struct, not scapy, so that a test can afford a hundred thousand packets.
"""

import itertools
import struct
from ipaddress import ip_address

import numpy as np

from idsd.capture.blocks import FRAME, FrameBlock

START = 1_700_000_000.0
CLIENT, SERVER = "10.0.0.5", "10.0.0.9"
TCP_FLAGS = {"F": 1, "S": 2, "R": 4, "P": 8, "A": 16, "U": 32}
_ip_ids = itertools.count(1)


def mac(address):
    return b"\x02\x00" + ip_address(address).packed[-4:]


def ip(src, dst, protocol, payload, *, ip_id=None, offset=0, more=False):
    """An Ethernet frame. `offset` and `more` make it a fragment."""
    source, target = ip_address(src).packed, ip_address(dst).packed
    ip_id = next(_ip_ids) & 0xFFFF if ip_id is None else ip_id
    if len(source) == 4:
        fragment = offset // 8 | more << 13
        fields = (0x45, 0, 20 + len(payload), ip_id, fragment, 64, protocol, 0)
        header = b"\x08\x00" + struct.pack("!BBHHHBBH", *fields)
    else:
        if offset or more:
            payload = struct.pack("!BxHI", protocol, offset | more, ip_id) + payload
            protocol = 44
        header = b"\x86\xdd" + struct.pack("!IHBB", 6 << 28, len(payload), protocol, 64)
    return mac(dst) + mac(src) + header + source + target + payload


def tcp(src, sport, dst, dport, flags, seq=0, ack=0, payload=b"", window=64240):
    bits = sum(TCP_FLAGS[flag] for flag in flags)
    numbers = (seq & 0xFFFFFFFF, ack & 0xFFFFFFFF)
    header = struct.pack("!HHIIBBHHH", sport, dport, *numbers, 0x50, bits, window, 0, 0)
    return ip(src, dst, 6, header + payload)


def udp_datagram(sport, dport, payload=b""):
    return struct.pack("!HHHH", sport, dport, 8 + len(payload), 0) + payload


def udp(src, sport, dst, dport, payload=b""):
    return ip(src, dst, 17, udp_datagram(sport, dport, payload))


def icmp(src, dst, kind=8, code=0, payload=b"", seq=0):
    protocol = 58 if ":" in src else 1
    return ip(src, dst, protocol, struct.pack("!BBHHH", kind, code, 0, 1, seq) + payload)


class Conversation:
    """A TCP connection as a script: `Conversation().open().send(b"hi").reply(b"ho").close()`."""

    def __init__(
        self, client=CLIENT, server=SERVER, port=80, sport=40000, time=START, gap=0.001, seq=1000
    ):
        self.ends = [(client, sport), (server, port)]
        self.seqs = [seq, seq + 500_000]
        self.time, self.gap, self.packets = time, gap, []

    def segment(self, side, flags, payload=b"", **options):
        ack = self.seqs[1 - side] if "A" in flags else 0
        ends = (*self.ends[side], *self.ends[1 - side])
        self.packets.append(
            (self.time, tcp(*ends, flags, self.seqs[side], ack, payload, **options))
        )
        self.seqs[side] += len(payload) + ("S" in flags) + ("F" in flags)
        return self.wait(self.gap)

    def wait(self, seconds):
        self.time += seconds
        return self

    def syn(self):
        return self.segment(0, "S")

    def refuse(self):
        self.seqs[1] = 0
        return self.syn().segment(1, "RA")

    def open(self):
        return self.syn().segment(1, "SA").segment(0, "A")

    def data(self, side, payload, size):
        for at in range(0, len(payload), size):
            self.segment(side, "PA", payload[at : at + size])
        return self.segment(1 - side, "A")

    def send(self, payload, size=1460):
        return self.data(0, payload, size)

    def reply(self, payload, size=1460):
        return self.data(1, payload, size)

    def close(self):
        return self.segment(0, "FA").segment(1, "FA").segment(0, "A")


def merged(*streams):
    return sorted(itertools.chain(*streams), key=lambda packet: packet[0])


def web_visit(client=CLIENT, server=SERVER, sport=40000, time=START, size=5000, port=80):
    request = b"GET /%s HTTP/1.1\r\nHost: example.org\r\n\r\n" % (b"a" * (sport % 97))
    response = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size + bytes(size)
    talk = Conversation(client, server, port, sport, time)
    return talk.open().send(request).reply(response).close().packets


def port_scan(attacker=CLIENT, target=SERVER, ports=range(1, 1001), time=START, gap=0.002):
    """A SYN scan of closed ports."""
    probes = (
        Conversation(attacker, target, port, 51234, time + turn * gap, gap=0.0002).refuse().packets
        for turn, port in enumerate(ports)
    )
    return merged(*probes)


def sweep(attacker=CLIENT, network="10.0.1", hosts=range(1, 251), port=445, time=START, gap=0.01):
    """A SYN to each of many silent hosts."""
    return [
        (time + turn * gap, tcp(attacker, 50000 + turn, f"{network}.{host}", port, "S", turn))
        for turn, host in enumerate(hosts)
    ]


def syn_flood(target=SERVER, port=80, count=5000, time=START, rate=2000):
    """Unanswered SYNs, each from another address of the benchmarking range."""
    first = ip_address("198.18.0.0")
    return [
        (
            time + n / rate,
            tcp(str(first + n * 7919 % 131071), 1024 + n % 60000, target, port, "S", n),
        )
        for n in range(count)
    ]


def ftp_login(client=CLIENT, server=SERVER, sport=40000, time=START, accepted=False):
    talk = Conversation(client, server, 21, sport, time).open().reply(b"220 ready\r\n")
    talk.send(b"USER backup\r\n").reply(b"331 Password, please\r\n")
    talk.send(b"PASS secret%d\r\n" % sport)
    talk.reply(b"230 Logged in\r\n" if accepted else b"530 Login incorrect\r\n")
    return talk.close().packets


def ftp_guessing(attacker=CLIENT, target=SERVER, tries=30, time=START, gap=1.0):
    return merged(*(ftp_login(attacker, target, 41000 + n, time + n * gap) for n in range(tries)))


def block(packets, link_type=1, snap=1 << 20):
    frames, offset = np.zeros(len(packets), FRAME), 0
    for row, (time, frame) in enumerate(packets):
        frames[row] = (time, offset, min(len(frame), snap), len(frame), link_type, 0)
        offset += min(len(frame), snap)
    return FrameBlock(b"".join(frame[:snap] for _, frame in packets), frames)


def write_pcap(path, packets, link_type=1, snap=262144):
    with path.open("wb") as out:
        out.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, link_type))
        for time, frame in packets:
            seconds, micros = divmod(round(time * 1e6), 1_000_000)
            out.write(struct.pack("<IIII", seconds, micros, min(len(frame), snap), len(frame)))
            out.write(frame[:snap])
    return path
