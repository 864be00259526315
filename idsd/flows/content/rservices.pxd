from idsd.flows.content.conversation cimport SideRef, ConversationRef
from idsd.flows.content.line cimport LineRef

cdef void read_byte(ConversationRef conversation, SideRef side, int byte) noexcept nogil
cdef void read_field(ConversationRef conversation, LineRef line) noexcept nogil
