from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport SideRef, ConversationRef
from idsd.flows.content.line cimport LineRef, Text

cdef void read_request_line(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_request_header(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_response_header(ConversationRef conversation, LineRef line) noexcept nogil
cdef void send_request(ConversationRef conversation) noexcept nogil
cdef void start_response(ConversationRef conversation) noexcept nogil
cdef void end_response(ConversationRef conversation) noexcept nogil
cdef void claim_early_response(ConversationRef conversation) noexcept nogil
cdef int search_body(ConversationRef conversation, SideRef side, Bytes data, Py_ssize_t start,
                     Py_ssize_t end) except -1 nogil
cdef void search_form(ConversationRef conversation, unsigned long long name) noexcept nogil
cdef void search_page(ConversationRef conversation, unsigned long long recent) noexcept nogil
cdef bint ends_with(unsigned long long recent, Text text) noexcept nogil
cdef void judge_login(ConversationRef conversation, int request, int status, int response) noexcept nogil
cdef int oldest_request(ConversationRef conversation) noexcept nogil
cdef void read_path(ConversationRef conversation, LineRef line, Py_ssize_t at) noexcept nogil
cdef void unescape(LineRef line) noexcept nogil
