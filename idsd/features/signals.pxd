cimport cython

from idsd.features.counters cimport CounterTable, Counts, EntryRef
from idsd.flows.observation cimport ObservationRef


# What one observation adds to the counters. All are 0 unless set.
cdef struct Signal:
    # At a connection's first snapshot.
    double connection, answered, failed, empty
    double same_size, same_size_request  # its first message is as long as anyone's last one here
    double own_same_size_request, own_copied_request  # likewise against this source's last one
    # When the source has not tried this port of this target lately.
    double new_port, failed_port
    double new_host, failed_host, nearby_host, host_in_a_row, same_size_host
    double failed_source  # the source is new to the target, and failed
    double unheard_host  # TCP shows that the feed hides this target's answers
    # At every snapshot.
    double futile_packets, futile_bytes
    double requests, repeated_requests, copied_requests
    double dns_answers, dns_errors
    double stalled, stalled_or_slow  # 1 when it starts to, and what is left of that when it stops
    double refused_logins, accepted_logins

ctypedef Signal* SignalRef


# An observation's entry for each key.
cdef struct Entries:
    EntryRef source_target_port, source_target, source_port, target_port, target, source

ctypedef Entries* EntriesRef


@cython.final
cdef class ContextCounts:
    cdef CounterTable by_source_target_port, by_source_target, by_source_port
    cdef CounterTable by_target_port, by_target, by_source
    cdef dict by_key
    cdef list names
    cdef unsigned long long secret
    cdef int ports_tried_at, hosts_failed_at, hosts_in_a_row_at

    cdef int count(self, ObservationRef row, Counts out, Py_ssize_t stride) except -1 nogil
    cdef int blame_unseen_caller(self, ObservationRef row) except -1 nogil
    cdef int find_entries(self, ObservationRef row, EntriesRef entries) except -1 nogil
    cdef int find_source(self, ObservationRef row, EntriesRef entries, SignalRef signal) except -1 nogil
    cdef void signal_new_port(self, ObservationRef row, EntriesRef entries, SignalRef signal) noexcept nogil


cdef inline object signal_array():
    cdef Signal[1] rows
    return (<Signal[:1]>rows).copy()


cdef int port_key(ObservationRef row) noexcept nogil
cdef bint is_new_again(EntryRef entry, double now) noexcept nogil
cdef bint is_one_way_stream(ObservationRef row) noexcept nogil
cdef double closeness(unsigned long long subnet, unsigned long long other) noexcept nogil
cdef void signal_connection(ObservationRef row, EntriesRef entries, SignalRef signal) noexcept nogil
cdef void signal_progress(ObservationRef row, SignalRef signal) noexcept nogil
cdef double stalled_change(ObservationRef row, bint was, bint is_now) noexcept nogil
