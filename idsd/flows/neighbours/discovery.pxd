from idsd.common.views cimport Bytes
from idsd.flows.observation cimport ObservationRef
from idsd.flows.observer cimport Observer
from idsd.flows.packet cimport PacketRef

cdef int read_discovery(Bytes data, PacketRef packet, Observer observer) except -1 nogil
cdef int read_options(Bytes data, Py_ssize_t at, Py_ssize_t end, ObservationRef row) except -1 nogil
