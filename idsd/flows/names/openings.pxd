cimport cython

from idsd.common.views cimport Buffer, Bytes
from idsd.flows.flow cimport FlowRef
from idsd.flows.names.found cimport Found, FoundRef
from idsd.flows.names.pieces cimport Pieces
from idsd.flows.names.quic cimport Quic
from idsd.flows.observation cimport NAME_BYTES, ObservationRef
from idsd.flows.packet cimport PacketRef


cdef enum:  # Bits of `Flow.opening`. The server's are the client's, shifted by one.
    CLIENT_READ = 1  # its hello needs no more bytes
    SERVER_READ = 2
    CLIENT_WAITS = 4  # pieces of its hello are kept
    SERVER_WAITS = 8
    CLIENT_BEGAN = 16  # its first bytes have been seen
    SERVER_BEGAN = 32
    HAS_NAME = 64


cdef enum:
    MAX_OPENING = 8192  # bytes of a stream in which a hello may start, as after STARTTLS
    MAX_INITIALS = 8  # datagrams of a client in which its hello may come


cdef struct ServerName:
    unsigned char name[NAME_BYTES]
    unsigned short port
    unsigned short name_source

ctypedef ServerName* ServerNameRef


@cython.final
cdef class Openings:
    cdef readonly Pieces pieces
    cdef readonly Quic quic
    cdef Buffer names, messages
    cdef Found found

    cdef ServerNameRef name_in(self, int slot) except NULL nogil
    cdef int prefetch_name(self, int slot, FlowRef flow) except -1 nogil
    cdef int read_segment(self, int slot, FlowRef flow, bint from_client, long long offset, Bytes data, PacketRef packet) except -1 nogil
    cdef int read_records(self, bint from_client, Bytes data, Py_ssize_t start, Py_ssize_t end) except -1 nogil
    cdef int read_datagram(self, int slot, FlowRef flow, Bytes data, PacketRef packet) except -1 nogil
    cdef int finish_side(self, FlowRef flow, int side) except -1 nogil
    cdef int keep(self, int slot, FlowRef flow, FoundRef found) except -1 nogil
    cdef int write(self, int slot, FlowRef flow, ObservationRef row) except -1 nogil
    cdef int close(self, FlowRef flow) except -1 nogil


cdef unsigned long long key_of(FlowRef flow, int side) noexcept nogil
cdef bint is_wrong_protocol(int application, int port) noexcept nogil
