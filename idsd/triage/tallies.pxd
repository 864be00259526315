cimport cython

from idsd.triage.layout cimport EntryRef, TallyRef, Word

cdef enum:
    BUCKETS = 1 << 17
    WAYS = 4


@cython.final
cdef class Tallies:
    cdef object _memory
    cdef EntryRef _entries
    cdef readonly Word capacity, used, evicted

    cdef bint add(self, TallyRef tally, Word owner, Word high, Word low, Word count) noexcept nogil
    cdef Word count(self, TallyRef tally, Word owner, Word high, Word low) noexcept nogil
    cdef int prefetch(self, TallyRef tally, Word owner, Word high, Word low) noexcept nogil
    cdef EntryRef _entry(self, Word key) noexcept nogil
