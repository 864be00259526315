from idsd.flows.content.conversation cimport ConversationRef
from idsd.flows.content.line cimport LineRef

cdef void read_request_line(ConversationRef conversation, LineRef line) noexcept nogil
cdef void read_path(ConversationRef conversation, LineRef line, Py_ssize_t at) noexcept nogil
cdef void unescape(LineRef line) noexcept nogil
cdef void read_request_header(ConversationRef conversation, LineRef line) noexcept nogil
cdef bint read_credentials(ConversationRef conversation, LineRef line,
                           Py_ssize_t scheme) noexcept nogil
cdef void send_request(ConversationRef conversation) noexcept nogil
cdef int oldest_request(ConversationRef conversation) noexcept nogil
cdef void start_response(ConversationRef conversation) noexcept nogil
cdef void claim_early_response(ConversationRef conversation) noexcept nogil
cdef void read_response_header(ConversationRef conversation, LineRef line) noexcept nogil
cdef void end_response(ConversationRef conversation) noexcept nogil
cdef void judge_login(ConversationRef conversation, int request, int status,
                      int response) noexcept nogil
