from idsd.common.views cimport Bytes
from idsd.flows.flow cimport EndRef, FlowRef


cdef struct LogRow:  # capture.blocks.LOG_ROW
    double start
    double duration
    unsigned char src[16]
    unsigned char dst[16]
    unsigned long long src_bytes, dst_bytes, src_packets, dst_packets
    unsigned short src_port, dst_port, history
    unsigned char protocol, state
    unsigned short recognised_port
    unsigned char local, dropped
    double delay

ctypedef const LogRow* LogRowRef


cdef int read_row(Bytes rows, Py_ssize_t at, FlowRef flow) except -1 nogil
cdef int history_of(int state) noexcept nogil
cdef void fill_end(EndRef end, int history, unsigned long long packets, unsigned long long size) noexcept nogil
cdef void infer_findings(FlowRef flow, LogRowRef row) noexcept nogil
