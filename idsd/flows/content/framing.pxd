from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport ConversationRef, SideRef
from idsd.flows.content.message cimport MessageRef
from idsd.flows.content.service cimport ServiceRef

cdef int read(ConversationRef conversation, SideRef side, Bytes data, Py_ssize_t start,
              Py_ssize_t captured, Py_ssize_t length) except -1 nogil
cdef int read_lines(ConversationRef conversation, SideRef side, Bytes data, Py_ssize_t at,
                    Py_ssize_t end) except -1 nogil
cdef void end_line(ConversationRef conversation, SideRef side) noexcept nogil
cdef int read_messages(ConversationRef conversation, SideRef side, Bytes data, long long at,
                       Py_ssize_t captured_end, Py_ssize_t end) except -1 nogil
cdef long long message_size(ConversationRef conversation, SideRef side, ServiceRef service,
                            MessageRef message) noexcept nogil
cdef void handle_gap(ConversationRef conversation, SideRef side) noexcept nogil
cdef void finish(ConversationRef conversation) noexcept nogil
