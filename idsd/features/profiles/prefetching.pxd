cimport cython

from idsd.common.lookahead cimport Lookahead
from idsd.features.profiles.identity cimport Identities
from idsd.features.profiles.rows cimport EntryRef
from idsd.features.profiles.tables cimport RowTable
from idsd.features.profiles.visit cimport Visit, VisitRef
from idsd.flows.observation cimport ObservationRef

cdef enum:
    STEP_ROWS = 6  # between the two steps, and from the second to the row's turn
    RING = 8  # more than that


cdef struct Coming:  # an observation between the two steps
    Visit visit
    unsigned long long source_alias, target_alias  # hashes; 0 if that end is not to be entered

ctypedef Coming* ComingRef


@cython.final
cdef class Prefetcher:
    cdef Identities identities
    cdef RowTable services, contacts, peers, channels, rhythms
    cdef Lookahead lookahead
    cdef Coming coming[RING]
    cdef unsigned int turn

    cdef int prefetch(self, ObservationRef row, Py_ssize_t left) except -1 nogil
    cdef int want_aliases(self, ComingRef coming, ObservationRef row) except -1 nogil
    cdef unsigned long long want_alias(self, VisitRef visit, const unsigned char* address) except? 1 nogil
    cdef unsigned int want_host(self, unsigned long long alias) except? 0xFFFFFFFF nogil
    cdef int want_source_rows(self, VisitRef visit, unsigned int host) except -1 nogil
    cdef int want_target_rows(self, VisitRef visit, unsigned int host) except -1 nogil
    cdef int want(self, RowTable table, EntryRef key) except -1 nogil
