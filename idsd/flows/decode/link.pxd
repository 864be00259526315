from idsd.common.views cimport Bytes
from idsd.flows.packet cimport PacketRef


cdef enum:  # capture.blocks.LinkType
    LINK_NULL = 0
    LINK_ETHERNET = 1
    LINK_RAW = 101
    LINK_IEEE802_11 = 105
    LINK_LOOP = 108
    LINK_LINUX_SLL = 113
    LINK_RADIOTAP = 127
    LINK_PPI = 192
    LINK_IPV4 = 228
    LINK_IPV6 = 229
    LINK_NFLOG = 239
    LINK_LINUX_SLL2 = 276


cdef int enter_link(Bytes data, PacketRef packet, int link_type) except -1 nogil
cdef int read_ppi(Bytes data, PacketRef packet) except -1 nogil
cdef int read_nflog(Bytes data, PacketRef packet) except -1 nogil
cdef int layer_of(int ethertype) noexcept nogil
cdef int follow_ethertype(Bytes data, PacketRef packet, int ethertype) except -1 nogil
cdef int read_ethernet(Bytes data, PacketRef packet) except -1 nogil
cdef int read_mpls(Bytes data, PacketRef packet) except -1 nogil
cdef int read_ppp(Bytes data, PacketRef packet) except -1 nogil
