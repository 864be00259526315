from idsd.common.views cimport Buffer, Bytes, be16, be32, prefetch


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


cdef inline int u16(Bytes data, Py_ssize_t at, bint big_endian) except -1 nogil:
    return be16(data, at) if big_endian else data[at + 1] << 8 | data[at]


cdef inline long long u32(Bytes data, Py_ssize_t at, bint big_endian) except -1 nogil:
    if big_endian:
        return be32(data, at)
    return <long long>data[at + 3] << 24 | data[at + 2] << 16 | data[at + 1] << 8 | data[at]


cdef enum:
    PREFETCHED_BYTES = 4096
    CACHE_LINE = 64


cdef inline Py_ssize_t prefetch_from(Bytes data, Py_ssize_t at, Py_ssize_t fetched) except -1 nogil:
    """Prefetches from `fetched` to some way past `at`, and returns where it stopped.

    Only a record's header says where the next one is, so each header would be a cache miss.
    """
    while fetched < min(at + PREFETCHED_BYTES, len(data)):
        prefetch(&data[fetched])
        fetched += CACHE_LINE
    return fetched


cdef double seconds(unsigned long long ticks, Interface interface) noexcept nogil
cdef int cook(Buffer data, Py_ssize_t address, Py_ssize_t header) except -1 nogil
