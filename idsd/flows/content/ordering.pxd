from idsd.common.views cimport Buffer, Bytes
from idsd.flows.content.conversation cimport SideRef, ConversationRef

cdef int add_segment(ConversationRef conversation, SideRef side, Buffer store, Py_ssize_t held_at, long long offset,
                Bytes data, Py_ssize_t start, Py_ssize_t captured, Py_ssize_t length) except -1 nogil
cdef int release(ConversationRef conversation, Bytes store, long long up_to) except -1 nogil
cdef int hold(ConversationRef conversation, Buffer store, Py_ssize_t held_at, long long offset,
              Bytes data, Py_ssize_t start, Py_ssize_t captured, Py_ssize_t length) except -1 nogil
cdef int deliver(ConversationRef conversation, SideRef side, long long offset,
                 Bytes data, Py_ssize_t start, Py_ssize_t captured, Py_ssize_t length) except -1 nogil
