cimport cython

from idsd.triage.layout cimport AlarmRef, GroupRef, Limit, SeatRef, WindowRef, Word
from idsd.triage.tallies cimport Tallies

cdef enum:
    NORMAL, PROBE, DOS, R2L, U2R, ANOMALY, KINDS  # as in idsd.detect.verdicts

cdef enum:
    FREE, PENDING, HELD, OPEN

cdef enum:
    SEATS_PER_KIND = 1 << 14
    SET_SEATS = 8
    REMEMBERED_FLOWS = 1 << 20
    STANDS_OUT = 5


@cython.final
cdef class Groups:
    cdef list _memory
    cdef SeatRef _seats
    cdef GroupRef _groups
    cdef unsigned int[::1] _counted
    cdef Limit _limits[KINDS]
    cdef Word _seed, _serial
    cdef readonly Tallies tallies
    cdef readonly Word capacity, used, evicted, barred
    cdef readonly Py_ssize_t noticed, noticed_crowd

    cdef int _add(self, AlarmRef alarm) except -1 nogil
    cdef int _note_login(self, AlarmRef alarm) except -1 nogil
    cdef int _is_new(self, AlarmRef alarm, int kind) except -1 nogil
    cdef double _count(self, Py_ssize_t slot, AlarmRef alarm, bint is_new) noexcept nogil
    cdef bint _wants_look(self, Py_ssize_t slot, bint is_ripe) noexcept nogil
    cdef bint _is_lost_in(self, GroupRef group, Py_ssize_t crowd) noexcept nogil
    cdef Word _key(self, AlarmRef alarm, int kind, bint crowd) noexcept nogil
    cdef Py_ssize_t _find(self, Word key, int kind, double clock) noexcept nogil
    cdef Py_ssize_t _seat(self, AlarmRef alarm, bint crowd, Py_ssize_t member) noexcept nogil
    cdef GroupRef _at(self, Py_ssize_t slot) except NULL


cdef Py_ssize_t first_seat(Word key, int kind) noexcept nogil
cdef bint is_worth_less(SeatRef seat, SeatRef other) noexcept nogil
cdef double slide(WindowRef window, double period, double amount) noexcept nogil
