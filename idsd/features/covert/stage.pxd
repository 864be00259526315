cimport cython

from idsd.common.table cimport HashTable
from idsd.flows.observation cimport ObservationRef


cdef struct Channel:  # a host's names under one domain, its missing domains, or its pings to a peer
    double clock
    double began  # or its latest flood ended
    float pace  # rows in about the last second
    float count, data, passing_data
    float evenness  # the share of the latest names as long as one of the two before
    unsigned int lengths[2]


cdef struct Measured:  # attributes.COVERT
    float domain_names, domain_data, missing_domains, data_pings

ctypedef Channel* ChannelRef
ctypedef Measured* MeasuredRef
ctypedef Measured[::1] MeasuredRows


@cython.final
cdef class CovertChannels:
    cdef HashTable channels
    cdef unsigned long long secret

    cdef ChannelRef channel(self, ObservationRef row) except NULL nogil
    cdef int note_subdomain(self, ObservationRef row, MeasuredRef out) except -1 nogil
    cdef int note_missing_domain(self, ObservationRef row, MeasuredRef out) except -1 nogil
    cdef int note_echo(self, ObservationRef row, MeasuredRef out) except -1 nogil


cdef inline object measured_array():
    cdef Measured[1] rows
    return (<Measured[:1]>rows).copy()


cdef double data_in(ObservationRef row, ChannelRef channel) noexcept nogil
cdef bint may_be_flood(ChannelRef channel) noexcept nogil
