"""Addresses as records hold them, 16 bytes with IPv4 mapped, and networks that match arrays."""

import socket
import struct
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_network
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]
MAPPED_PREFIX = bytes(10) + b"\xff\xff"


def pack_address(address: str) -> bytes:
    try:
        if ":" in address:
            return socket.inet_pton(socket.AF_INET6, address.partition("%")[0])
        return MAPPED_PREFIX + socket.inet_pton(socket.AF_INET, address)
    except OSError:
        raise ValueError(f"{address!r} is not an IP address") from None


def to_address(packed: bytes | NDArray[np.uint8]) -> IPv4Address | IPv6Address:
    address = IPv6Address(bytes(packed))
    return address.ipv4_mapped or address


def address_text(packed: bytes) -> str:
    """As `to_address` prints it, in a tenth of the time."""
    if packed.startswith(MAPPED_PREFIX):
        return socket.inet_ntoa(packed[len(MAPPED_PREFIX) :])
    text = socket.inet_ntop(socket.AF_INET6, packed)
    return str(to_address(packed)) if "." in text else text  # C writes ::102:304 as ::1.2.3.4


def host_and_port(text: str, usual_port: int | None) -> tuple[str, int] | None:
    """Splits HOST:PORT or [HOST]:PORT. None if the text is neither."""
    try:
        parts = urlsplit(f"//{text}")
        port = usual_port if parts.port is None else parts.port
        # The resolver would refuse a malformed name later, and not with an OSError.
        (parts.hostname or "").encode("idna")
    except ValueError:
        return None
    if not parts.hostname or not port or parts.netloc != text.removesuffix("/") or "@" in text:
        return None
    return parts.hostname, port


class Networks:
    def __init__(self, networks: Iterable[str]) -> None:
        self._words = [
            struct.unpack(
                "=4Q",
                pack_address(str(each.network_address)) + each.netmask.packed.rjust(16, b"\xff"),
            )
            for each in map(ip_network, networks)
        ]

    def __bool__(self) -> bool:
        return bool(self._words)

    def __contains__(self, address: bytes) -> bool:
        high, low = struct.unpack("=QQ", address)
        return any(
            high & high_mask == network_high and low & low_mask == network_low
            for network_high, network_low, high_mask, low_mask in self._words
        )

    def match(self, high: Words, low: Words) -> NDArray[np.bool_]:
        """Which of these addresses, each given as its two halves, lie in one of the networks."""
        found = np.zeros(len(high), np.bool_)
        for network_high, network_low, high_mask, low_mask in self._words:
            found |= (high & high_mask == network_high) & (low & low_mask == network_low)
        return found
