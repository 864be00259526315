from idsd.features.profiles.learner cimport Learner
from idsd.features.profiles.rows cimport ChannelRef
from idsd.features.profiles.visit cimport VisitRef

cdef int recall(Learner learner, ChannelRef channel, VisitRef visit) except -1 nogil
