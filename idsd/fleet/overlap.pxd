cimport cython

from idsd.common.table cimport HashTable
from idsd.flows.observation cimport ObservationRef

ctypedef unsigned long long Word
ctypedef int[::1] Slots


# The most that any sensor has seen of what one end sent.
cdef struct Side:
    Word packets, bytes, payload
    unsigned char state, outcome  # as the sensor of that side alone has them

ctypedef Side* SideRef


cdef struct Connection:
    Word id  # in the fleet
    Word reporter_id  # at the sensor that reports it
    double start, last  # in that sensor's latest row
    Side sides[2]  # by the order of the ends' hashes
    Word joined_packets, joined_bytes  # of the other sensor's side, in rows so far
    unsigned short reporter, witness  # sensors; the witness is the latest other one, or 0
    unsigned short refused_logins, accepted_logins  # in rows so far
    unsigned char rank  # of the reporter's view
    unsigned char is_reported

ctypedef Connection* ConnectionRef


@cython.final
cdef class Overlap:
    cdef readonly HashTable table
    cdef readonly Word connections, duplicates, joined
    cdef Word secret, latest_id
    cdef int side
    cdef readonly object witnesses
    cdef unsigned short[:, ::1] witness_ring

    cdef Word key_of(self, ObservationRef row) noexcept nogil
    cdef int note_row(self, ObservationRef row) except -2 nogil
    cdef int resolve_row(self, ObservationRef row, ConnectionRef known) except -1 nogil
    cdef int join(self, ObservationRef row, ConnectionRef known) except -1 nogil


cdef bint is_same(ObservationRef row, ConnectionRef known) noexcept nogil
cdef int rank_of(ObservationRef row) noexcept nogil
cdef void note_side(SideRef side, Word packets, Word size, Word payload) noexcept nogil
cdef void join_outcome(ObservationRef row, SideRef other) noexcept nogil
cdef void keep_logins_only(ObservationRef row) noexcept nogil
