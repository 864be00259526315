from idsd.views cimport Buffer, Bytes


cdef struct Frame:  # blocks.FRAME
    double time
    unsigned int offset
    unsigned int captured
    unsigned int length
    unsigned short link_type
    unsigned short interface

cdef struct Interface:  # framing.INTERFACE
    unsigned long long ticks_per_second
    long long offset_seconds
    unsigned int snap_length
    unsigned int link_type

ctypedef Frame[::1] Frames
ctypedef const Interface[::1] Interfaces


cdef long long number(Bytes data, Py_ssize_t at, int size, bint big_endian) except -1 nogil
cdef double seconds(unsigned long long ticks, Interface interface) noexcept nogil
cdef int cook(Buffer data, Py_ssize_t address, Py_ssize_t header) except -1 nogil
