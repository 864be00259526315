from idsd.common.views cimport Bytes
from idsd.flows.packet cimport PacketRef

cdef int enter_tunnel(Bytes data, PacketRef packet) except -1 nogil
cdef int read_gre(Bytes data, PacketRef packet) except -1 nogil
