"""Which host an address belongs to. Where the feed shows MACs, a profile follows its MAC."""

import cython
from cython.cimports.idsd.common.address import is_ipv4, load_address
from cython.cimports.idsd.features.profiles.identity import Octets
from cython.cimports.idsd.features.profiles.rows import (
    BY_MAC,
    HOUR,
    Entry,
    EntryRef,
    HostRef,
    NameRef,
)
from cython.cimports.idsd.features.profiles.tables import RowTable, Sightings
from cython.cimports.libc.string import memcmp, memcpy, memset

from idsd.features.profiles.rows import ROW_TYPES

NAMES_PER_HOST = 4
RECURS_SECONDS = cython.declare(
    cython.uint, 30
)  # an unanswered source is a host if it stays so long
# A MAC that had one address in so many hours is a host's own. A router's has several sooner.
SETTLED_HOURS = cython.declare(cython.uint, 3)


class Identities:
    """Each `identify` or `find_` that returns true leaves the host in `host`."""

    def __init__(self, max_hosts: int, secret: int) -> None:
        self.names = RowTable(NAMES_PER_HOST * max_hosts, ROW_TYPES["names"], secret, True)
        self.hosts = RowTable(max_hosts, ROW_TYPES["hosts"], secret, True)
        self.sightings = Sightings()
        self.latest_number = 0

    def identify(
        self, address: Octets, mac: Octets, now: cython.uint, is_proven: cython.bint
    ) -> cython.int:
        """`is_proven`: it took part in a conversation, so its address is hardly forged."""
        key = cython.declare(Entry)
        row = cython.declare(cython.p_void)
        set_address_key(cython.address(key), address)
        if self.names.find(cython.address(key), cython.address(row)):
            name = cython.cast(NameRef, row)
            if self.find_by_number(name.host):
                same_mac: cython.bint = not is_known(mac) or not memcmp(name.mac, mac, 6)
                is_current: cython.bint = not memcmp(self.host.address, address, 16)
                if same_mac and is_current and now // HOUR == name.entry.last // HOUR:
                    return True
                if not is_proven and not (same_mac and is_current):
                    return False
        elif not is_proven and not self.sightings.was_seen_before(
            self.names.latest_hash, now, RECURS_SECONDS
        ):
            return False
        if not self.names.claim(cython.address(key), now, cython.address(row)):
            return False
        return self.resolve(cython.cast(NameRef, row), mac, now)

    def resolve(self, name: NameRef, mac: Octets, now: cython.uint) -> cython.int:
        """Settles whose an address is: the MAC's owner's, its last holder's, or a new host's."""
        address: Octets = name.entry.address
        key = cython.declare(Entry)
        row = cython.declare(cython.p_void)
        owner: NameRef = cython.NULL
        set_mac_key(cython.address(key), mac, address)
        if is_known(mac) and self.names.claim(cython.address(key), now, cython.address(row)):
            owner = cython.cast(NameRef, row)
        if cython.cast(cython.p_void, name) == owner:
            return False  # the full table gave the address's own row to the MAC

        found: cython.bint = False
        if owner != cython.NULL and not owner.is_shared and self.find_by_number(owner.host):
            found = not memcmp(self.host.address, address, 16)
            if not found and may_move(self.host, now):
                memcpy(self.host.former_address, self.host.address, 16)
                self.host.moved_at, found = now, True
            elif not found:
                owner.is_shared = True
                found = name.host == owner.host  # it was taken for moved, and is still here
        if not found and self.find_by_number(name.host):
            is_other_device: cython.bint = (
                owner != cython.NULL and not owner.is_shared and is_known(name.mac)
            )
            is_other_device = is_other_device and memcmp(name.mac, mac, 6) != 0
            is_other_device = is_other_device and not self.is_shared(name.mac, address)
            found = not is_other_device and not memcmp(self.host.address, address, 16)
        if not found and not self.add_host(now):
            return False

        name.host = self.host.entry.host
        memcpy(self.host.address, address, 16)
        if owner:
            owner.host = name.host
            memcpy(name.mac, mac, 6)
            memcpy(self.host.mac, mac, 6)
            if owner.is_shared:
                memset(self.host.mac, 0, 6)
        return True

    def hand_over(self, host: HostRef, owner: HostRef, now: cython.uint) -> cython.int:
        """What was taken for `host` since it woke is `owner`, at a new address."""
        key = cython.declare(Entry)
        row = cython.declare(cython.p_void)
        set_address_key(cython.address(key), host.address)
        if self.names.find(cython.address(key), cython.address(row)):
            cython.cast(NameRef, row).host = owner.entry.host
            memcpy(owner.former_address, owner.address, 16)
            memcpy(owner.address, host.address, 16)
            owner.moved_at = now
            host.is_merged = host.entry.first == host.woke_at
            host.entry.last, host.matches = host.woke_at, 0
        return 0

    def add_host(self, now: cython.uint) -> cython.int:
        key = cython.declare(Entry)
        row = cython.declare(cython.p_void)
        memset(cython.address(key), 0, cython.sizeof(Entry))
        key.host = self.latest_number + 1
        if not self.hosts.claim(cython.address(key), now, cython.address(row)):
            return False
        self.latest_number += 1
        self.host = cython.cast(HostRef, row)
        self.host.learning_since = self.host.woke_at = now
        return True

    def find_by_address(self, address: Octets) -> cython.int:
        key = cython.declare(Entry)
        row = cython.declare(cython.p_void)
        set_address_key(cython.address(key), address)
        if not self.names.find(cython.address(key), cython.address(row)):
            return False
        return self.find_by_number(cython.cast(NameRef, row).host)

    def find_by_number(self, number: cython.uint) -> cython.int:
        key = cython.declare(Entry)
        row = cython.declare(cython.p_void)
        memset(cython.address(key), 0, cython.sizeof(Entry))
        key.host = number
        if not self.hosts.find(cython.address(key), cython.address(row)):
            return False
        self.host = cython.cast(HostRef, row)
        return True

    def is_shared(self, mac: Octets, address: Octets) -> cython.int:
        key = cython.declare(Entry)
        row = cython.declare(cython.p_void)
        set_mac_key(cython.address(key), mac, address)
        if not self.names.find(cython.address(key), cython.address(row)):
            return False
        return cython.cast(NameRef, row).is_shared


def may_move(host: HostRef, now: cython.uint) -> cython.bint:
    return host.entry.hours >= SETTLED_HOURS and now > host.moved_at + HOUR


def set_address_key(key: EntryRef, address: Octets) -> cython.void:
    memset(key, 0, cython.sizeof(Entry))
    memcpy(key.address, address, 16)


def set_mac_key(key: EntryRef, mac: Octets, address: Octets) -> cython.void:
    """A host has an IPv4 address and IPv6 ones of several prefixes at once, each counted apart."""
    memset(key, 0, cython.sizeof(Entry))
    memcpy(key.address, mac, 6)
    key.scope = BY_MAC
    key.port = 0 if is_ipv4(load_address(address)) else address[0] << 8 | address[1]


def is_known(mac: Octets) -> cython.bint:
    return (mac[0] | mac[1] | mac[2] | mac[3] | mac[4] | mac[5]) != 0
