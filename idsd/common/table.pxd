cimport cython

from idsd.common.views cimport Buffer, prefetch

ctypedef void* Item
ctypedef unsigned long long[::1] Words


@cython.final
cdef class HashTable:
    cdef readonly int capacity, used
    cdef readonly long long evicted
    cdef Py_ssize_t item_size
    cdef Buffer items
    cdef Words keys, index
    cdef int[::1] freed
    cdef Py_ssize_t mask
    cdef int freed_count, hand

    cdef inline Item item(self, int slot) except NULL nogil:
        return &self.items[<size_t>(slot * self.item_size)]

    cdef inline int prefetch_entry(self, unsigned long long key) except -1 nogil:
        """Starts to load the key's index word, so that the cache misses of several keys overlap."""
        prefetch(&self.index[key & self.mask])
        return 0

    cdef int prefetch_item(self, unsigned long long key) except -2 nogil
    cdef int prefetch_slot(self, int slot) except -1 nogil
    cdef int find(self, unsigned long long key) except -2 nogil
    cdef int insert(self, unsigned long long key) except -1 nogil
    cdef int place(self, unsigned long long word) except -1 nogil
    cdef int widen(self) except -1 nogil
    cdef int forget(self, int slot) except -1 nogil
    cdef int release(self, int slot) except -1 nogil
    cdef int recall(self, unsigned long long key) except -2 nogil
    cdef int stalest(self) except -1 nogil
    cdef int evict(self, int slot) except -1 nogil
    cdef Item claim(self, unsigned long long key) except NULL nogil
