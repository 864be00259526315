# Packet bytes are read only through this memoryview type, never through a pointer,
# so that every read is bounds-checked.

from idsd.common.address cimport load_big_endian

ctypedef const unsigned char[::1] Bytes
ctypedef unsigned char[::1] Buffer
ctypedef float[:, ::1] Matrix
ctypedef float[:, :] StridedMatrix


cdef inline const unsigned char* checked(Bytes data, Py_ssize_t at, Py_ssize_t size) except NULL nogil:
    """Checks the bounds of `size` bytes at both ends, so that they can be read in one load."""
    # An unsigned index takes one comparison, and a negative one becomes too large.
    cdef const unsigned char* last = &data[<size_t>(at + size - 1)]
    return &data[<size_t>at]


cdef inline int be16(Bytes data, Py_ssize_t at) except -1 nogil:
    cdef const unsigned char* octets = checked(data, at, 2)
    return octets[0] << 8 | octets[1]


cdef inline long long be32(Bytes data, Py_ssize_t at) except -1 nogil:
    cdef const unsigned char* octets = checked(data, at, 4)
    return <unsigned int>octets[0] << 24 | octets[1] << 16 | octets[2] << 8 | octets[3]


# A read that equals the error value takes the GIL, so that value must be rare in packets.
cdef inline unsigned long long be64(Bytes data, Py_ssize_t at) except? 0x5A3C96E1D2B4F078 nogil:
    return load_big_endian(checked(data, at, 8))


cdef extern from *:
    # A hint to fetch memory that will soon be needed. It never faults.
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil
