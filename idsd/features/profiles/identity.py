"""Which device an address belongs to.

A host has one main address, which is its IPv4 one if it has any, and may have IPv6 addresses
joined to it. It is followed by its MAC, and to a new MAC by its DHCP name. A MAC or a name that
several devices use at once, as a router's MAC or "iphone", is `shared` and then tells nothing.
"""

import cython
from cython.cimports.idsd.common.world.domains import name_id
from cython.cimports.idsd.features.profiles.aliases import (
    IPV4,
    Octets,
    is_known,
    is_shared,
    prefix_of,
    set_address_key,
    set_mac_key,
    set_name_key,
    share,
)
from cython.cimports.idsd.features.profiles.askers import Askers, asks_for_ipv6
from cython.cimports.idsd.features.profiles.identity import Sighting, SightingRef
from cython.cimports.idsd.features.profiles.rows import HOUR, AliasRef, Entry, EntryRef, HostRef
from cython.cimports.idsd.features.profiles.tables import RowTable, Sightings
from cython.cimports.idsd.flows.observation import (
    DHCP_NAME,
    HOST_NAME,
    LOCAL_ORIGINATOR,
    LOOKUP,
    ObservationRef,
    name_length,
)
from cython.cimports.libc.string import memcmp, memcpy, memset

from idsd.features.profiles.rows import ROW_TYPES

ALIASES_PER_HOST = 6
RECURS_SECONDS = cython.declare(cython.uint, 30)  # an unanswered source that stays is a host
# A MAC that had one IPv4 address in so many hours is a host's own. A router's has several sooner.
SETTLED_HOURS = cython.declare(cython.uint, 3)
OVERLAP_SECONDS = cython.declare(cython.uint, 120)  # for which a host still uses its old address
PRESENT_SECONDS = cython.declare(cython.uint, 600)  # a host that was seen so lately is still here
JOINED_HOURS = cython.declare(cython.uint, 2)  # the most that a temporary address's row is kept for
RANDOM_MAC = cython.declare(cython.int, 2)  # the bit of a MAC that no vendor gave out
LINK_LOCAL = cython.declare(cython.int, 0xFE80)


