from idsd.common.views cimport Bytes
from idsd.flows.packet cimport PacketRef


cdef inline int le16(Bytes data, Py_ssize_t at) except -1 nogil:
    return data[at + 1] << 8 | data[at]


cdef int read_radiotap(Bytes data, PacketRef packet) except -1 nogil
cdef int read_wifi(Bytes data, PacketRef packet) except -1 nogil
