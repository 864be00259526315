from idsd.flows.packet cimport PacketRef

cdef bint is_server_port(int protocol, int port) noexcept nogil
cdef bint comes_from_responder(PacketRef packet) noexcept nogil
