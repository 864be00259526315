from idsd.common.views cimport Bytes

ctypedef const int[:, :] Column  # by row: where the cell starts, and where it ends
ctypedef double[::1] Doubles
ctypedef int[::1] Numbers
ctypedef unsigned char[:, ::1] ByteRows

cdef extern from "<arpa/inet.h>":
    int AF_INET, AF_INET6
    int inet_pton(int family, const char* text, void* address) noexcept nogil
