from idsd.flows.content.conversation cimport SideRef

# What a byte turned out to be.
cdef enum ByteKind:
    PROTOCOL_BYTE = 0
    KEY
    LINE_END

cdef int apply_byte(SideRef side, int byte) noexcept nogil
cdef bint is_option(SideRef side, int byte) noexcept nogil
cdef bint is_escape(SideRef side, int byte) noexcept nogil
cdef void edit(SideRef side, int byte) noexcept nogil
