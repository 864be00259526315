from idsd.flows.content.conversation cimport ConversationRef
from idsd.flows.content.findings cimport FindingsRef
from idsd.flows.content.line cimport LineRef

cdef void name_account(ConversationRef conversation, LineRef line, Py_ssize_t at) noexcept nogil
cdef void read_password(ConversationRef conversation, LineRef line, Py_ssize_t at) noexcept nogil
cdef void refuse(ConversationRef conversation) noexcept nogil
cdef void refuse_inferred(ConversationRef conversation) noexcept nogil
cdef void count_refusal(FindingsRef findings, unsigned long long name_digest,
                        unsigned long long password_digest) noexcept nogil
cdef void count_acceptance(FindingsRef findings) noexcept nogil
cdef void accept(ConversationRef conversation) noexcept nogil
cdef void count_root(ConversationRef conversation) noexcept nogil
cdef bint names_access_file(LineRef line) noexcept nogil
