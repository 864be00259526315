from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport SideRef, ConversationRef

cdef int read(ConversationRef conversation, SideRef side, Bytes data, Py_ssize_t start, Py_ssize_t captured,
              Py_ssize_t length) except -1 nogil
cdef void handle_gap(ConversationRef conversation, SideRef side, long long size) noexcept nogil
cdef void finish(ConversationRef conversation) noexcept nogil
cdef int choose_protocol(ConversationRef conversation, SideRef side, Bytes data, Py_ssize_t start,
                Py_ssize_t captured) except -1 nogil
