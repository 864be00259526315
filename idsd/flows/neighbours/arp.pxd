from idsd.common.views cimport Bytes
from idsd.flows.observer cimport Observer
from idsd.flows.packet cimport PacketRef

cdef int read_arp(Bytes data, PacketRef packet, Observer observer) except -1 nogil
