# A batch is larger than the CPU's own cache, so each stage would wait for each of its rows.

from idsd.common.views cimport Matrix, prefetch
from idsd.flows.observation cimport Observation, ObservationRef


cdef enum:
    CACHE_LINE = 64
    PREFETCHED_ROW = 8


cdef inline void prefetch_later_row(ObservationRef row) noexcept nogil:
    """Starts to load a row a little after this one. Past the batch's end that does no harm."""
    cdef unsigned char* later = <unsigned char*>(row + PREFETCHED_ROW)
    cdef size_t line
    for line in range(sizeof(Observation) // CACHE_LINE):
        prefetch(later + line * CACHE_LINE)


cdef inline void prefetch_later_ends(ObservationRef row) noexcept nogil:
    """The same for a stage that reads only addresses and flags, and so gets there sooner."""
    cdef ObservationRef later = row + 3 * PREFETCHED_ROW
    prefetch(later.src)
    prefetch(later.dst)
    prefetch(later.src_mac)
    prefetch(&later.topic)
    prefetch(&later.has_news)


cdef inline int prefetch_columns(Matrix columns, Py_ssize_t at) except -1 nogil:
    """For a stage that writes each row to many columns. Each row loads a few of their lines."""
    cdef Py_ssize_t per_line = CACHE_LINE // sizeof(float)
    cdef Py_ssize_t column = at % per_line
    while column < columns.shape[0]:
        prefetch(&columns[column, at] + 2 * per_line)
        column += per_line
    return 0
