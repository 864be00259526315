from idsd.flows.content.conversation cimport SideRef, ConversationRef
from idsd.flows.content.line cimport LineRef

cdef void read_byte(ConversationRef conversation, SideRef side, int byte) noexcept nogil
cdef void read_prompt(ConversationRef conversation) noexcept nogil
cdef void read_typed(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_typed_alone(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_output(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_login_output(ConversationRef conversation, LineRef line) noexcept nogil
cdef void finish(ConversationRef conversation) noexcept nogil
