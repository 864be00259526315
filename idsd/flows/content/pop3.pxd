from idsd.flows.content.conversation cimport Talk
from idsd.flows.content.line cimport LineRef

cdef void read_command(Talk talk, LineRef line) noexcept nogil
cdef void read_reply(Talk talk, LineRef line) noexcept nogil
cdef void settle(Talk talk, bint accepted) noexcept nogil
