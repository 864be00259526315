from idsd.features.profiles.rows cimport RhythmRef

ctypedef int[4] Quartile  # the longest quarter of the gaps


cdef void add_call(RhythmRef rhythm, double time, bint failed, unsigned int woke_at) noexcept nogil
cdef void add_heartbeats(
    RhythmRef rhythm, double start, double end, double packets, double sent, double received
) noexcept nogil
cdef double usual_gap(RhythmRef rhythm, double gap) noexcept nogil
cdef bint is_established(RhythmRef rhythm) noexcept nogil
cdef double gap_seconds(int step) noexcept nogil
