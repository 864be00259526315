from idsd.features.profiles.rows cimport RhythmRef
from idsd.features.profiles.tables cimport RowTable
from idsd.features.profiles.visit cimport VisitRef


cdef int keep_rhythms(RowTable rhythms, RowTable peers, VisitRef visit) except -1 nogil
cdef int hosts_alike(RowTable peers, VisitRef visit, RhythmRef rhythm) except -1 nogil
cdef int follow_channel(RowTable rhythms, RowTable peers, VisitRef visit, int scope) except -1 nogil
cdef int follow_service(RowTable rhythms, VisitRef visit) except -1 nogil
cdef bint is_typical(VisitRef visit, RhythmRef rhythm) noexcept nogil
cdef RhythmRef add_visit(RowTable rhythms, VisitRef visit, int scope) except NULL nogil
cdef void offer(VisitRef visit, RhythmRef rhythm) noexcept nogil
