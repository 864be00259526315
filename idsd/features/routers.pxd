cimport cython

from idsd.common.address cimport Address
from idsd.common.table cimport HashTable


cdef struct Sender:  # one MAC address, in one version of IP; routers.SENDER mirrors it
    unsigned long long subnet  # of its latest packet
    unsigned long long is_router

ctypedef Sender* SenderRef


@cython.final
cdef class Routers:
    cdef HashTable senders
    cdef unsigned long long secret

    cdef int note_packet(self, unsigned long long mac, Address address) except -1 nogil
    cdef int note_advertisement(self, unsigned long long mac, Address address) except -1 nogil
    cdef int has(self, unsigned long long mac, Address address) except -1 nogil
    cdef SenderRef sender(self, unsigned long long mac, Address address) except NULL nogil
