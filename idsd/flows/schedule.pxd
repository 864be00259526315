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

    cdef inline LinkRef link(self, int slot) except NULL nogil:
        return <LinkRef>&self.links[(slot + self.queues) * sizeof(Link)]

    cdef inline int head(self, int queue) except -2 nogil:
        """The queue's first slot, or -1."""
        return max(self.link(-1 - queue).next, -1)

    cdef inline double due(self, int queue) except? -1 nogil:
        """When the queue's first slot is due; infinity if it has none."""
        return self.link(self.link(-1 - queue).next).due

    cdef int append(self, int queue, int slot, double due) except -1 nogil
    cdef int remove(self, int slot) except -1 nogil
