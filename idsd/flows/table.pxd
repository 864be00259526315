cimport cython

from idsd.views cimport Buffer

ctypedef void* Item
ctypedef int[::1] Slots
ctypedef unsigned long long[::1] Keys


@cython.final
cdef class Table:
    cdef readonly int capacity, used
    cdef readonly long long evicted
    cdef Py_ssize_t item_size
    cdef Buffer items, credit
    cdef Keys keys
    cdef Slots buckets, chain
    cdef unsigned long long mask
    cdef int free, hand

    cdef Item item(self, int slot) except NULL nogil
    cdef int find(self, unsigned long long key) except -2 nogil
    cdef int insert(self, unsigned long long key) except -1 nogil
    cdef int forget(self, int slot) except -1 nogil
    cdef int release(self, int slot) except -1 nogil
    cdef int recall(self, unsigned long long key) except -2 nogil
    cdef int stalest(self) except -1 nogil
    cdef int evict(self, int slot) except -1 nogil
    cdef Item claim(self, unsigned long long key) except NULL nogil
