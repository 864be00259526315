from idsd.flows.packet cimport PacketRef
from idsd.views cimport Bytes

cdef int enter_tunnel(Bytes data, PacketRef packet) except -1 nogil
cdef int read_gre(Bytes data, PacketRef packet) except -1 nogil
