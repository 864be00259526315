from idsd.detect.runs cimport Column, Positions


cdef int copy_capped(Column column, Positions rows, float cap, float* out) except -1 nogil
cdef void rescale(float* values, Py_ssize_t count, float centre, float scale) noexcept nogil
