from idsd.common.views cimport Buffer, Bytes

ctypedef const long long[:, ::1] Cells  # by column and row
ctypedef const Py_ssize_t[::1] Positions

cdef inline Py_ssize_t put_word(
    Buffer out, Py_ssize_t at, Bytes letters, Py_ssize_t start, Py_ssize_t end
) except -1 nogil
cdef inline Py_ssize_t put_number(
    Buffer out, Py_ssize_t at, unsigned long long digits, Py_ssize_t decimals, bint trims
) except -1 nogil
