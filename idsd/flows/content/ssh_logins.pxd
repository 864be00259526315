from idsd.flows.content.conversation cimport ConversationRef

cdef void read_encrypted(ConversationRef conversation, bint from_client, int size) noexcept nogil
cdef void finish(ConversationRef conversation) noexcept nogil
cdef void read_request(ConversationRef conversation, int size) noexcept nogil
cdef bint may_ask_for_prompt(ConversationRef conversation, int size) noexcept nogil
cdef void read_reply(ConversationRef conversation, int size) noexcept nogil
cdef bint precedes_login(ConversationRef conversation, int size) noexcept nogil
cdef bint may_be_service_size(int size) noexcept nogil
cdef int refused_tries(ConversationRef conversation) noexcept nogil
cdef void log_in(ConversationRef conversation) noexcept nogil
