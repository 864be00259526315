from idsd.flows.content.conversation cimport ConversationRef

cdef void search_call(ConversationRef conversation, unsigned long long recent,
                      int byte) noexcept nogil
cdef void search_response(ConversationRef conversation, unsigned long long recent) noexcept nogil
cdef bint refuses_login(unsigned long long recent) noexcept nogil
