cimport cython

from idsd.features.profiles.identity cimport Identities
from idsd.features.profiles.rows cimport EntryRef
from idsd.features.profiles.tables cimport RowTable
from idsd.features.profiles.visit cimport Visit, VisitRef
from idsd.flows.observation cimport ObservationRef

cdef enum:
    GROUP_ROWS = 12
    MOST_KEYS = 24  # two ends each


cdef struct Wanted:  # the hashes of the rows that a group needs of one table
    int count
    unsigned long long hashes[MOST_KEYS]

ctypedef Wanted* WantedRef


cdef struct End:  # a home host of an observation
    VisitRef visit
    bint is_source
    int name_slot


@cython.final
cdef class Prefetcher:
    cdef Identities identities
    cdef RowTable services, peers, channels
    cdef Wanted names_wanted, hosts_wanted, services_wanted, peers_wanted, channels_wanted
    cdef Visit visits[GROUP_ROWS]
    cdef End ends[MOST_KEYS]

    cdef int prefetch(self, ObservationRef rows, Py_ssize_t left) except -1 nogil
    cdef int want_name(self, VisitRef visit, bint is_source) except -1 nogil
    cdef int want_rows(self, VisitRef visit, bint is_source, unsigned int host) except -1 nogil


cdef int want(RowTable table, WantedRef wanted, EntryRef key) except -1 nogil
cdef int load(RowTable table, WantedRef wanted) except -1 nogil
