from idsd.common.views cimport Bytes
from idsd.flows.content.conversation cimport SideRef, ConversationRef

cdef enum Phase:
    BANNER = 0
    KEY_EXCHANGE
    ENCRYPTED
    LOST

cdef int read(ConversationRef conversation, SideRef side, Bytes data, Py_ssize_t start, Py_ssize_t captured,
              Py_ssize_t length) except -1 nogil
cdef void handle_gap(ConversationRef conversation, SideRef side, long long size) noexcept nogil
cdef long long read_header(SideRef side) noexcept nogil
cdef int assume_newkeys(SideRef side) noexcept nogil
