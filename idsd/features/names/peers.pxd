cimport cython

from idsd.common.address cimport Address
from idsd.common.lookahead cimport Lookahead
from idsd.common.table cimport Words
from idsd.common.world.domains cimport Domain, Domains
from idsd.features.names.rows cimport AnswerRef, ClientRef, KeyedRows, TextRef
from idsd.flows.observation cimport ObservationRef, Observations


cdef struct Choice:  # what a connection was first named by, so that its later snapshots agree
    unsigned long long connection
    unsigned long long name_id  # if DNS named it
    unsigned long long name_support

ctypedef Choice* ChoiceRef


cdef struct Described:  # what the lists say of a name that came lately
    unsigned long long name_id
    Domain domain

ctypedef Described* DescribedRef


@cython.final
cdef class PeerNames:
    cdef Domains domains
    cdef readonly KeyedRows texts, answers, supports, clients
    cdef unsigned char[::1] choices, described
    cdef Lookahead lookahead
    cdef public double last_named

    cdef int write_ids(self, Observations rows, Words name_ids) except -1 nogil
    cdef DescribedRef description_of(self, unsigned long long name_id) except NULL nogil
    cdef ChoiceRef choice_of(self, ObservationRef row) except NULL nogil
    cdef int prefetch(self, ObservationRef row, unsigned long long name_id) except -1 nogil
    cdef int write_key(self, ObservationRef row, unsigned long long name_id) except -1 nogil
    cdef int add_answer(self, ObservationRef row, unsigned long long name_id) except -1 nogil
    cdef int note_answer(self, Address address, Address client, unsigned long long name_id, double time) except -1 nogil
    cdef int name_connection(self, ObservationRef row) except -1 nogil
    cdef unsigned long long answered_name(self, Address address, Address client, double start) except? 1 nogil
    cdef int take_text(self, ObservationRef row, unsigned long long name_id) except -1 nogil
    cdef int check_name(self, ObservationRef row) except -1 nogil
    cdef int support_without_answer(self, ClientRef client, double now) noexcept nogil


cdef void count_key(ClientRef client, ObservationRef row, bint is_supported) noexcept nogil
cdef int count_bits(unsigned long long bits) noexcept nogil
