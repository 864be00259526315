"""Learns which MAC addresses are routers'."""

import cython
import numpy as np
from cython.cimports.idsd.common.address import Address, is_ipv4, subnet_of
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.features.routers import SenderRef

from idsd.common.saved import Arrays

SENDER = np.dtype([("subnet", "u8"), ("is_router", "u8")])
SENDERS = 65_536


class Routers:
    """A MAC address may route one version of IP only, so each method takes an address too.

    Each stage that asks has an instance of its own. With a shared one, a later stage would know
    of rows that it has yet to reach, and its results would depend on where batches end.
    """

    def __init__(self, secret: int) -> None:
        self.senders = HashTable(SENDERS, SENDER.itemsize)
        self.secret = secret

    def save(self) -> Arrays:
        return self.senders.save(SENDER)

    def restore(self, saved: Arrays) -> None:
        self.senders.restore(saved)

    def note_packet(self, mac: cython.ulonglong, address: Address) -> cython.int:
        """A router's MAC address carries the packets of several subnets."""
        sender = self.sender(mac, address)
        sender.is_router |= sender.subnet not in (0, subnet_of(address))
        sender.subnet = subnet_of(address)
        return 0

    def note_advertisement(self, mac: cython.ulonglong, address: Address) -> cython.int:
        self.sender(mac, address).is_router = True
        return 0

    def has(self, mac: cython.ulonglong, address: Address) -> cython.int:
        return self.sender(mac, address).is_router != 0

    def sender(self, mac: cython.ulonglong, address: Address) -> SenderRef:
        key = mix(self.secret, mac * 2 + is_ipv4(address))
        return cython.cast(SenderRef, self.senders.claim(key))
