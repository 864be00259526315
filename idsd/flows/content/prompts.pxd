from idsd.flows.content.line cimport LineRef

cdef enum Prompt:
    NO_PROMPT = 0
    NAME_PROMPT
    PASSWORD_PROMPT
    SHELL_PROMPT

cdef int login_prompt(LineRef line) noexcept nogil
cdef int last_symbol(LineRef line) noexcept nogil
cdef bint is_shell_prompt(LineRef line) noexcept nogil
cdef Py_ssize_t leading_prompt(LineRef line) noexcept nogil
