from idsd.common.views cimport Bytes
from idsd.flows.packet cimport PacketRef

cdef int read_transport(Bytes data, PacketRef packet) except -1 nogil
cdef int read_tcp(Bytes data, PacketRef packet) except -1 nogil
cdef int icmp_partner(int protocol, int icmp_type) noexcept nogil
