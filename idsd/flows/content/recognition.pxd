from idsd.flows.content.line cimport LineRef

cdef enum:
    UNDECIDED = -1
    OPENING_BYTES = 24  # what the protocols of services/ are recognised by

cdef int recognise(LineRef opening, bint from_client, int server_port) noexcept nogil
cdef bint starts_request(LineRef line) noexcept nogil
cdef int by_client(LineRef opening, int server_port) noexcept nogil
cdef int by_server(LineRef opening, int server_port) noexcept nogil
cdef int by_port(int server_port) noexcept nogil
