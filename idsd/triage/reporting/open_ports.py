"""The open ports that each source has lately found, so that a scan's alert can name them.

A scanner tries the likeliest ports first, before any of its probes raises an alarm. So this looks
at every connection that was accepted and then carried nothing. Compiled.
"""

# mypy: warn-return-any=False

from struct import pack, unpack

import cython
import numpy as np
from cython.cimports.idsd.common.address import Address, same_address
from cython.cimports.idsd.common.hashing import hash_host, mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.features.ahead import prefetch_later_ends
from cython.cimports.idsd.features.context.scans import was_accepted
from cython.cimports.idsd.flows.observation import (
    ObservationRef,
    Observations,
    source_of,
    target_of,
    target_port,
)
from cython.cimports.idsd.flows.packet import TCP
from cython.cimports.idsd.triage.reporting.open_ports import MAX_FOUND, Found, FoundRef

from idsd.common.saved import Arrays

FOUND = np.dtype([("clock", "f8"), ("target", "u8", 2), ("port", "u8")])
LIST = np.dtype([("found", FOUND, MAX_FOUND)])
LISTS = 4096
REPEAT_SECONDS = cython.declare(cython.double, 60)  # until then a port keeps its first time
STALE_SECONDS = cython.declare(cython.double, 3600)  # a full list then gives up an entry


class OpenPorts:
    """Keeps a short list for each source and target, and one for each source and port."""

    def __init__(self, seed: int) -> None:
        self.table = HashTable(LISTS, LIST.itemsize)
        self.secret = seed

    def save(self) -> Arrays:
        return self.table.save(LIST)

    def restore(self, saved: Arrays) -> None:
        self.table.restore(saved)

    def add(self, rows: Observations) -> None:
        at: cython.Py_ssize_t
        with cython.nogil:
            for at in range(len(rows)):
                row: ObservationRef = cython.address(rows[at])
                prefetch_later_ends(row)
                if row.protocol == TCP and row.has_news and (row.empty or was_accepted(row)):
                    found: Found = Found(row.clock, target_of(row), TCP << 16 | target_port(row))
                    source = hash_host(self.secret, source_of(row))
                    self.note(hash_host(source, found.target), found)
                    self.note(mix(source, found.port), found)

    def of_host(self, source: bytes, target: bytes, since: float, until: float) -> list[int]:
        """The ports of one target."""
        key = hash_host(hash_host(self.secret, unpacked(source)), unpacked(target))
        return sorted([port for _, port in self.read(key, since, until)])

    def of_port(self, source: bytes, port: int, since: float, until: float) -> list[bytes]:
        """The hosts on which one port is open."""
        key = mix(hash_host(self.secret, unpacked(source)), port)
        return sorted([target for target, _ in self.read(key, since, until)])

    def note(self, key: cython.ulonglong, found: Found) -> cython.int:
        entries = cython.cast(FoundRef, self.table.claim(key))
        oldest: FoundRef = entries
        at: cython.int
        for at in range(MAX_FOUND):
            entry: FoundRef = entries + at
            if entry.port == found.port and same_address(entry.target, found.target):
                if found.clock - entry.clock > REPEAT_SECONDS:
                    entry.clock = found.clock
                return 0
            if entry.clock < oldest.clock:
                oldest = entry
        if not oldest.clock or found.clock - oldest.clock > STALE_SECONDS:
            oldest[0] = found
        return 0

    def read(
        self, key: cython.ulonglong, since: cython.double, until: cython.double
    ) -> list[tuple[bytes, int]]:
        slot: cython.int = self.table.find(key)
        listed = []
        at: cython.int
        for at in range(MAX_FOUND if slot >= 0 else 0):
            entry: FoundRef = cython.cast(FoundRef, self.table.item(slot)) + at
            if entry.port and since <= entry.clock <= until:
                listed.append((pack(">QQ", entry.target.high, entry.target.low), entry.port))
        return listed


def unpacked(address: bytes) -> Address:
    high, low = unpack(">QQ", address)
    return Address(high, low)
