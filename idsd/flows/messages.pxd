from idsd.common.views cimport Bytes
from idsd.flows.flow cimport FlowRef
from idsd.flows.packet cimport PacketRef


cdef inline unsigned long long fold_four(const unsigned char* four) noexcept nogil:
    return ((<unsigned long long>four[0] * 257 + four[1]) * 257 + four[2]) * 257 + four[3]


cdef int follow_request(Bytes data, PacketRef packet, FlowRef flow, double pause) except -1 nogil
cdef int compare_datagram(Bytes data, PacketRef packet, FlowRef flow) except -1 nogil
cdef int read_answer(Bytes data, PacketRef packet, FlowRef flow) except -1 nogil
cdef unsigned long long fold(Bytes data, PacketRef packet, unsigned long long digest) except? 1 nogil
cdef bint is_next_block(unsigned long long head, unsigned long long before) noexcept nogil
cdef bint is_related(unsigned long long head, unsigned long long before) noexcept nogil
