cimport cython

from idsd.common.views cimport Buffer
from idsd.features.answers cimport Answers
from idsd.features.counters cimport CounterTable, Counts, EntryRef
from idsd.features.signals cimport Earlier, EarlierRef, EntriesRef, Signal, SignalRef
from idsd.flows.observation cimport ObservationRef


cdef struct Keys:  # the keyed hashes of an observation's ends
    unsigned long long source, target, port

ctypedef Keys* KeysRef
ctypedef EntryRef* EntryList


@cython.final
cdef class ContextCounts:
    cdef CounterTable by_target, by_target_port, by_source_target_port, by_source_target
    cdef CounterTable by_source_port, by_target_subnet, by_source, by_observation
    cdef dict by_key
    cdef list names
    cdef Answers answers
    cdef Buffer scratch
    cdef int[:, ::1] earlier_places  # for each field of Earlier: its key, and its place there
    cdef int failed_sources_at, service_failed_at, spread_packets_at
    cdef unsigned long long secret

    cdef int count(self, ObservationRef row, Counts out, Py_ssize_t stride) except -1 nogil
    cdef Keys keys_of(self, ObservationRef row) noexcept nogil
    cdef int blame_unseen_caller(self, ObservationRef row) except -1 nogil
    cdef int comes_from_service(self, ObservationRef row) except -1 nogil
    cdef int find_target(self, ObservationRef row, KeysRef keys, EntriesRef entries) except -1 nogil
    cdef int widen_new_source(self, ObservationRef row, KeysRef keys, bint in_flood) except -1 nogil
    cdef int find_pairs(self, ObservationRef row, KeysRef keys, EntriesRef entries, bint in_flood) except -1 nogil
    cdef int find_source(self, ObservationRef row, KeysRef keys, EntriesRef entries, SignalRef signal) except -1 nogil
    cdef int read_earlier(self, EntriesRef entries, EarlierRef earlier) except -1 nogil


cdef inline tuple struct_arrays():
    cdef Signal[1] signals
    cdef Earlier[1] earlier
    return (<Signal[:1]>signals).copy(), (<Earlier[:1]>earlier).copy()
