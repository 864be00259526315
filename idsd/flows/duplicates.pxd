cimport cython

from idsd.common.views cimport Buffer, Bytes
from idsd.flows.packet cimport PacketRef


cdef struct Sighting:
    unsigned long long signature
    double time

ctypedef Sighting* SightingRef


cdef struct Signature:
    unsigned long long value
    SightingRef latest  # of all packets that share its slot

ctypedef Signature* SignatureRef


@cython.final
cdef class Duplicates:
    cdef Buffer sightings

    cdef int sign(self, Bytes data, PacketRef packet, Py_ssize_t start, SignatureRef out) except -1 nogil
    cdef bint is_copy(self, SignatureRef signature, double now) noexcept nogil
