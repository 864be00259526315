cimport cython

from idsd.features.profiles.tables cimport RowTable
from idsd.features.profiles.visit cimport VisitRef


cdef enum:
    PAGE_BYTES = 20_000  # a larger answer from a web server is a page
    PAGE_CONNECTIONS = 4  # it comes in a channel's first few


@cython.final
cdef class People:
    cdef public unsigned int count  # hosts that have browsed
    cdef public unsigned int arrivals, arrivals_from  # of those, the ones that began within half a day
    cdef public unsigned int workday_from  # the latest day on which they were a good share of all
    cdef public float upload
    cdef public unsigned int upload_day

    cdef void count_page(self, VisitRef visit, bint is_new_peer) noexcept nogil
    cdef bint is_appliance(self, VisitRef visit) noexcept nogil
    cdef void count_person(self, unsigned int now) noexcept nogil
    cdef bint is_first_workday(self, unsigned int time) noexcept nogil
    cdef bint share_web_peer(self, VisitRef visit) noexcept nogil
    cdef float largest_upload(self, RowTable hosts, unsigned int now) except -1 nogil


cdef void count_burst(VisitRef visit) noexcept nogil
