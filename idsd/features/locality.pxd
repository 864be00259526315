cimport cython

from idsd.common.address cimport Address
from idsd.common.table cimport Words

ctypedef unsigned char[:, ::1] ByteColumns


@cython.final
cdef class Locality:
    cdef Words networks  # four words each: the address and the mask, high and low
    cdef bint trusts_feed

    cdef int is_home(self, Address address) except -1 nogil
