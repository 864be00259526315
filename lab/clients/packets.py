"""Hand-built packets, for floods and for headers that no socket would send."""

import socket
import struct
from collections.abc import Iterable, Iterator
from enum import IntFlag
from functools import cache

from lab.clients.sockets import Endpoint, family, paced
from lab.scene import Dice

MORE_FRAGMENTS = 0x2000
FRAGMENT_BYTES = 1448
LINUX_SYN_OPTIONS = bytes.fromhex("020405b4 0402 080a 00000001 00000000 01 030307")
DNS_TYPES = {"A": 1, "MX": 15, "TXT": 16, "AAAA": 28}


class Flag(IntFlag):
    FIN = 1
    SYN = 2
    RST = 4
    PSH = 8
    ACK = 16
    URG = 32


@cache
def _packed(address: str) -> bytes:
    return socket.inet_pton(family(address), address)


def checksum(data: bytes) -> bytes:
    # 65536 is 1 modulo 65535, so the remainder is the ones' complement sum of the words.
    return (0xFFFF - int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF).to_bytes(2)


def _sealed(source: str, target: str, protocol: int, segment: bytes, at: int) -> bytes:
    pseudo = _packed(source) + _packed(target) + struct.pack("!HI", protocol, len(segment))
    covered = segment if protocol == socket.IPPROTO_ICMP else pseudo + segment
    return segment[:at] + checksum(covered) + segment[at + 2 :]


def ip(source: str, target: str, protocol: int, body: bytes, ident: int = 0, at: int = 0) -> bytes:
    """`at` is the IPv4 fragment field. The kernel fills in an IPv4 header's checksum."""
    addresses = _packed(source) + _packed(target)
    if ":" in source:
        return struct.pack("!IHBB", 6 << 28, len(body), protocol, 57) + addresses + body
    header = struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(body), ident, at, 57, protocol, 0)
    return header + addresses + body


def fragment(
    source: str, target: str, protocol: int, piece: bytes, ident: int, offset: int, more: bool
) -> bytes:
    if ":" in source:
        header = struct.pack("!BxHI", protocol, offset | more, ident)
        return ip(source, target, socket.IPPROTO_FRAGMENT, header + piece)
    return ip(source, target, protocol, piece, ident, offset // 8 | MORE_FRAGMENTS * more)


def datagrams(source: str, target: str, protocol: int, body: bytes, dice: Dice) -> Iterator[bytes]:
    """One packet or, where the body does not fit, its fragments."""
    if len(body) <= FRAGMENT_BYTES:
        yield ip(source, target, protocol, body)
        return
    ident = dice.randrange(1, 65536)
    for offset in range(0, len(body), FRAGMENT_BYTES):
        end = offset + FRAGMENT_BYTES
        yield fragment(source, target, protocol, body[offset:end], ident, offset, end < len(body))


def tcp(
    source: Endpoint,
    target: Endpoint,
    flags: Flag,
    dice: Dice,
    data: bytes = b"",
    options: bytes = b"",
    window: int = 64240,
) -> bytes:
    """A whole packet, with random sequence numbers."""
    numbers = dice.getrandbits(32), dice.getrandbits(32) if flags & Flag.ACK else 0
    words = 5 + len(options) // 4
    header = struct.pack("!HHIIBBH4x", source[1], target[1], *numbers, words << 4, flags, window)
    segment = _sealed(source[0], target[0], socket.IPPROTO_TCP, header + options + data, 16)
    return ip(source[0], target[0], socket.IPPROTO_TCP, segment)


def udp(source: Endpoint, target: Endpoint, data: bytes, dice: Dice) -> Iterator[bytes]:
    segment = struct.pack("!HHH2x", source[1], target[1], 8 + len(data)) + data
    segment = _sealed(source[0], target[0], socket.IPPROTO_UDP, segment, 6)
    return datagrams(source[0], target[0], socket.IPPROTO_UDP, segment, dice)


def echo(
    source: str, target: str, ident: int, number: int, data: bytes, dice: Dice, reply: bool = False
) -> Iterator[bytes]:
    protocol, types = (socket.IPPROTO_ICMPV6, (128, 129)) if ":" in source else (1, (8, 0))
    message = struct.pack("!B3xHH", types[reply], ident, number % 65536) + data
    return datagrams(source, target, protocol, _sealed(source, target, protocol, message, 2), dice)


def expired(router: str, sender: str, packet: bytes) -> bytes:
    return _error(router, sender, (3, 0) if ":" in router else (11, 0), packet)


def unreachable(host: str, sender: str, packet: bytes) -> bytes:
    """Says that the port is closed."""
    return _error(host, sender, (1, 4) if ":" in host else (3, 3), packet)


def _error(source: str, target: str, type_and_code: tuple[int, int], packet: bytes) -> bytes:
    protocol = socket.IPPROTO_ICMPV6 if ":" in source else socket.IPPROTO_ICMP
    message = struct.pack("!BB6x", *type_and_code) + packet[:128]
    return ip(source, target, protocol, _sealed(source, target, protocol, message, 2))


def dns_query(dice: Dice, name: str, kind: str = "A") -> bytes:
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    header = struct.pack("!HHH6x", dice.getrandbits(16), 0x0100, 1)
    return header + labels + struct.pack("!xHH", DNS_TYPES[kind], 1)


def send(packets: Iterable[bytes], rate: float, dice: Dice | None = None) -> None:
    """Sends by the host's routes, so a packet for an address outside the lab is an error."""
    with (
        socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW) as raw4,
        socket.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_RAW) as raw6,
    ):
        for packet in paced(packets, rate, dice):
            raw, target = (raw4, packet[16:20]) if packet[0] >> 4 == 4 else (raw6, packet[24:40])
            raw.sendto(packet, (socket.inet_ntop(raw.family, target), 0))
