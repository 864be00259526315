cimport cython

from idsd.common.views cimport Buffer

ctypedef void* Item
ctypedef unsigned long long[::1] Words


@cython.final
cdef class HashTable:
    cdef readonly int capacity, used
    cdef readonly long long evicted
    cdef Py_ssize_t item_size
    cdef Buffer items, credit
    cdef Words keys, index
    cdef int[::1] freed
    cdef Py_ssize_t mask
    cdef int freed_count, hand

    cdef Item item(self, int slot) except NULL nogil
    cdef int prefetch_entry(self, unsigned long long key) except -1 nogil
    cdef int find(self, unsigned long long key) except -2 nogil
    cdef int insert(self, unsigned long long key) except -1 nogil
    cdef int forget(self, int slot) except -1 nogil
    cdef int release(self, int slot) except -1 nogil
    cdef int recall(self, unsigned long long key) except -2 nogil
    cdef int stalest(self) except -1 nogil
    cdef int evict(self, int slot) except -1 nogil
    cdef Item claim(self, unsigned long long key) except NULL nogil
