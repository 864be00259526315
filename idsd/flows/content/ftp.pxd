from idsd.flows.content.conversation cimport ConversationRef
from idsd.flows.content.line cimport LineRef

cdef void read_command(ConversationRef conversation, LineRef line) noexcept nogil
cdef void start_login(ConversationRef conversation) noexcept nogil
cdef void read_operation(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_data_address(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_reply(ConversationRef conversation, LineRef line) noexcept nogil
cdef void log_in(ConversationRef conversation) noexcept nogil
