cimport cython

from idsd.common.views cimport Buffer, Bytes
from idsd.flows.flow cimport FlowRef
from idsd.flows.packet cimport PacketRef


@cython.final
cdef class EvidenceRing:
    cdef unsigned long long[::1] flow_ids
    cdef long long[::1] latest, previous
    cdef double[::1] times
    cdef int[::1] lengths, kept
    cdef Buffer heads
    cdef readonly Py_ssize_t slots, written
    cdef Py_ssize_t slot_bytes
    cdef bint with_payload

    cdef int keep(self, Bytes data, PacketRef packet, FlowRef flow, double stamp) except -1 nogil
