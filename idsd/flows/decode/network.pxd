from idsd.common.views cimport Bytes
from idsd.flows.packet cimport PacketRef

cdef int read_ip(Bytes data, PacketRef packet) except -1 nogil
cdef int read_ipv4(Bytes data, PacketRef packet) except -1 nogil
cdef int read_ipv6(Bytes data, PacketRef packet) except -1 nogil
cdef int read_extensions(Bytes data, PacketRef packet) except -1 nogil
cdef void limit_to(PacketRef packet, Py_ssize_t wire_end) noexcept nogil
