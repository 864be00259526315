cimport cython

from idsd.common.views cimport Bytes

ctypedef int[::1] Numbers
ctypedef int[:, :, ::1] Spans  # by column and row: where the cell starts, and where it ends
ctypedef unsigned long long[::1] Hashes

cdef enum:
    KEY_BITS = 11
    KEY_SLOTS = 1 << KEY_BITS  # many times the wanted columns
    UNWANTED = -1  # in place of a column
    NESTED = -2  # likewise: the key of an object that holds wanted keys
    MAX_DEPTH = 3


cdef inline unsigned long long hash_key(unsigned long long before, int byte) noexcept nogil:
    # Many sites write id_orig_h for id.orig_h.
    return (before << 7 | before >> 57) ^ (95 if byte == 46 else byte)


@cython.final
cdef class Splitter:
    cdef Bytes data, unset
    cdef Spans cells
    cdef readonly object spans, filled
    cdef Numbers key_columns, field_columns, is_filled
    cdef Hashes key_hashes
    cdef int separator, row
    cdef bint spaced_labels

    cdef int key_slot(self, unsigned long long key) except -1 nogil
    cdef int keep(self, int column, Py_ssize_t start, Py_ssize_t end) except -1 nogil
    cdef int split_fields(self, Py_ssize_t at, Py_ssize_t end) except -1 nogil
    cdef Py_ssize_t split_object(self, Py_ssize_t at, Py_ssize_t end, unsigned long long prefix, int depth) except -1 nogil
    cdef Py_ssize_t after_blanks(self, Py_ssize_t at, Py_ssize_t end) except -1 nogil
    cdef Py_ssize_t string_end(self, Py_ssize_t at, Py_ssize_t end) except -1 nogil
    cdef Py_ssize_t value_end(self, Py_ssize_t at, Py_ssize_t end) except -1 nogil
