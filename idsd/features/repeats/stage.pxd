cimport cython

from idsd.common.address cimport Address
from idsd.common.table cimport HashTable, Words
from idsd.common.views cimport Buffer
from idsd.flows.observation cimport ObservationRef

ctypedef unsigned int[::1] Tags
ctypedef Py_ssize_t[::1] Numbers


cdef enum:
    FLOODS = 16


cdef struct Weight:  # the repeats that a measured row brings to the counters, beside itself
    int repeats
    int spread  # those that followed an attempt at another host of the same subnet

ctypedef Weight* WeightRef
ctypedef Weight[::1] Weights


cdef struct Pace:  # bare attempts from new sources at one service
    double clock, attempts

ctypedef Pace* PaceRef


cdef struct Flood:  # attempts that are alike in all but their source
    unsigned long long key
    double since, last  # clocks of its first and latest attempt
    double measured_at  # the clock of its stand-in
    Weight uncounted  # the repeats since then

ctypedef Flood* FloodRef


@cython.final
cdef class Repeats:
    cdef HashTable paces
    cdef Buffer floods
    cdef Tags known_sources, flood_sources
    cdef Address previous_target
    cdef unsigned long long secret
    cdef readonly Numbers stand_ins

    cdef unsigned long long source_key(self, ObservationRef row) noexcept nogil
    cdef int flood_of(self, ObservationRef row, unsigned long long source) except -2 nogil
    cdef int is_flooded(self, unsigned long long service, double now) except -1 nogil
    cdef int find_flood(self, unsigned long long key, double now) except -2 nogil
    cdef FloodRef flood(self, int number) except NULL nogil
    cdef int is_repeat(self, FloodRef flood, ObservationRef row) except -1 nogil


cdef bint is_bare_attempt(ObservationRef row) noexcept nogil
cdef unsigned long long likeness(ObservationRef row, unsigned long long service) noexcept nogil
