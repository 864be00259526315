from idsd.flows.content.conversation cimport ConversationRef
from idsd.flows.content.line cimport LineRef

# What the client's next line holds.
cdef enum SaslResponse:
    NOTHING = 0
    PLAIN
    NAME
    PASSWORD

cdef void start(ConversationRef conversation, LineRef line, Py_ssize_t at) noexcept nogil
cdef void read_response(ConversationRef conversation, LineRef line, Py_ssize_t at) noexcept nogil
