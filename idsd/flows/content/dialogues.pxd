from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport SideRef, ConversationRef
from idsd.flows.content.line cimport LineRef

cdef int read(ConversationRef conversation, SideRef side, Bytes data, Py_ssize_t start, Py_ssize_t captured,
              Py_ssize_t length) except -1 nogil
cdef void end_line(ConversationRef conversation, SideRef side) noexcept nogil
cdef void read_command(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_reply(ConversationRef conversation, LineRef line) noexcept nogil
