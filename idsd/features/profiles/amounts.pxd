from idsd.features.profiles.identity cimport Identities
from idsd.features.profiles.people cimport People
from idsd.features.profiles.rows cimport ChannelRef, HostRef
from idsd.features.profiles.visit cimport VisitRef


cdef int count_amounts(Identities identities, People people, VisitRef visit) except -1 nogil
cdef bint is_one_way(ChannelRef channel) noexcept nogil
cdef void count_upload(VisitRef visit, double amount) noexcept nogil
cdef void decay_upload(ChannelRef channel, unsigned int now) noexcept nogil
cdef void count_login(HostRef host, unsigned int now, bint is_excused) noexcept nogil
cdef int count_unusual(VisitRef visit) except -1 nogil
