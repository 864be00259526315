from idsd.flows.content.conversation cimport ConversationRef, SideRef
from idsd.flows.content.line cimport LineRef
from idsd.flows.content.message cimport MessageRef
from idsd.flows.content.service cimport ServiceRef

cdef struct State:
    unsigned long long previous_word  # its digest as a name
    int open_logins, other_commands
    int word_count, auth_words  # of the current command: all, and those from AUTH on
    bint expects_word, is_hello

ctypedef State* StateRef

cdef void declare(ServiceRef service) noexcept nogil
cdef bint has_port(int port) noexcept nogil
cdef bint recognises(MessageRef opening, bint from_client, int port) noexcept nogil
cdef void read_line(ConversationRef conversation, SideRef side, LineRef line) noexcept nogil
cdef void read_word(ConversationRef conversation, LineRef line, Py_ssize_t start,
                    Py_ssize_t end) noexcept nogil
cdef void read_reply(ConversationRef conversation, LineRef line) noexcept nogil
