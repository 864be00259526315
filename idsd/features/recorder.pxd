from idsd.common.table cimport Table
from idsd.common.views cimport Buffer
from idsd.features.columns cimport Cell
from idsd.features.context cimport Context
from idsd.features.outcome cimport OutcomeRef
from idsd.features.windows cimport Windows
from idsd.flows.flow cimport FlowRef
from idsd.flows.lifecycle cimport Observer
from idsd.flows.share cimport Share


cdef struct Record:  # records.FLOW
    unsigned long long id
    double clock, start, last
    unsigned char src[16]
    unsigned char dst[16]
    unsigned long long src_bytes, dst_bytes, src_packets, dst_packets, new_packets
    unsigned char src_mac[6]
    unsigned char dst_mac[6]
    unsigned short src_port, dst_port, new_failed_logins, interface
    unsigned char protocol, reversed, first, final

ctypedef Record* RecordRef


cdef class Recorder(Observer):
    cdef readonly Windows windows
    cdef readonly Context context
    cdef readonly Share one_sided, mid_stream
    cdef readonly long long one_sided_total, mid_stream_total
    cdef const unsigned char[:, ::1] services
    cdef int ftp_data
    cdef bint final_only
    cdef Table judged
    cdef double latest
    cdef object batch
    cdef Buffer flows
    cdef float[:, ::1] attributes
    cdef Py_ssize_t rows

    cdef int look(self, FlowRef flow, double now, bint final) except -1 nogil
    cdef int service_of(self, FlowRef flow) except -1 nogil
    cdef void watch_feed(self, FlowRef flow) noexcept nogil
    cdef Cell context_cells(self, FlowRef flow) except NULL nogil
    cdef int write(self, FlowRef flow, OutcomeRef outcome, bint final) except -1 nogil


cdef bint deserves_look(FlowRef flow, double now, bint final) noexcept nogil
cdef int alarming_findings(FlowRef flow) noexcept nogil
cdef int error_of(FlowRef flow, OutcomeRef outcome) noexcept nogil
cdef void remember(FlowRef flow, OutcomeRef outcome, double now) noexcept nogil
cdef void write_number(unsigned char* out, unsigned long long number, int size) noexcept nogil
