from idsd.flows.content.conversation cimport ConversationRef
from idsd.flows.content.line cimport LineRef

cdef void read_command(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_reply(ConversationRef conversation, LineRef line) noexcept nogil
