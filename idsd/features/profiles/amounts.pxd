from idsd.features.profiles.identity cimport Identities
from idsd.features.profiles.people cimport People
from idsd.features.profiles.visit cimport VisitRef


cdef int count_amounts(Identities identities, People people, VisitRef visit) except -1 nogil
cdef int weigh_upload(Identities identities, People people, VisitRef visit) except -1 nogil
