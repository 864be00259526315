from idsd.flows.content.conversation cimport Talk
from idsd.flows.content.line cimport LineRef

cdef void name_account(Talk talk, LineRef line, Py_ssize_t at) noexcept nogil
cdef void refuse(Talk talk) noexcept nogil
cdef void accept(Talk talk) noexcept nogil
cdef void reach_root(Talk talk) noexcept nogil
cdef bint names_access_file(LineRef line) noexcept nogil
