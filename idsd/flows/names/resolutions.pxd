cimport cython

from idsd.common.table cimport HashTable
from idsd.common.views cimport Bytes
from idsd.flows.covert.names cimport Name
from idsd.flows.names.message cimport MessageRef
from idsd.flows.observation cimport ObservationRef
from idsd.flows.observer cimport Observer
from idsd.flows.packet cimport PacketRef
from idsd.flows.schedule cimport Schedule


cdef struct Latest:
    double clock
    unsigned long long digest  # of a name or a client

ctypedef Latest* LatestRef


cdef struct Asker:
    Latest query
    long long second, lookups  # the current second, and the lookups in it

ctypedef Asker* AskerRef


@cython.final
cdef class Resolutions:
    cdef Observer observer
    cdef readonly HashTable waiting
    cdef Schedule timers
    cdef HashTable askers, questions, given
    cdef unsigned long long secret
    cdef double now, next_due

    cdef unsigned long long asker_key(self, PacketRef packet) noexcept nogil
    cdef int add(self, Bytes data, PacketRef packet, MessageRef message, Name name) except -1 nogil
    cdef int prefetch_entries(self, unsigned long long client, MessageRef message, Name name) except -1 nogil
    cdef int add_query(self, unsigned long long key, Bytes data, PacketRef packet, MessageRef message, Name name) except -1 nogil
    cdef int describe(self, ObservationRef row, Bytes data, PacketRef packet, MessageRef message, Name name) except -1 nogil
    cdef int is_forwarded(self, MessageRef message, Name name) except -1 nogil
    cdef int add_addresses(self, ObservationRef lookup, MessageRef message, Name name) except -1 nogil
    cdef ObservationRef finish(self, int slot, double now) except NULL nogil
    cdef int give_up(self, double now) except -1 nogil


cdef bint is_flooding(AskerRef asker, double now) noexcept nogil
cdef bint is_recent(LatestRef latest, double now, double seconds) noexcept nogil
cdef LatestRef found_in(HashTable table, unsigned long long key) except <LatestRef>1 nogil
