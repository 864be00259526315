cimport cython

from idsd.common.views cimport Bytes
from idsd.flows.flow cimport EndRef, FlowRef
from idsd.flows.lifecycle cimport Lifecycle
from idsd.flows.packet cimport PacketRef


@cython.final
cdef class Connections:
    cdef readonly Lifecycle lifecycle
    cdef readonly unsigned long long opened
    cdef public unsigned long long serial
    cdef unsigned long long secret
    cdef unsigned int worker, workers

    cdef bint owns(self, PacketRef packet) noexcept nogil
    cdef unsigned long long new_id(self) noexcept nogil
    cdef unsigned long long key_of(self, PacketRef packet) noexcept nogil
    cdef FlowRef follow(self, Bytes data, PacketRef packet, double now, double stamp) except NULL nogil
    cdef int find(self, Bytes data, PacketRef packet) except -2 nogil
    cdef int begin(self, Bytes data, PacketRef packet, FlowRef flow) except -1 nogil
    cdef int follow_tcp(self, Bytes data, PacketRef packet, int slot, double pause) except -1 nogil
    cdef int follow_datagram(self, Bytes data, PacketRef packet, int slot) except -1 nogil
    cdef int take_requests(self, Bytes data, PacketRef packet, FlowRef flow) except -1 nogil
    cdef int refuse_quoted(self, Bytes data, PacketRef error) except -1 nogil


cdef EndRef sender_of(FlowRef flow, PacketRef packet) noexcept nogil
cdef int is_second_host(Bytes data, PacketRef packet, FlowRef flow) except -1 nogil
cdef bint is_client(PacketRef packet, EndRef first_sender) noexcept nogil
cdef void swap_ends(FlowRef flow) noexcept nogil
