cimport cython

from idsd.features.profiles.rows cimport EntryRef, HostRef, NameRef
from idsd.features.profiles.tables cimport RowTable, Sightings

ctypedef const unsigned char* Octets


@cython.final
cdef class Identities:
    cdef readonly RowTable names, hosts
    cdef public unsigned int latest_number
    cdef Sightings sightings
    cdef HostRef host

    cdef int identify(self, Octets address, Octets mac, unsigned int now, bint is_proven) except -1 nogil
    cdef int find_by_address(self, Octets address) except -1 nogil
    cdef int find_by_number(self, unsigned int number) except -1 nogil
    cdef int resolve(self, NameRef name, Octets mac, unsigned int now) except -1 nogil
    cdef int hand_over(self, HostRef host, HostRef owner, unsigned int now) except -1 nogil
    cdef int add_host(self, unsigned int now) except -1 nogil
    cdef int is_shared(self, Octets mac, Octets address) except -1 nogil


cdef void set_address_key(EntryRef key, Octets address) noexcept nogil
cdef void set_mac_key(EntryRef key, Octets mac, Octets address) noexcept nogil
cdef bint is_known(Octets mac) noexcept nogil
cdef bint may_move(HostRef host, unsigned int now) noexcept nogil
