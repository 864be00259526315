cimport cython

ctypedef const unsigned char[:, ::1] Addresses
ctypedef const unsigned char[:] Octets
ctypedef unsigned char[::1] Flags


@cython.final
cdef class Shard:
    cdef readonly int index, count
