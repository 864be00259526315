from idsd.exports.connection cimport ConnectionRef, SideRef
from idsd.flows.logged cimport LogRow


cdef void write_row(ConnectionRef connection, bint hides_replies, LogRow* row) noexcept nogil
cdef void write_counts(ConnectionRef connection, LogRow* row) noexcept nogil
cdef void write_history(ConnectionRef connection, LogRow* row) noexcept nogil
