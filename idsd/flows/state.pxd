from idsd.flows.flow cimport EndRef, FlowRef

cdef int connection_state(FlowRef flow) noexcept nogil
cdef int tcp_state(EndRef orig, EndRef resp) noexcept nogil
cdef bint is_closed(FlowRef flow) noexcept nogil
cdef bint has_conversed(FlowRef flow) noexcept nogil
cdef bint shows_conversation(EndRef end, EndRef peer) noexcept nogil
cdef bint originator_is_server(FlowRef flow) noexcept nogil
