from idsd.features.profiles.rows cimport HostRef, RhythmRef
from idsd.features.profiles.tables cimport RowTable

ctypedef int[4] Quartile  # the longest quarter of the gaps


cdef void add_call(RhythmRef rhythm, double time, bint failed, unsigned int woke_at) noexcept nogil
cdef void add_heartbeats(
    RhythmRef rhythm, double start, double end, double packets, double sent, double received
) noexcept nogil
cdef void restart(RhythmRef rhythm, double time) noexcept nogil
cdef int weight_of(RhythmRef rhythm, bint is_on_time) noexcept nogil
cdef double usual_gap(RhythmRef rhythm, double gap) noexcept nogil
cdef bint is_established(RhythmRef rhythm) noexcept nogil
cdef int enlist(HostRef host, RowTable rhythms, RhythmRef rhythm, int slot) except -1 nogil
cdef double worth_of(RhythmRef rhythm) noexcept nogil
cdef int find_predecessor(HostRef host, RowTable rhythms, RhythmRef rhythm, unsigned int now) except -1 nogil
cdef bint takes_over(
    RhythmRef rhythm, unsigned int since, RhythmRef old, bint is_old_usual, bint is_browsing
) noexcept nogil
cdef bint is_sibling(RhythmRef rhythm, RhythmRef other) noexcept nogil
cdef bint is_other_network(RhythmRef rhythm, RhythmRef other) noexcept nogil
cdef bint is_within(double one, double other, double factor) noexcept nogil
