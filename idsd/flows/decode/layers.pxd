from idsd.common.views cimport Bytes
from idsd.flows.packet cimport PacketRef

cdef int decode(Bytes data, PacketRef packet, int step) except -1 nogil
cdef int read_layers(Bytes data, PacketRef packet, int step) except -1 nogil
cdef bint may_be_tunnel(PacketRef packet) noexcept nogil
cdef int decode_quoted(Bytes data, PacketRef error, PacketRef quoted) except -1 nogil
