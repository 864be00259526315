from idsd.flows.flow cimport EndRef, FlowRef
from idsd.flows.observation cimport ObservationRef

cdef void write_outcome(FlowRef flow, bint final, ObservationRef row) noexcept nogil
cdef int what_shows(FlowRef flow) noexcept nogil
cdef bint may_have_carried_data(FlowRef flow, EndRef source, EndRef target) noexcept nogil
cdef bint shows_handshake(FlowRef flow) noexcept nogil
cdef bint is_greeting_port(int port) noexcept nogil
cdef bint is_reversed(FlowRef flow, bint conversed) noexcept nogil
cdef bint is_reply(FlowRef flow, EndRef source, EndRef target) noexcept nogil
cdef bint is_stalled(FlowRef flow, EndRef target, bint empty) noexcept nogil
cdef bint is_slow(FlowRef flow, EndRef source, EndRef target) noexcept nogil
