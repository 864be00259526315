cimport cython

from idsd.common.table cimport HashTable, Words
from idsd.features.routers cimport Routers
from idsd.flows.observation cimport ObservationRef


cdef enum:
    VLANS = 4096


cdef struct Sighting:  # of one address, as a source; tenants.SIGHTING mirrors it
    double clock
    unsigned long long mac, vlan

ctypedef Sighting* SightingRef


@cython.final
cdef class Tenants:
    cdef HashTable sightings
    cdef Routers routers
    cdef unsigned long long secret
    cdef Words witnesses

    cdef int note(self, ObservationRef row) except -1 nogil
