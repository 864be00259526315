cimport cython


@cython.final
cdef class Clock:
    cdef readonly double now
    cdef public double offset

    cdef double time_of(self, double stamp, double following) noexcept nogil
