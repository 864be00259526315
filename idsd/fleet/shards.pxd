cimport cython

ctypedef const unsigned char[:, ::1] Addresses
ctypedef const unsigned char[:] Octets


@cython.final
cdef class Shard:
    cdef readonly int index, count
