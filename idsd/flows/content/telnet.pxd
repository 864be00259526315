from idsd.flows.content.conversation cimport SideRef, Talk
from idsd.flows.content.line cimport LineRef

cdef void read_byte(Talk talk, SideRef side, int byte) noexcept nogil
cdef void read_prompt(Talk talk) noexcept nogil
cdef void read_typed(Talk talk, LineRef line) noexcept nogil
cdef void read_typed_alone(Talk talk, LineRef line) noexcept nogil
cdef void read_output(Talk talk, LineRef line) noexcept nogil
cdef void read_login_output(Talk talk, LineRef line) noexcept nogil
cdef void finish(Talk talk) noexcept nogil
