from idsd.flows.content.conversation cimport ConversationRef
from idsd.flows.content.line cimport LineRef
from idsd.flows.content.message cimport MessageRef

cdef unsigned long long add_byte(unsigned long long digest, int byte, bint is_name) noexcept nogil
cdef unsigned long long of_line(LineRef line, Py_ssize_t start, Py_ssize_t end,
                                bint is_name) noexcept nogil
cdef unsigned long long of_message(MessageRef message, long long start, long long end,
                                   bint is_name) noexcept nogil
cdef int shortened(unsigned long long digest) noexcept nogil
cdef MessageRef decode_base64(ConversationRef conversation, LineRef line,
                              Py_ssize_t start) noexcept nogil
cdef int base64_digit(int byte) noexcept nogil
cdef void read_pair(ConversationRef conversation, MessageRef message, long long start,
                    int between) noexcept nogil
cdef int read_ntlm(ConversationRef conversation, MessageRef message) noexcept nogil
cdef unsigned long long digest_user(LineRef line) noexcept nogil
