from idsd.flows.content.conversation cimport ConversationRef
from idsd.flows.content.line cimport LineRef

cdef void run_commands(ConversationRef conversation, LineRef line, Py_ssize_t at) noexcept nogil
cdef bint switches_user(LineRef line, Py_ssize_t at) noexcept nogil
cdef void read_result(ConversationRef conversation, LineRef line) noexcept nogil
cdef void see_shell_prompt(ConversationRef conversation, int symbol) noexcept nogil
cdef void become_root(ConversationRef conversation) noexcept nogil
cdef void run_command(ConversationRef conversation, LineRef line, Py_ssize_t start, Py_ssize_t end) noexcept nogil
cdef Py_ssize_t command_end(LineRef line, Py_ssize_t at) noexcept nogil
cdef Py_ssize_t program_start(LineRef line, Py_ssize_t start, Py_ssize_t end) noexcept nogil
