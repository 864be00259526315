from idsd.flows.content.conversation cimport Talk

cdef void read_encrypted(Talk talk, bint from_client, int size) noexcept nogil
cdef void finish(Talk talk) noexcept nogil
cdef void read_request(Talk talk, int size) noexcept nogil
cdef void read_reply(Talk talk, int size) noexcept nogil
cdef bint may_be_unit(int size) noexcept nogil
cdef int refused_tries(Talk talk) noexcept nogil
cdef void log_in(Talk talk) noexcept nogil
cdef bint precedes_login(Talk talk, int size) noexcept nogil
