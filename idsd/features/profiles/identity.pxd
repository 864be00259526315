cimport cython

from idsd.features.profiles.aliases cimport Octets
from idsd.features.profiles.askers cimport Askers
from idsd.features.profiles.rows cimport AliasRef, EntryRef, HostRef
from idsd.features.profiles.tables cimport RowTable, Sightings
from idsd.flows.observation cimport ObservationRef


cdef struct Sighting:  # of an address, in one observation
    ObservationRef row
    AliasRef alias  # the address's
    Octets address
    unsigned char mac[6]  # from the frame or from DHCP; zeros if neither shows it
    unsigned int now
    bint is_leased  # the MAC is from DHCP

ctypedef Sighting* SightingRef


@cython.final
cdef class Identities:
    cdef readonly RowTable names, hosts
    cdef public unsigned int latest_number
    cdef readonly Sightings sightings
    cdef Askers askers
    cdef HostRef host

    cdef int read_message(self, ObservationRef row) except -1 nogil
    cdef int identify(self, ObservationRef row, Octets address, Octets mac, unsigned int now, bint is_proven) except -1 nogil
    cdef int settle_lease(self, SightingRef seen) except -1 nogil
    cdef int take_lease(self, SightingRef seen) except -1 nogil
    cdef int resolve_ipv4(self, SightingRef seen) except -1 nogil
    cdef int follow_mac(self, SightingRef seen, AliasRef card) except -1 nogil
    cdef int follow_name(self, SightingRef seen) except -1 nogil
    cdef AliasRef claim_name(self, SightingRef seen) except <AliasRef>1 nogil
    cdef int resolve_ipv6(self, SightingRef seen) except -1 nogil
    cdef int follow_lookups(self, SightingRef seen, bint is_call) except -1 nogil
    cdef int join(self, SightingRef seen, unsigned int number) except -1 nogil
    cdef int find_or_add_holder(self, SightingRef seen, bint has_own_mac) except -1 nogil
    cdef int find_holder(self, AliasRef alias) except -1 nogil
    cdef int hand_over(self, HostRef host, HostRef owner, unsigned int now) except -1 nogil
    cdef int find_by_address(self, Octets address, int tenant) except -1 nogil
    cdef int is_joined(self, Octets address, int tenant) except -1 nogil
    cdef int find_by_number(self, unsigned int number) except -1 nogil
    cdef AliasRef find_alias(self, EntryRef key) except <AliasRef>1 nogil
    cdef AliasRef claim_alias(self, EntryRef key, unsigned int now) except <AliasRef>1 nogil


cdef void move(HostRef host, Octets address, unsigned int now) noexcept nogil
cdef bint is_at(HostRef host, Octets address) noexcept nogil
cdef bint has_other_mac(HostRef host, Octets mac) noexcept nogil
cdef bint is_present(HostRef host, unsigned int now) noexcept nogil
cdef bint is_newcomer(HostRef host, unsigned int now) noexcept nogil
cdef bint may_have_changed_mac(HostRef host, SightingRef seen) noexcept nogil
