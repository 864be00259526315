from idsd.features.profiles.visit cimport VisitRef

ctypedef int[::1] Positions
ctypedef float[::1] Scores

cdef bint take_review(VisitRef visit, int gates) noexcept nogil
