# Packet bytes are read only through this memoryview type, never through a pointer,
# so that every read is bounds-checked.

ctypedef const unsigned char[::1] Bytes
ctypedef unsigned char[::1] Buffer
ctypedef float[:, ::1] Matrix
ctypedef float[:, :] StridedMatrix


cdef inline int be16(Bytes data, Py_ssize_t at) except -1 nogil:
    return data[at] << 8 | data[at + 1]


cdef inline long long be32(Bytes data, Py_ssize_t at) except -1 nogil:
    return <long long>be16(data, at) << 16 | be16(data, at + 2)


cdef inline unsigned long long be64(Bytes data, Py_ssize_t at) except? 1 nogil:
    return <unsigned long long>be32(data, at) << 32 | be32(data, at + 4)


cdef extern from *:
    # A hint to fetch memory that will soon be needed. It never faults.
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil
