from idsd.flows.content.conversation cimport Talk
from idsd.flows.content.line cimport LineRef

cdef void run_commands(Talk talk, LineRef line, Py_ssize_t at) noexcept nogil
cdef bint switches_user(LineRef line, Py_ssize_t at) noexcept nogil
cdef void read_result(Talk talk, LineRef line) noexcept nogil
cdef void see_shell_prompt(Talk talk, int sign) noexcept nogil
cdef void become_root(Talk talk) noexcept nogil
cdef void run_command(Talk talk, LineRef line, Py_ssize_t start, Py_ssize_t end) noexcept nogil
cdef Py_ssize_t command_end(LineRef line, Py_ssize_t at) noexcept nogil
cdef Py_ssize_t program_start(LineRef line, Py_ssize_t start, Py_ssize_t end) noexcept nogil
