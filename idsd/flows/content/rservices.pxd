from idsd.flows.content.conversation cimport SideRef, Talk
from idsd.flows.content.line cimport LineRef

cdef void read_byte(Talk talk, SideRef side, int byte) noexcept nogil
cdef void read_field(Talk talk, LineRef line) noexcept nogil
