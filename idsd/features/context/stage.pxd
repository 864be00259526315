cimport cython

from idsd.common.lookahead cimport Lookahead
from idsd.common.views cimport Buffer
from idsd.features.context.answers cimport Answers
from idsd.features.context.counters cimport CounterTable, Counts, EntryRef
from idsd.features.context.signals cimport Earlier, EarlierRef, EntriesRef, Signal, SignalRef
from idsd.features.repeats.stage cimport Weight
from idsd.flows.observation cimport ObservationRef


cdef enum:
    KEPT_KEYS = 16  # of the next rows; more than ROWS_AHEAD


cdef struct Keys:  # an observation's keyed hashes
    unsigned long long source, target, port, service, pair, contact, sweep

ctypedef Keys* KeysRef
ctypedef Keys[KEPT_KEYS] KeyRing
ctypedef EntryRef* EntryList


@cython.final
cdef class ContextCounts:
    cdef CounterTable by_target, by_target_port, by_source_target_port, by_source_target
    cdef CounterTable by_source_port, by_target_subnet, by_source, by_observation
    cdef dict by_key
    cdef list names
    cdef Answers answers
    cdef Lookahead lookahead
    cdef Buffer scratch
    cdef int[:, ::1] earlier_places  # for each field of Earlier: its key, and its place there
    cdef int failed_sources_at, service_failed_at, spread_packets_at
    cdef unsigned long long secret

    cdef int prepare(self, ObservationRef row, KeysRef keys) except -1 nogil
    cdef int count(self, ObservationRef row, KeysRef keys, Weight weight, Counts out, Py_ssize_t stride) except -1 nogil
    cdef void write_keys(self, ObservationRef row, KeysRef keys) noexcept nogil
    cdef int blame_unseen_caller(self, ObservationRef row, KeysRef keys) except -1 nogil
    cdef int comes_from_service(self, ObservationRef row) except -1 nogil
    cdef int find_target(self, ObservationRef row, KeysRef keys, EntriesRef entries) except -1 nogil
    cdef int widen_new_source(self, ObservationRef row, KeysRef keys, bint in_flood) except -1 nogil
    cdef int find_pairs(self, ObservationRef row, KeysRef keys, EntriesRef entries, bint in_flood) except -1 nogil
    cdef int find_source(self, ObservationRef row, KeysRef keys, EntriesRef entries, SignalRef signal) except -1 nogil
    cdef int read_earlier(self, EntriesRef entries, EarlierRef earlier) except -1 nogil


cdef void set_source(KeysRef keys, unsigned long long source, bint is_reply) noexcept nogil


cdef inline tuple struct_arrays():
    cdef Signal[1] signals
    cdef Earlier[1] earlier
    return (<Signal[:1]>signals).copy(), (<Earlier[:1]>earlier).copy()
