cimport cython

from idsd.common.views cimport Bytes
from idsd.flows.clock cimport Clock
from idsd.flows.flow cimport FlowRef
from idsd.flows.observation cimport ObservationRef, Observations
from idsd.flows.packet cimport PacketRef
from idsd.flows.share cimport Share


@cython.final
cdef class Observer:
    cdef readonly Share one_sided, mid_stream
    cdef readonly long long one_sided_total, mid_stream_total
    cdef readonly bint full
    cdef unsigned long long turn
    cdef bint every_end
    cdef Clock sensor_clock
    cdef double clock  # of the latest row
    cdef unsigned long long secret
    cdef object batch
    cdef Observations rows
    cdef unsigned long long[::1] row_turns
    cdef Py_ssize_t count
    cdef Py_ssize_t row_bytes

    cdef int snapshot(self, FlowRef flow, double now, bint final, unsigned long long turn) except -1 nogil
    cdef ObservationRef latest(self) except NULL nogil
    cdef ObservationRef message(self, Bytes data, PacketRef packet, int topic) except NULL nogil
    cdef int describe(self, ObservationRef row, Bytes data, PacketRef packet, int topic) except -1 nogil
    cdef ObservationRef repeat(self, ObservationRef message, double now) except NULL nogil
    cdef ObservationRef next_row(self, double now, unsigned long long turn) except NULL nogil
    cdef ObservationRef unwritten_row(self, double now, unsigned long long turn) except NULL nogil
    cdef void watch_feed(self, ObservationRef row) noexcept nogil


cdef bint has_news(FlowRef flow, double now, bint final) noexcept nogil
cdef int urgent_findings(FlowRef flow) noexcept nogil
cdef void write_ends(FlowRef flow, ObservationRef row) noexcept nogil
cdef void write_totals(FlowRef flow, ObservationRef row) noexcept nogil
cdef bint is_printable(unsigned long long eight_bytes) noexcept nogil
cdef void write_changes(FlowRef flow, ObservationRef row) noexcept nogil
cdef void remember(FlowRef flow, ObservationRef row) noexcept nogil
