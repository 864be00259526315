cimport cython

from idsd.common.address cimport Address
from idsd.common.table cimport Table
from idsd.features.outcome cimport OutcomeRef
from idsd.flows.flow cimport FlowRef


# Counts that fade. Every table has this one shape, and uses the fields that make sense for it.
cdef struct Memory:
    double faded_at
    double counted_at  # when it last counted as new
    Address last_host
    unsigned int last_size
    unsigned int last_digest
    bint has_answered
    # Fading over minutes.
    float tried, failed, nearby, in_a_row, alike, refused_logins, accepted_logins, stalled
    # Fading over seconds.
    float connections, failures, empties, same_size, packets, bytes, requests, repeats, copies
    float dns_answers, dns_errors

ctypedef Memory* MemoryRef


cdef struct Surroundings:
    MemoryRef contact  # source, target and port
    MemoryRef pair  # source and target
    MemoryRef sweep  # source and port
    MemoryRef service  # target and port
    MemoryRef target
    float unheard  # hosts whose answers to the source the feed is known to hide

ctypedef Surroundings* SurroundingsRef


@cython.final
cdef class Context:
    cdef readonly Table contacts, pairs, sweeps, services, targets

    cdef int gather(self, FlowRef flow, OutcomeRef outcome, double now, SurroundingsRef around) except -1 nogil
    cdef int count_unheard(self, FlowRef flow, OutcomeRef outcome, double now, SurroundingsRef around) except -1 nogil
    cdef int blame_unseen_caller(self, OutcomeRef outcome) except -1 nogil


cdef MemoryRef fade(void* item, double now) noexcept nogil
cdef int port_key(FlowRef flow, OutcomeRef outcome) noexcept nogil
cdef bint is_new_again(MemoryRef memory, double now) noexcept nogil
cdef void count_connection(FlowRef flow, OutcomeRef outcome, double now, SurroundingsRef around) noexcept nogil
cdef void count_new_contact(FlowRef flow, OutcomeRef outcome, SurroundingsRef around) noexcept nogil
cdef bint is_one_way_talk(FlowRef flow, OutcomeRef outcome) noexcept nogil
cdef double closeness(Address one, Address other) noexcept nogil
cdef void count_arrival(MemoryRef memory, FlowRef flow, OutcomeRef outcome) noexcept nogil
cdef void count_progress(FlowRef flow, OutcomeRef outcome, double now, SurroundingsRef around) noexcept nogil
cdef double regauge(double gauge, FlowRef flow, bint was, bint is_now, double now) noexcept nogil
