from idsd.features.profiles.identity cimport Identities
from idsd.features.profiles.rows cimport HostRef
from idsd.features.profiles.visit cimport VisitRef


cdef int check_lease(Identities identities, VisitRef visit, unsigned int used_at, unsigned int people) except -1 nogil
cdef int match_owner(Identities identities, VisitRef visit, unsigned int people) except -1 nogil
cdef int may_be_anothers(Identities identities, VisitRef visit) except -1 nogil
cdef bint is_in_doubt(HostRef host, unsigned int now) noexcept nogil
cdef bint is_same_device(HostRef host, HostRef owner, unsigned int now, unsigned int people) noexcept nogil
