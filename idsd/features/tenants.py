"""Finds the VLANs whose hosts have the same addresses as another VLAN's, and sets `tenant`.

Most VLANs are parts of one network, and an attack across them must count as one. So a VLAN is a
tenant of its own only when one address shows on it and on another, from two different hosts.
"""

import cython
import numpy as np
from cython.cimports.idsd.common.address import ipv4, is_ipv4, load_address, load_big_endian
from cython.cimports.idsd.common.hashing import hash_host
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.features.routers import Routers
from cython.cimports.idsd.features.tenants import VLANS, Sighting, SightingRef
from cython.cimports.idsd.flows.observation import (
    CONNECTION,
    LOCAL_ORIGINATOR,
    ObservationRef,
    Observations,
)

from idsd.common.saved import Arrays, group, nested
from idsd.common.table import TableUse
from idsd.features.columns import Values

SIGHTING = np.dtype([("clock", "f8"), ("mac", "u8"), ("vlan", "u8")])
ENTRIES = 65_536
MOVED_SECONDS = cython.declare(cython.double, 86_400)  # after this, an address may just have moved


class Tenants:
    def __init__(self, seed: int) -> None:
        self.sightings = HashTable(ENTRIES, SIGHTING.itemsize)
        self.routers = Routers(seed)
        self.secret = seed
        # For each VLAN, the MAC address that last showed it to be a tenant, or 0.
        self.witnesses = np.zeros(VLANS, np.ulonglong)

    def tables(self) -> dict[str, TableUse]:
        return {"vlan_addresses": self.sightings.use()}

    def save(self) -> Arrays:
        tables = {"sightings": self.sightings.save(SIGHTING), "routers": self.routers.save()}
        return nested(tables) | {"witnesses": np.asarray(self.witnesses)}

    def restore(self, saved: Arrays) -> None:
        self.sightings.restore(group(saved, "sightings"))
        self.routers.restore(group(saved, "routers"))
        np.asarray(self.witnesses)[:] = saved["witnesses"]

    def measure(self, rows: Observations) -> Values:
        at: cython.Py_ssize_t
        with cython.nogil:
            for at in range(len(rows)):
                row: ObservationRef = cython.address(rows[at])
                if 0 < row.vlan < VLANS:
                    if row.first and row.topic == CONNECTION and row.src_packets:
                        self.note(row)
                    row.tenant = row.vlan if self.witnesses[row.vlan] else 0
        return {}

    def note(self, row: ObservationRef) -> cython.int:
        address = load_address(row.src)
        mac: cython.ulonglong = load_big_endian(row.src_mac) >> 16
        is_private: cython.bint = is_ipv4(address) or address.high >> 57 == 0x7E  # or fc00::/7
        # DHCP clients all begin as 0.0.0.0.
        if not mac or not is_private or not cython.cast(cython.uint, address.low):
            return 0
        if is_ipv4(address):  # an IPv6 host has addresses in several subnets too
            self.routers.note_packet(mac, address)
        if self.routers.has(mac, ipv4(0)):  # it repeats other VLANs' addresses
            if mac == self.witnesses[row.vlan]:
                self.witnesses[row.vlan] = 0
            return 0
        if not row.local & LOCAL_ORIGINATOR:
            return 0
        seen = cython.cast(SightingRef, self.sightings.claim(hash_host(self.secret, address)))
        is_elsewhere: cython.bint = seen.vlan not in (0, row.vlan) and seen.mac != mac
        is_recent: cython.bint = row.clock - seen.clock <= MOVED_SECONDS
        if is_elsewhere and is_recent and not self.routers.has(seen.mac, ipv4(0)):
            self.witnesses[row.vlan] = mac
        else:
            seen[0] = Sighting(row.clock, mac, row.vlan)
        return 0
