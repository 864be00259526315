from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport SideRef, Talk
from idsd.flows.content.line cimport LineRef, Text

cdef void read_request_line(Talk talk, LineRef line) noexcept nogil
cdef void read_request_header(Talk talk, LineRef line) noexcept nogil
cdef void read_response_header(Talk talk, LineRef line) noexcept nogil
cdef void send_request(Talk talk) noexcept nogil
cdef void start_response(Talk talk) noexcept nogil
cdef void end_response(Talk talk) noexcept nogil
cdef void claim_early_response(Talk talk) noexcept nogil
cdef int search_body(Talk talk, SideRef side, Bytes data, Py_ssize_t start,
                     Py_ssize_t end) except -1 nogil
cdef void search_form(Talk talk, unsigned long long name) noexcept nogil
cdef void search_page(Talk talk, unsigned long long recent) noexcept nogil
cdef bint ends_with(unsigned long long recent, Text text) noexcept nogil
cdef void judge_login(Talk talk, int request, int status, int response) noexcept nogil
cdef int oldest_request(Talk talk) noexcept nogil
cdef void read_path(Talk talk, LineRef line, Py_ssize_t at) noexcept nogil
cdef void unescape(LineRef line) noexcept nogil
