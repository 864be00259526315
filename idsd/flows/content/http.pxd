from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport SideRef, Talk
from idsd.flows.content.line cimport LineRef

cdef enum Phase:
    START_LINE = 0
    HEADERS
    BODY
    CHUNK_SIZE
    TRAILERS
    LOST

cdef int read(Talk talk, SideRef side, Bytes data, Py_ssize_t start, Py_ssize_t captured,
              Py_ssize_t length) except -1 nogil
cdef void lose_place(Talk talk, SideRef side) noexcept nogil
cdef bint request_is_open(Talk talk) noexcept nogil
cdef bint starts_message(SideRef side) noexcept nogil
cdef void read_line(Talk talk, SideRef side) noexcept nogil
cdef void read_start_line(Talk talk, SideRef side) noexcept nogil
cdef void read_header(Talk talk, SideRef side) noexcept nogil
cdef void end_head(Talk talk, SideRef side) noexcept nogil
cdef void end_message(Talk talk, SideRef side) noexcept nogil
