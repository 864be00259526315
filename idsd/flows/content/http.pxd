from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport ConversationRef, SideRef

cdef enum Phase:
    START_LINE = 0
    HEADERS
    BODY
    CHUNK_SIZE
    TRAILERS
    LOST

cdef int read(ConversationRef conversation, SideRef side, Bytes data, Py_ssize_t start,
              Py_ssize_t captured, Py_ssize_t length) except -1 nogil
cdef void forget_password(ConversationRef conversation, SideRef side) noexcept nogil
cdef void handle_gap(ConversationRef conversation, SideRef side) noexcept nogil
cdef bint request_is_open(ConversationRef conversation) noexcept nogil
cdef bint starts_message(SideRef side) noexcept nogil
cdef void read_line(ConversationRef conversation, SideRef side) noexcept nogil
cdef void read_start_line(ConversationRef conversation, SideRef side) noexcept nogil
cdef void read_header(ConversationRef conversation, SideRef side) noexcept nogil
cdef void end_head(ConversationRef conversation, SideRef side) noexcept nogil
cdef void end_message(ConversationRef conversation, SideRef side) noexcept nogil
