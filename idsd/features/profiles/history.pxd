from idsd.features.profiles.rows cimport ChannelRef, HostRef


cdef void pass_time(HostRef host, unsigned int now) noexcept nogil
cdef void end_learning(HostRef host, unsigned int at, unsigned int now) noexcept nogil
cdef void end_day(HostRef host, unsigned int now) noexcept nogil
cdef bint is_usual(HostRef host, unsigned int born, unsigned int service, unsigned int now) noexcept nogil
cdef float web_peers_today(HostRef host) noexcept nogil
cdef float web_peers(HostRef host) noexcept nogil
cdef void count_web_peer(HostRef host, bint is_new, bint is_page, unsigned int now) noexcept nogil
cdef bint is_young(HostRef host, unsigned int born, unsigned int now) noexcept nogil
cdef float decayed(float amount, unsigned int since, unsigned int now, double seconds) noexcept nogil
cdef void forget_old_visit(ChannelRef channel, unsigned int now) noexcept nogil
