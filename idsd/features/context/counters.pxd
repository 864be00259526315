cimport cython

from idsd.common.lookahead cimport Lookahead
from idsd.common.table cimport HashTable
from idsd.common.views cimport Buffer


cdef enum:  # what an entry has seen
    SERVED = 1  # a connection that carried data
    LOGGED_IN = 2
    GUESSED = 4
    ANSWERED_CLIENT = 8


# The start of a table's entry. The counts of its key follow, as floats.
cdef struct Entry:
    double decayed_at  # the clock at its latest observation
    double new_at  # when the key last counted as new
    unsigned long long previous  # the subnet, port or request before, where a signal compares them
    float idle  # seconds between its latest two observations; infinite for the first
    unsigned int previous_size
    unsigned short previous_port, previous_target_port
    unsigned short credential
    unsigned char seen

ctypedef Entry* EntryRef
ctypedef float* Signals
ctypedef float* Counts


cdef struct Waiting:  # the start of a place in the overflow table
    unsigned long long key  # or 0
    Entry entry

ctypedef Waiting* WaitingRef


cdef struct Slot:  # one counter
    int column
    int signal
    int decay_end  # of the run of counters that share its rate
    double decay_rate

ctypedef Slot* SlotRef


@cython.final
cdef class CounterTable:
    cdef readonly HashTable table
    cdef Buffer overflow
    cdef Py_ssize_t waiting_bytes, overflowing
    cdef long long overwritten
    cdef Buffer layout
    cdef SlotRef slots
    cdef int size
    cdef double crowded_at

    cdef EntryRef claim(self, unsigned long long key, double now, bint is_proven, bint in_flood) except NULL nogil
    cdef WaitingRef place_in_overflow(self, unsigned long long key) except NULL nogil
    cdef int prefetch(self, Lookahead lookahead, unsigned long long key) except -1 nogil
    cdef int make_room(self, double now, bint is_proven) except -1 nogil
    cdef EntryRef decay(self, void* item, double now) noexcept nogil
    cdef void add(self, EntryRef entry, Signals signals, Counts out, Py_ssize_t stride) noexcept nogil


cdef float decayed_share(double times) noexcept nogil


cdef inline Counts counts_of(EntryRef entry) noexcept nogil:
    return <Counts>(entry + 1)


cdef inline tuple entry_arrays():
    cdef Entry[1] entry
    return (
        (<Entry[:1]>entry).copy(),
    )
