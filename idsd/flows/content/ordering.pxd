from idsd.common.views cimport Buffer, Bytes
from idsd.flows.content.conversation cimport SideRef, Talk

cdef int arrive(Talk talk, SideRef side, Buffer store, Py_ssize_t room, long long offset,
                Bytes data, Py_ssize_t start, Py_ssize_t captured, Py_ssize_t length) except -1 nogil
cdef int release(Talk talk, Bytes store, long long up_to) except -1 nogil
cdef int hold(Talk talk, Buffer store, Py_ssize_t room, long long offset,
              Bytes data, Py_ssize_t start, Py_ssize_t captured, Py_ssize_t length) except -1 nogil
cdef int deliver(Talk talk, SideRef side, long long offset,
                 Bytes data, Py_ssize_t start, Py_ssize_t captured, Py_ssize_t length) except -1 nogil
