from idsd.common.table cimport HashTable


cdef enum:
    SUFFIX = 1
    WILDCARD = 2  # each name directly under it is a suffix
    EXCEPTION = 4  # but this one is not
    SERVICE = 8  # one of REPUTATION_SERVICES
    WEB_SITE = 16  # one of WEB_SITES


cdef inline unsigned long long extend(unsigned long long digest, unsigned char byte) noexcept nogil:
    digest = (digest + byte + 1) * 0x9E3779B97F4A7C15ULL
    return digest ^ digest >> 32


cdef int add_rule(HashTable table, bytes name, int flag) except -1
cdef int flags_of(HashTable table, unsigned long long digest) except -1 nogil
