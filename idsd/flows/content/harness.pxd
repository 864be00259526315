cimport cython

from idsd.common.views cimport Bytes
from idsd.flows.content.findings cimport Findings
from idsd.flows.content.inspector cimport Inspector


@cython.final
cdef class Harness:
    cdef Inspector inspector
    cdef unsigned long long flow_id
    cdef int server_port
    cdef readonly int slot
    cdef readonly Findings findings

    cpdef feed(self, bint from_client, long long offset, Bytes data, Py_ssize_t length)
    cpdef feed_datagram(self, bint from_client, Bytes data, Py_ssize_t length)