class Identities:
    """Each `identify` or `find_by_` that returns true leaves the host in `host`."""

    def __init__(self, max_hosts: int, secret: int) -> None:
        self.names = RowTable(ALIASES_PER_HOST * max_hosts, ROW_TYPES["names"], secret, True)
        self.hosts = RowTable(max_hosts, ROW_TYPES["hosts"], secret, True)
        self.sightings = Sightings()
        self.askers = Askers()
        self.latest_number = 0
        self.host: HostRef = cython.NULL

    def read_message(self, row: ObservationRef) -> cython.int:
        """A lease counts only once its address is in use, since anyone can ask for any address."""
        key = cython.declare(Entry)
        if row.topic == LOOKUP:
            if asks_for_ipv6(row) and self.find_by_address(row.src, row.tenant):
                self.askers.note(row, self.host.entry.host)
        elif row.topic == HOST_NAME and row.name_source == DHCP_NAME:
            if not row.local & LOCAL_ORIGINATOR or not is_known(row.claimed_mac):
                return 0
            now = cython.cast(cython.uint, min(max(row.start, 1), 4e9))
            set_address_key(cython.address(key), row.src, row.tenant)
            alias = self.find_alias(cython.address(key))
            if not alias:
                alias = self.claim_alias(cython.address(key), now)
            if alias:
                memcpy(alias.leased_mac, row.claimed_mac, 6)
                alias.leased_at = now
                alias.leased_name = name_id(row.name, name_length(row)) if row.name[0] else 0
        return 0

    def identify(
        self,
        row: ObservationRef,
        address: Octets,
        mac: Octets,
        now: cython.uint,
        is_proven: cython.bint,
    ) -> cython.int:
        """`is_proven`: it took part in a conversation, so its address is hardly forged."""
        key = cython.declare(Entry)
        set_address_key(cython.address(key), address, row.tenant)
        is_ipv4: cython.bint = prefix_of(address) == IPV4
        alias = self.find_alias(cython.address(key))
        if alias and self.find_by_number(alias.host):
            is_same_mac: cython.bint = not is_known(mac) or not memcmp(alias.mac, mac, 6)
            is_unchanged: cython.bint = is_same_mac and (
                alias.is_joined or is_at(self.host, address)
            )
            is_checked: cython.bint = now // HOUR == alias.entry.last // HOUR
            if is_unchanged and is_checked and is_ipv4 and not alias.leased_at:
                return True
            if not is_proven and not is_unchanged:
                return False
        elif not is_proven and not self.sightings.was_seen_before(
            self.names.latest_hash, now, RECURS_SECONDS
        ):
            return False

        seen = cython.declare(Sighting)
        seen.row, seen.address, seen.now, seen.is_leased = row, address, now, False
        memcpy(seen.mac, mac, 6)
        seen.alias = alias = self.claim_alias(cython.address(key), now)
        if not alias:
            return False
        if is_ipv4:
            self.take_lease(cython.address(seen))
            is_found = self.resolve_ipv4(cython.address(seen))
        else:
            is_found = self.resolve_ipv6(cython.address(seen))
        # In a full table, the address's row may have gone to its MAC meanwhile.
        if not is_found or alias.entry.scope:
            return False
        if seen.is_leased:
            self.settle_lease(cython.address(seen))
        alias.host = self.host.entry.host
        if is_known(mac):
            memcpy(alias.mac, mac, 6)
        return True

    def settle_lease(self, seen: SightingRef) -> cython.int:
        host, now = self.host, seen.now
        # A connection may come just before the lease that explains it.
        if seen.alias.host != host.entry.host and self.find_holder(seen.alias):
            self.host.is_merged |= is_newcomer(self.host, now) and not is_known(self.host.mac)
        host.leased_name = seen.alias.leased_name
        if name := self.claim_name(seen):
            # A newcomer may be the name's earlier host with a new MAC, unless that is still here.
            is_other: cython.bint = name.host != host.entry.host and self.find_by_number(name.host)
            if is_other and (is_present(self.host, now) or not is_newcomer(host, now)):
                share(name, now)
            name.host = host.entry.host
        self.host = host
        return 0

    def take_lease(self, seen: SightingRef) -> cython.int:
        """DHCP tells the MAC where the frames show none, or a router's."""
        key = cython.declare(Entry)
        alias = seen.alias
        if not alias.leased_at or seen.row.start < alias.leased_at:
            return 0
        alias.leased_at = 0
        if is_known(seen.mac) and memcmp(seen.mac, alias.leased_mac, 6):
            set_mac_key(cython.address(key), seen.mac, IPV4, seen.row.tenant)
            card = self.find_alias(cython.address(key))
            if not card or not is_shared(card, seen.now):
                return 0
        memcpy(seen.mac, alias.leased_mac, 6)
        seen.is_leased = True
        return 0

    def resolve_ipv4(self, seen: SightingRef) -> cython.int:
        key = cython.declare(Entry)
        card: AliasRef = cython.NULL
        if self.find_by_number(seen.alias.host) and not is_at(self.host, seen.address):
            is_late: cython.bint = seen.row.start < self.host.moved_at + OVERLAP_SECONDS
            is_former: cython.bint = not memcmp(self.host.former_address, seen.address, 16)
            if is_late and is_former and not has_other_mac(self.host, seen.mac):
                return True
        if is_known(seen.mac):
            set_mac_key(cython.address(key), seen.mac, IPV4, seen.row.tenant)
            card = self.claim_alias(cython.address(key), seen.now)
        if not card:
            return self.find_or_add_holder(seen, False)

        is_found: cython.bint = not is_shared(card, seen.now) and self.follow_mac(seen, card)
        is_own: cython.bint = not is_shared(card, seen.now)
        if not is_found and is_own:
            is_found = self.follow_name(seen)
        if not is_found and not self.find_or_add_holder(seen, is_own):
            return False
        if is_own:
            memcpy(self.host.mac, seen.mac, 6)
        else:
            if card.host != self.host.entry.host:
                share(card, seen.now)
            if not memcmp(self.host.mac, seen.mac, 6):
                memset(self.host.mac, 0, 6)
        card.host = self.host.entry.host
        return True

    def follow_mac(self, seen: SightingRef, card: AliasRef) -> cython.int:
        """Brings the MAC's host to this address, or finds that the MAC is shared."""
        key = cython.declare(Entry)
        alias, now = seen.alias, seen.now
        has_holder: cython.bint = self.find_holder(alias) and not has_other_mac(self.host, seen.mac)
        if not self.find_by_number(card.host):
            return False
        host = self.host
        if is_at(host, seen.address):
            return True
        if prefix_of(host.address) != IPV4:  # so far it was seen only over IPv6
            if not has_holder:
                memcpy(host.address, seen.address, 16)
            return not has_holder
        if has_other_mac(host, seen.mac) and is_present(host, now):
            # Its name had led to another device's MAC. The host goes back to the older one.
            is_older: cython.bint = card.entry.first < host.moved_at
            if is_older:
                set_mac_key(cython.address(key), host.mac, IPV4, seen.row.tenant)
                if other := self.find_alias(cython.address(key)):
                    other.host = 0
                memcpy(host.address, seen.address, 16)
                memset(host.former_address, 0, 16)
                if name := self.claim_name(seen):
                    share(name, now)
            return is_older
        is_settled: cython.bint = host.entry.hours >= SETTLED_HOURS and now > host.moved_at + HOUR
        is_neighbour: cython.bint = has_holder and not memcmp(alias.mac, seen.mac, 6)
        if seen.is_leased or (is_settled and not is_neighbour):
            move(host, seen.address, now)
            return True
        share(card, now)
        if not memcmp(host.mac, seen.mac, 6):
            memset(host.mac, 0, 6)
        if alias.host != card.host:
            return False
        memcpy(host.address, seen.address, 16)  # it was taken for moved, and is still here
        memset(host.former_address, 0, 16)
        return True

    def follow_name(self, seen: SightingRef) -> cython.int:
        """A new MAC is the host of its DHCP name, unless that one is still here, elsewhere."""
        name = self.claim_name(seen)
        if not name or is_shared(name, seen.now) or not self.find_by_number(name.host):
            return False
        if not is_at(self.host, seen.address):
            if is_present(self.host, seen.now):
                return False
            move(self.host, seen.address, seen.now)
        return True

    def claim_name(self, seen: SightingRef) -> AliasRef:
        key = cython.declare(Entry)
        if not seen.is_leased or not seen.alias.leased_name:
            return cython.NULL
        set_name_key(cython.address(key), seen.alias.leased_name, seen.row.tenant)
        return self.claim_alias(cython.address(key), seen.now)

    def resolve_ipv6(self, seen: SightingRef) -> cython.int:
        """A device calls from one address of each kind after another, and a router from many."""
        key = cython.declare(Entry)
        alias, now, row = seen.alias, seen.now, seen.row
        is_call: cython.bint = row.first and not memcmp(row.src, seen.address, 16)
        if not is_known(seen.mac):
            return self.follow_lookups(seen, is_call)
        set_mac_key(cython.address(key), seen.mac, IPV4, row.tenant)
        card = self.claim_alias(cython.address(key), now)
        set_mac_key(cython.address(key), seen.mac, prefix_of(seen.address), row.tenant)
        kind = self.claim_alias(cython.address(key), now)
        if not card or not kind:
            return self.follow_lookups(seen, is_call)

        is_latest: cython.bint = not kind.latest_since or not memcmp(kind.latest, seen.address, 16)
        if is_call and (not is_latest or not kind.latest_since):
            is_earlier: cython.bint = alias.has_called and not memcmp(alias.mac, seen.mac, 6)
            if not is_earlier:
                memcpy(kind.latest, seen.address, 16)
                kind.latest_since, is_latest = now, True
            elif row.start > kind.latest_since + OVERLAP_SECONDS:
                share(kind, now)
        alias.has_called |= is_call

        if is_shared(card, now) or is_shared(kind, now):
            alias.is_joined &= alias.votes > 0  # it stays only if its lookups joined it
            return self.follow_lookups(seen, is_call)
        if (is_latest or alias.host == card.host) and self.join(seen, card.host):
            return True
        if not self.find_or_add_holder(seen, True):
            return False
        if not card.host:
            card.host = self.host.entry.host
        if card.host == self.host.entry.host:
            memcpy(self.host.mac, seen.mac, 6)
        return True

    def follow_lookups(self, seen: SightingRef, is_call: cython.bint) -> cython.int:
        alias = seen.alias
        if alias.is_joined and self.find_by_number(alias.host):
            return True
        is_elected: cython.bint = is_call and seen.row.name[0] and self.askers.vote(alias, seen.row)
        if is_elected:
            if self.join(seen, alias.candidate):
                return True
            alias.votes = 0
        return self.find_or_add_holder(seen, False)

    def join(self, seen: SightingRef, number: cython.uint) -> cython.int:
        """Adds an IPv6 address to this host. One whose own host is already known keeps that."""
        alias = seen.alias
        earlier: HostRef = cython.NULL
        if alias.host != number and self.find_holder(alias):
            earlier = self.host
        if (earlier and earlier.learned_at) or not self.find_by_number(number):
            return False
        if earlier:
            earlier.is_merged = True
        host = self.host
        alias.is_joined, alias.entry.hours = True, min(alias.entry.hours, JOINED_HOURS)
        is_newest: cython.bint = alias.host != number and prefix_of(seen.address) != LINK_LOCAL
        if is_newest and prefix_of(host.address) != IPV4:
            memcpy(host.address, seen.address, 16)
        return True

    def find_or_add_holder(self, seen: SightingRef, has_own_mac: cython.bint) -> cython.int:
        """The host whose main address this is, unless the MAC says that it is another device."""
        key = cython.declare(Entry)
        row = cython.declare(cython.p_void)
        seen.alias.is_joined = False
        if self.find_holder(seen.alias):
            is_other: cython.bint = has_own_mac and has_other_mac(self.host, seen.mac)
            if not is_other or may_have_changed_mac(self.host, seen):
                return True
        memset(cython.address(key), 0, cython.sizeof(Entry))
        key.host = self.latest_number + 1
        if not self.hosts.claim(cython.address(key), seen.now, cython.address(row)):
            return False
        self.latest_number += 1
        self.host = cython.cast(HostRef, row)
        self.host.learning_since = self.host.woke_at = seen.now
        self.host.tenant = seen.row.tenant
        memcpy(self.host.address, seen.address, 16)
        return True

    def find_holder(self, alias: AliasRef) -> cython.int:
        return self.find_by_number(alias.host) and is_at(self.host, alias.entry.address)

    def hand_over(self, host: HostRef, owner: HostRef, now: cython.uint) -> cython.int:
        """What was taken for `host` since it woke is `owner`, at a new address."""
        key = cython.declare(Entry)
        set_address_key(cython.address(key), host.address, host.tenant)
        alias = self.find_alias(cython.address(key))
        if alias and host.tenant == owner.tenant:
            alias.host = owner.entry.host
            alias.is_joined = prefix_of(host.address) != IPV4
            if not alias.is_joined or prefix_of(owner.address) != IPV4:
                move(owner, host.address, now)
            host.is_merged = host.entry.first == host.woke_at
            host.entry.last, host.matches = host.woke_at, 0
        return 0

    def find_by_address(self, address: Octets, tenant: cython.int) -> cython.int:
        key = cython.declare(Entry)
        set_address_key(cython.address(key), address, tenant)
        alias = self.find_alias(cython.address(key))
        return alias != cython.NULL and self.find_by_number(alias.host)

    def is_joined(self, address: Octets, tenant: cython.int) -> cython.int:
        key = cython.declare(Entry)
        set_address_key(cython.address(key), address, tenant)
        alias = self.find_alias(cython.address(key))
        return alias != cython.NULL and alias.is_joined and self.find_by_number(alias.host)

    def find_by_number(self, number: cython.uint) -> cython.int:
        key = cython.declare(Entry)
        row = cython.declare(cython.p_void)
        memset(cython.address(key), 0, cython.sizeof(Entry))
        key.host = number
        if not self.hosts.find(cython.address(key), cython.address(row)):
            return False
        self.host = cython.cast(HostRef, row)
        return True

    def find_alias(self, key: EntryRef) -> AliasRef:
        row = cython.declare(cython.p_void, cython.NULL)
        self.names.find(key, cython.address(row))
        return cython.cast(AliasRef, row)

    def claim_alias(self, key: EntryRef, now: cython.uint) -> AliasRef:
        row = cython.declare(cython.p_void, cython.NULL)
        self.names.claim(key, now, cython.address(row))
        return cython.cast(AliasRef, row)


