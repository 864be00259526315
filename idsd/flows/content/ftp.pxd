from idsd.flows.content.conversation cimport Talk
from idsd.flows.content.line cimport LineRef

cdef void read_command(Talk talk, LineRef line) noexcept nogil
cdef void read_reply(Talk talk, LineRef line) noexcept nogil
cdef void read_password(Talk talk) noexcept nogil
cdef void read_operation(Talk talk, LineRef line) noexcept nogil
cdef void read_data_address(Talk talk, LineRef line) noexcept nogil
cdef void log_in(Talk talk) noexcept nogil
