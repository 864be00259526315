from idsd.common.views cimport Bytes
from idsd.flows.packet cimport PacketRef

cdef int enter_link(Bytes data, PacketRef packet, int link_type) except -1 nogil
cdef int layer_of(int ethertype) noexcept nogil
cdef int follow_ethertype(Bytes data, PacketRef packet, int ethertype) except -1 nogil
cdef int read_ethernet(Bytes data, PacketRef packet) except -1 nogil
cdef int read_mpls(Bytes data, PacketRef packet) except -1 nogil
cdef int read_ppp(Bytes data, PacketRef packet) except -1 nogil
