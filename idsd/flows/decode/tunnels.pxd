from idsd.common.views cimport Bytes
from idsd.flows.packet cimport PacketRef


cdef enum:
    GTP_USER_PORT = 2152
    VXLAN_PORT = 4789
    GENEVE_PORT = 6081
    LINUX_VXLAN_PORT = 8472
    TZSP_PORT = 37008


cdef int read_gtp(Bytes data, PacketRef packet) except -1 nogil
cdef int read_tzsp(Bytes data, PacketRef packet) except -1 nogil
cdef int enter_tunnel(Bytes data, PacketRef packet) except -1 nogil
cdef int read_gre(Bytes data, PacketRef packet) except -1 nogil
