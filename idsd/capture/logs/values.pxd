from idsd.common.views cimport Buffer, Bytes, checked, prefetch

ctypedef const int[:, :] Column  # by row: where the cell starts, and where it ends
ctypedef int[:, ::1] Spans  # likewise
ctypedef unsigned long long[::1] Digests
ctypedef double[::1] Doubles
ctypedef int[::1] Numbers
ctypedef unsigned char[:, ::1] ByteRows

cdef extern from "<arpa/inet.h>":
    int AF_INET, AF_INET6
    int inet_pton(int family, const char* text, void* address) noexcept nogil


cdef enum:
    PREFETCHED_ROWS = 8


cdef inline int prefetch_ahead(Bytes data, Column cells, Py_ssize_t row) except -1 nogil:
    """Starts to load a later cell. A column's cells are a line apart, so each is a cache miss."""
    if row + PREFETCHED_ROWS < len(cells) and cells[row + PREFETCHED_ROWS, 0] < len(data):
        prefetch(&data[cells[row + PREFETCHED_ROWS, 0]])
    return 0


cdef inline int digits_at(Bytes data, Py_ssize_t at, int count) except -2 nogil:
    """The number that these characters spell, or -1 if one is not a digit."""
    cdef const unsigned char* text = checked(data, at, count)
    cdef int number = 0, index
    for index in range(count):
        if not c"0" <= text[index] <= c"9":
            return -1
        number = 10 * number + text[index] - c"0"
    return number


cdef double iso_time(Bytes data, Py_ssize_t at, Py_ssize_t end) except -1 nogil
cdef int parse_address(Bytes data, Py_ssize_t start, Py_ssize_t end, Buffer text, unsigned char* address) except -1 nogil
