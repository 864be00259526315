from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport SideRef, Talk

cdef int read(Talk talk, SideRef side, Bytes data, Py_ssize_t start, Py_ssize_t captured,
              Py_ssize_t length) except -1 nogil
cdef void miss(Talk talk, SideRef side, long long size) noexcept nogil
cdef void finish(Talk talk) noexcept nogil
cdef int choose(Talk talk, SideRef side, Bytes data, Py_ssize_t start,
                Py_ssize_t captured) except -1 nogil
