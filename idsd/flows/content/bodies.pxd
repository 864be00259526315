from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport ConversationRef, SideRef

cdef int search_body(ConversationRef conversation, SideRef side, Bytes data, Py_ssize_t start,
                     Py_ssize_t end) except -1 nogil
cdef void read_value(ConversationRef conversation, int byte) noexcept nogil
cdef void search_form(ConversationRef conversation, unsigned long long name,
                      int byte) noexcept nogil
cdef bint is_user_field(unsigned long long name) noexcept nogil
cdef void search_page(ConversationRef conversation, unsigned long long recent) noexcept nogil
