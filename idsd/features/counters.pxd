cimport cython

from idsd.common.table cimport HashTable
from idsd.common.views cimport Buffer


# The start of a table's entry. The counts of its key follow, as floats.
cdef struct Entry:
    double decayed_at
    double new_at  # when the key last counted as new
    unsigned long long last_seen  # the previous subnet or request, where a signal compares them
    unsigned int last_size
    bint has_answered

ctypedef Entry* EntryRef
ctypedef double* Signals
ctypedef float* Counts


cdef struct Slot:  # one counter
    int column
    int signals[2]  # -1 for none
    float decay_seconds

ctypedef Slot* SlotRef


@cython.final
cdef class CounterTable:
    cdef readonly HashTable table
    cdef Buffer layout
    cdef SlotRef slots
    cdef int size

    cdef EntryRef claim(self, unsigned long long key, double now) except NULL nogil
    cdef EntryRef decay(self, void* item, double now) noexcept nogil
    cdef void add(self, EntryRef entry, Signals signals, Counts out, Py_ssize_t stride) noexcept nogil


cdef inline Counts counts_of(EntryRef entry) noexcept nogil:
    return <Counts>(entry + 1)
