cimport cython

from idsd.triage.layout cimport MAX_FAMILIES, AlarmRef, GroupRef, Policy, SlotRef, WindowRef, Word
from idsd.triage.tallies cimport Tallies

cdef enum:
    FREE, PENDING, HELD, OPEN

cdef enum:
    SLOTS_PER_FAMILY = 1 << 14
    SET_SLOTS = 8
    REMEMBERED_FLOWS = 1 << 20
    STANDS_OUT = 5  # a member with over one part in so many of an aggregate gets its own incident
    NORMAL = 0  # as in idsd.detect.verdicts
    # What is remembered of a connection: a bit for each family that counted it, and these two.
    DECISIVE_BIT = MAX_FAMILIES
    LOGIN_BIT = MAX_FAMILIES + 1


@cython.final
cdef class Groups:
    cdef list _memory
    cdef SlotRef _slots
    cdef GroupRef _groups
    cdef Word[::1] _counted
    cdef Policy _policies[MAX_FAMILIES]
    cdef int _families
    cdef Word _seed, _serial
    cdef readonly Tallies tallies
    cdef readonly Word capacity, used, evicted, barred
    cdef readonly Py_ssize_t noticed, noticed_aggregate

    cdef int _add(self, AlarmRef alarm) except -1 nogil
    cdef int _note_login(self, AlarmRef alarm) except -1 nogil
    cdef void _count_login(self, AlarmRef alarm, int family) noexcept nogil
    cdef int _is_new(self, AlarmRef alarm, int bit, bint recounts) except -1 nogil
    cdef double _count(self, Py_ssize_t slot, AlarmRef alarm, bint is_new) noexcept nogil
    cdef bint _wants_notice(self, Py_ssize_t slot, bint is_at_threshold) noexcept nogil
    cdef bint _is_part_of(self, GroupRef group, Py_ssize_t aggregate) noexcept nogil
    cdef Word _key(self, AlarmRef alarm, int family, bint aggregate) noexcept nogil
    cdef Py_ssize_t _find(self, Word key, int family, double clock) noexcept nogil
    cdef Py_ssize_t _claim(self, AlarmRef alarm, bint aggregate, Py_ssize_t member) noexcept nogil
    cdef GroupRef _at(self, Py_ssize_t slot) except NULL


cdef Py_ssize_t first_slot(Word key, int family) noexcept nogil
cdef bint is_worth_less(SlotRef entry, SlotRef other) noexcept nogil
cdef double slide(WindowRef window, double period, double amount) noexcept nogil
