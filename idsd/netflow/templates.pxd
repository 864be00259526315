cimport cython

from idsd.common.table cimport HashTable
from idsd.common.views cimport Bytes
from idsd.netflow.values cimport ValuesRef


cdef enum:
    MAX_STEPS = 128
    VARIABLE = 65535  # in place of a length: each record gives its own
    V9_TEMPLATES = 0, V9_OPTIONS = 1, IPFIX_TEMPLATES = 2, IPFIX_OPTIONS = 3  # set IDs
    FIRST_TEMPLATE_ID = 256


cdef struct Step:  # one field, or a run of unused ones
    unsigned short length
    unsigned char field


cdef struct Template:
    unsigned long long present
    int least_length  # of a record; 0 if the template is unusable
    int count
    bint is_options
    Step steps[MAX_STEPS]

ctypedef Template* TemplateRef


@cython.final
cdef class Templates:
    cdef readonly HashTable table
    cdef Template version_5
    cdef Bytes fields, reverse_fields

    cdef int read_set(self, Bytes data, Py_ssize_t at, Py_ssize_t end, int set_id, unsigned long long stream, int port) except -1 nogil
    cdef Py_ssize_t read_fields(self, Bytes data, Py_ssize_t at, Py_ssize_t end, int count, bint is_ipfix, TemplateRef template) except -2 nogil
    cdef TemplateRef find(self, unsigned long long stream, int port, int template_id) except <TemplateRef>1 nogil


cdef bint add_step(TemplateRef template, int field, int length) noexcept nogil
cdef Py_ssize_t read_record(TemplateRef template, Bytes data, Py_ssize_t at, Py_ssize_t end, ValuesRef values) except -2 nogil
