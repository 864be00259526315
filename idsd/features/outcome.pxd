from idsd.flows.flow cimport EndRef, FlowRef


cdef struct Outcome:
    EndRef source  # the end to blame, should this be an attack
    EndRef target
    bint conversed
    bint failed
    bint empty
    bint reply
    bint stalled
    bint dribbling

ctypedef Outcome* OutcomeRef


cdef void assess(FlowRef flow, OutcomeRef outcome) noexcept nogil
cdef bint has_carried(FlowRef flow, OutcomeRef outcome) noexcept nogil
cdef bint shows_handshake(FlowRef flow) noexcept nogil
cdef bint is_greeting_port(int port) noexcept nogil
cdef bint is_backwards(FlowRef flow, bint conversed) noexcept nogil
cdef bint is_reply(FlowRef flow, EndRef source, EndRef target) noexcept nogil
cdef bint is_for_admins(FlowRef flow, OutcomeRef outcome) noexcept nogil
cdef bint is_stalled(FlowRef flow, OutcomeRef outcome) noexcept nogil
