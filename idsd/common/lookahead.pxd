cimport cython

from idsd.common.table cimport HashTable


cdef enum:
    ROWS_AHEAD = 12  # a stage announces the keys of the row that it will take so much later
    DELAY = 8  # keys between the two steps; a power of two


cdef struct Wanted:
    void* table
    unsigned long long key

ctypedef Wanted* WantedRef


@cython.final
cdef class Lookahead:
    cdef Wanted waiting[DELAY]
    cdef unsigned int turn

    cdef int want(self, HashTable table, unsigned long long key) except -1 nogil
