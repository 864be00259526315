cimport cython

from idsd.common.table cimport HashTable
from idsd.common.views cimport Buffer, Bytes
from idsd.flows.packet cimport Packet, PacketRef
from idsd.flows.schedule cimport Schedule


cdef struct Datagram:
    Packet first  # the fragment that arrived first
    int total  # known once the last fragment is in, else 0
    int highest  # the furthest byte so far
    int units  # distinct 8-byte units received
    int kept  # bytes at the start that were really captured
    int header  # length of the IP header that is kept
    unsigned char received[2048]  # a bit for each unit, to twice the legal length

ctypedef Datagram* DatagramRef


@cython.final
cdef class Fragments:
    cdef readonly HashTable table
    cdef Schedule waiting
    cdef Buffer heads
    cdef int head_bytes
    cdef unsigned long long secret

    cdef int add(self, Bytes data, PacketRef packet, double now) except -2 nogil
    cdef bint mark(self, DatagramRef datagram, PacketRef packet) noexcept nogil
    cdef int keep(self, Bytes data, PacketRef packet, int slot) except -1 nogil
    cdef int unpack(self, int slot, PacketRef packet) except -1 nogil
