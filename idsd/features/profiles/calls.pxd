from idsd.features.profiles.rows cimport RhythmRef
from idsd.features.profiles.tables cimport RowTable
from idsd.features.profiles.visit cimport VisitRef


cdef int keep_rhythms(RowTable rhythms, VisitRef visit) except -1 nogil
cdef bint may_be_call(VisitRef visit) noexcept nogil
cdef double mean_log(double total, VisitRef visit) noexcept nogil
cdef bint is_like(VisitRef visit, double log_sent, double log_received) noexcept nogil
cdef RhythmRef add_visit(RowTable rhythms, VisitRef visit, int scope) except NULL nogil
cdef int find_rhythm(RowTable rhythms, VisitRef visit) except -1 nogil
cdef void offer(VisitRef visit, RhythmRef rhythm) noexcept nogil
