from idsd.flows.flow cimport EndRef, FlowRef
from idsd.flows.packet cimport PacketRef

cdef bint starts_anew(FlowRef flow, EndRef sender, PacketRef packet) noexcept nogil
cdef long long follow_segment(FlowRef flow, EndRef sender, EndRef peer, PacketRef packet) noexcept nogil
cdef long long follow_sequence(FlowRef flow, EndRef sender, PacketRef packet) noexcept nogil
cdef void follow_ack(FlowRef flow, EndRef sender, EndRef peer, unsigned int ack) noexcept nogil
cdef int distance(unsigned int start, unsigned int end) noexcept nogil
