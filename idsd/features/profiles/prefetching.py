"""Loads the profiles' rows of the next observations into the CPU's cache. It changes no result.

It takes two steps, since most keys hold the host's number, which is in the row of its address.
"""

# The header declares its array.
# mypy: disable-error-code="attr-defined"

import cython
from cython.cimports.idsd.common.lookahead import Lookahead
from cython.cimports.idsd.features.ahead import prefetch_later_row
from cython.cimports.idsd.features.profiles.aliases import Octets, set_address_key
from cython.cimports.idsd.features.profiles.contacts import set_contact_key
from cython.cimports.idsd.features.profiles.identity import Identities
from cython.cimports.idsd.features.profiles.prefetching import RING, STEP_ROWS, ComingRef
from cython.cimports.idsd.features.profiles.rows import (
    INSIDE,
    OFFERED,
    OUTSIDE,
    AliasRef,
    Entry,
    EntryRef,
)
from cython.cimports.idsd.features.profiles.tables import RowTable
from cython.cimports.idsd.features.profiles.visit import (
    VisitRef,
    begin_visit,
    key_by_name,
    set_peer_key,
    set_service_key,
)
from cython.cimports.idsd.flows.observation import ObservationRef
from cython.cimports.libc.string import memcpy, memset


class Prefetcher:
    def __init__(
        self,
        identities: Identities,
        services: RowTable,
        contacts: RowTable,
        peers: RowTable,
        channels: RowTable,
        rhythms: RowTable,
    ) -> None:
        self.identities, self.services, self.contacts = identities, services, contacts
        self.peers, self.channels, self.rhythms = peers, channels, rhythms
        self.lookahead = Lookahead()

    def prefetch(self, row: ObservationRef, left: cython.Py_ssize_t) -> cython.int:
        """Is called at each row's turn. `left` rows of the batch begin with this one."""
        if left <= 2 * STEP_ROWS:
            return 0
        self.turn += 1
        self.want_aliases(cython.address(self.coming[self.turn % RING]), row + 2 * STEP_ROWS)
        coming: ComingRef = cython.address(self.coming[(self.turn - STEP_ROWS) % RING])
        visit: VisitRef = cython.address(coming.visit)
        if visit.row != row + STEP_ROWS:  # it needs no rows, or was of the batch before
            return 0
        if source := self.want_host(coming.source_alias):
            self.want_source_rows(visit, source)
        if target := self.want_host(coming.target_alias):
            self.want_target_rows(visit, target)
        return 0

    def want_aliases(self, coming: ComingRef, row: ObservationRef) -> cython.int:
        prefetch_later_row(row)
        visit: VisitRef = cython.address(coming.visit)
        visit.row = cython.NULL
        if not row.has_news or row.reply or not row.local:
            return 0
        begin_visit(visit, row)
        from_home: cython.bint = row.local >> row.reversed & 1
        to_home: cython.bint = row.local >> (1 - row.reversed) & 1
        visit.key.scope = INSIDE if to_home else OUTSIDE
        key_by_name(visit)
        coming.source_alias = self.want_alias(visit, visit.source) if from_home else 0
        is_served: cython.bint = to_home and visit.is_answered
        coming.target_alias = self.want_alias(visit, visit.target) if is_served else 0
        return 0

    def want_alias(self, visit: VisitRef, address: Octets) -> cython.ulonglong:
        key = cython.declare(Entry)
        set_address_key(cython.address(key), address, visit.row.tenant)
        alias: cython.ulonglong = self.identities.names.hash(cython.address(key))
        self.lookahead.want(self.identities.names.table, alias)
        if not visit.is_proven:
            self.identities.sightings.prefetch(alias)
        return alias

    def want_host(self, alias: cython.ulonglong) -> cython.uint:
        """Gives the host's number, or 0 if the address is new."""
        slot: cython.int = self.identities.names.table.find(alias) if alias else -1
        if slot < 0:
            return 0
        key = cython.declare(Entry)
        memset(cython.address(key), 0, cython.sizeof(Entry))
        host: cython.uint = cython.cast(AliasRef, self.identities.names.table.item(slot)).host
        key.host = host
        self.want(self.identities.hosts, cython.address(key))
        return host

    def want_source_rows(self, visit: VisitRef, host: cython.uint) -> cython.int:
        key = cython.declare(Entry)
        visit.key.host = host
        self.want(self.channels, cython.address(visit.key))
        if visit.key.scope == OUTSIDE:
            self.want(self.rhythms, cython.address(visit.key))
        set_peer_key(cython.address(key), visit)
        self.want(self.peers, cython.address(key))
        set_service_key(cython.address(key), visit)
        self.want(self.services, cython.address(key))
        # Only a new channel looks these up, and mostly in vain, so the index is enough.
        if visit.row.first and visit.is_answered:
            set_contact_key(cython.address(key), host, visit.key.address)
            self.contacts.table.prefetch_entry(self.contacts.hash(cython.address(key)))
        if visit.row.first and visit.is_named:
            key = visit.key
            memcpy(key.address, visit.target, 16)
            self.channels.table.prefetch_entry(self.channels.hash(cython.address(key)))
        return 0

    def want_target_rows(self, visit: VisitRef, host: cython.uint) -> cython.int:
        key = cython.declare(Entry)
        set_service_key(cython.address(key), visit)
        key.host, key.scope = host, OFFERED
        self.want(self.services, cython.address(key))
        if visit.row.first:
            set_contact_key(cython.address(key), host, visit.source)
            self.want(self.contacts, cython.address(key))
        return 0

    def want(self, table: RowTable, key: EntryRef) -> cython.int:
        self.lookahead.want(table.table, table.hash(key))
        return 0
