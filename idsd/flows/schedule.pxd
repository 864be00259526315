cimport cython

from idsd.common.views cimport Buffer


cdef struct Link:
    unsigned long long turn  # orders timers that are due together: see Observer
    double due
    int previous
    int next
    int queue

ctypedef Link* LinkRef


@cython.final
cdef class Schedule:
    cdef Buffer links
    cdef int queues
    cdef int[::1] lengths

    cdef LinkRef link(self, int slot) except NULL nogil
    cdef int append(self, int queue, int slot, double due) except -1 nogil
    cdef int remove(self, int slot) except -1 nogil
    cdef int head(self, int queue) except -2 nogil
    cdef double due(self, int queue) except? -1 nogil
