from idsd.features.profiles.rows cimport LikenessRef, RhythmRef, TimersRef
from idsd.features.profiles.visit cimport VisitRef


cdef void learn_timer(VisitRef visit, RhythmRef rhythm) noexcept nogil
cdef bint is_usual_timer(RhythmRef rhythm) noexcept nogil
cdef void compare(
    VisitRef visit, RhythmRef rhythm, TimersRef timers, double idle_since, LikenessRef nearest
) noexcept nogil
