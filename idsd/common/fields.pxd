from cpython.buffer cimport PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer

cdef enum:
    BLOCK_ROWS = 32  # so many stay in the CPU's first cache while each field is copied


cdef struct Cursor:
    unsigned char* at
    Py_ssize_t step


cdef struct Copy:  # of one field
    Cursor source, target
    Py_ssize_t size

ctypedef Copy* CopyRef


cdef inline Cursor cursor_of(column, bint writes) except *:
    """Valid while the column lives."""
    cdef Py_buffer view
    PyObject_GetBuffer(column, &view, PyBUF_STRIDES | PyBUF_WRITABLE * writes)
    cdef Cursor cursor = Cursor(<unsigned char*>view.buf, view.strides[0])
    PyBuffer_Release(&view)
    return cursor


cdef void copy_block(CopyRef copy, Py_ssize_t rows) noexcept nogil
cdef void copy_items(CopyRef copy, Py_ssize_t rows, Py_ssize_t size) noexcept nogil
