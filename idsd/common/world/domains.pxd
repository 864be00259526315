cimport cython

from idsd.common.hashing cimport mix

ctypedef const unsigned long long[::1] Entries
ctypedef const unsigned int[::1] Offsets
ctypedef const unsigned char* Text

cpdef enum:  # a key's popularity
    UNLISTED = 0
    TOP_MILLION = 1
    WELL_KNOWN = 2  # among the first 20,000

cpdef enum:  # a name's traits
    DYNAMIC_DNS = 1
    TENANT = 2  # anyone can get a name beside it: cloud storage, hosting, tunnels for rent
    SHARED_CONTENT = 4  # anyone can post there: paste sites, chats, file shares
    ADDRESS_CHECK = 8  # tells callers their public address
    PRIVATE_NAME = 16  # under no public suffix, like printer.local

cpdef enum:  # An entry's flags. The lowest are the traits of the names at and below it.
    TRAITS = 0x1F
    SUFFIX = 0x20  # each name directly under it has an owner of its own
    WILDCARD = 0x40  # each name directly under it is a suffix
    EXCEPTION = 0x80  # but this one is not
    IN_MILLION = 0x100
    IN_TOP = 0x200
    REPUTATION_SERVICE = 0x400  # these two are only in `public_suffixes`: see build.py
    WEB_SITE = 0x800
    FLAG_MASK = 0xFFFF  # the rest of an entry is its name's id, whose lowest bits pick the bucket


cdef struct Domain:
    unsigned long long id  # name_id of the key. Stored in profiles, so it never changes.
    int start  # the key is the name from here on
    unsigned char popularity
    unsigned char traits

ctypedef Domain* DomainRef


cdef inline unsigned long long prepend(unsigned long long digest, unsigned char byte) noexcept nogil:
    """Names are hashed from their end, so that one pass gives the hash of every parent."""
    digest = (digest + byte + 1) * 0x9E3779B97F4A7C15ULL
    return digest ^ digest >> 32


cdef inline unsigned long long finish(unsigned long long digest) noexcept nogil:
    return mix(0, digest) or 1


cdef inline unsigned long long name_id(Text name, int length) noexcept nogil:
    cdef unsigned long long digest = 0
    cdef int at
    for at in range(length - 1, -1, -1):
        digest = prepend(digest, name[at])
    return finish(digest)


@cython.final
cdef class Domains:
    cdef Entries entries
    cdef Offsets buckets

    cdef int flags_of(self, unsigned long long identity) except -1 nogil
    cdef int describe(self, Text name, int length, DomainRef domain) except -1 nogil
