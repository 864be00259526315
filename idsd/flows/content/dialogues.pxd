from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport SideRef, Talk
from idsd.flows.content.line cimport LineRef

cdef int read(Talk talk, SideRef side, Bytes data, Py_ssize_t start, Py_ssize_t captured,
              Py_ssize_t length) except -1 nogil
cdef void end_line(Talk talk, SideRef side) noexcept nogil
cdef void read_command(Talk talk, LineRef line) noexcept nogil
cdef void read_reply(Talk talk, LineRef line) noexcept nogil