def move(host: HostRef, address: Octets, now: cython.uint) -> cython.void:
    memcpy(host.former_address, host.address, 16)
    memcpy(host.address, address, 16)
    host.moved_at = now


def is_at(host: HostRef, address: Octets) -> cython.bint:
    return not memcmp(host.address, address, 16)


def has_other_mac(host: HostRef, mac: Octets) -> cython.bint:
    return is_known(host.mac) and is_known(mac) and memcmp(host.mac, mac, 6) != 0


def may_have_changed_mac(host: HostRef, seen: SightingRef) -> cython.bint:
    """A phone may give no name, or one that others have too. It then has only its address."""
    are_random: cython.bint = host.mac[0] & seen.mac[0] & RANDOM_MAC != 0
    is_alike: cython.bint = seen.is_leased and seen.alias.leased_name == host.leased_name
    has_just_woken: cython.bint = seen.now < host.woke_at + OVERLAP_SECONDS
    return are_random and is_alike and (has_just_woken or not is_present(host, seen.now))


def is_present(host: HostRef, now: cython.uint) -> cython.bint:
    return now < host.entry.last + PRESENT_SECONDS


def is_newcomer(host: HostRef, now: cython.uint) -> cython.bint:
    return now < host.entry.first + PRESENT_SECONDS
