cimport cython

from idsd.features.profiles.aliases cimport Octets
from idsd.features.profiles.identity cimport Identities
from idsd.features.profiles.people cimport People
from idsd.features.profiles.prefetching cimport Prefetcher
from idsd.features.profiles.rows cimport PeerRef
from idsd.features.profiles.tables cimport RowTable, Sightings
from idsd.features.profiles.visit cimport VisitRef
from idsd.flows.observation cimport ObservationRef


@cython.final
cdef class Learner:
    cdef readonly Identities identities
    cdef readonly RowTable services, contacts, peers, channels, rhythms
    cdef readonly long long repeated
    cdef public unsigned int[::1] port_hosts
    cdef readonly unsigned char[::1] site_timers
    cdef public int shard, shards
    cdef readonly People people
    cdef public unsigned char[::1] taught_ports  # by protocol and port; empty without `idsd learn`
    cdef readonly Sightings sightings
    cdef Prefetcher prefetcher

    cdef int observe(self, ObservationRef row, VisitRef visit) except -1 nogil
    cdef int enter(self, Octets address, Octets mac, VisitRef visit) except -1 nogil
    cdef int serve(self, VisitRef visit) except -1 nogil
    cdef int serve_more(self, VisitRef visit) except -1 nogil
    cdef int is_server_side(self, VisitRef visit) except -1 nogil
    cdef int admits(self, RowTable table, VisitRef visit) except -1 nogil
    cdef int use_service(self, VisitRef visit) except -1 nogil
    cdef int use_channel(self, VisitRef visit) except -1 nogil
    cdef int add_channel(self, VisitRef visit) except -1 nogil
    cdef int use_peer(self, VisitRef visit, bint is_new_channel) except -1 nogil
    cdef int is_untaught(self, VisitRef visit) except -1 nogil


cdef bint is_listed(PeerRef peer, unsigned int host) noexcept nogil
