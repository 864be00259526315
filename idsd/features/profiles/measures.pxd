from idsd.features.profiles.rows cimport ChangeRef
from idsd.features.profiles.visit cimport VisitRef


# The gates, each of which is also an attribute. A gate says which judge is asked.
cdef enum:
    NEW_RHYTHM = 1
    NEW_UPLOAD = 2
    NEW_SHAPE = 4
    NEW_LOGIN = 8
    YOUNG_PEER = 16
    OLD_RHYTHM = 32
    OLD_UPLOAD = 64


cdef void find_age(VisitRef visit) noexcept nogil
cdef int gates_of(VisitRef visit) noexcept nogil
cdef int hunting_gates_of(VisitRef visit) noexcept nogil
cdef bint has_signs_to_weigh(VisitRef visit) noexcept nogil
cdef bint has_new_upload(VisitRef visit) noexcept nogil
cdef void describe(VisitRef visit, int gates, ChangeRef change) noexcept nogil
cdef void describe_host(VisitRef visit, ChangeRef change) noexcept nogil
cdef void describe_peer(VisitRef visit, ChangeRef change) noexcept nogil
cdef void describe_protocol(VisitRef visit, ChangeRef change) noexcept nogil
cdef void describe_calls(VisitRef visit, ChangeRef change) noexcept nogil
cdef void describe_upload(VisitRef visit, ChangeRef change) noexcept nogil
