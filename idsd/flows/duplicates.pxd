cimport cython

from idsd.common.views cimport Bytes
from idsd.flows.packet cimport PacketRef


@cython.final
cdef class Duplicates:
    cdef unsigned long long[::1] signatures
    cdef double[::1] times
    cdef unsigned long long secret

    cdef int is_copy(self, Bytes data, PacketRef packet, Py_ssize_t start, double now) except -1 nogil
