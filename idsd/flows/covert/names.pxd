cimport cython

from idsd.common.views cimport Buffer
from idsd.common.world.domains cimport Domains


cdef enum:
    MAX_NAME = 255


cdef struct Spelling:  # of some labels. A piece is what lies between dots and hyphens.
    int encoded  # characters in pieces that look encoded
    int mixed  # those of them in pieces that are not just letters
    int words  # characters in the other pieces, except the parts of an address
    int address_parts  # pieces such as 192, or one digit of an IPv6 address
    bint starts_with_digest
    bint has_service_label  # such as _domainkey, or spf2 at a mail provider
    bint holds_domain  # as on a block list, or with a search domain appended

ctypedef Spelling* SpellingRef


@cython.final
cdef class Name:
    cdef Domains suffixes
    cdef Buffer text  # in lower case, with dots between the labels
    cdef int length
    cdef int domain_at, suffix_at
    cdef bint is_listed, is_service, is_web_site
    cdef unsigned long long digest, domain_digest, suffix_digest

    cdef int split(self) except -1 nogil
    cdef int spell(self, int start, int end, SpellingRef spelling) except -1 nogil
    cdef int spell_piece(self, int start, int end, SpellingRef spelling) except -1 nogil
    cdef int is_label(self, int at, long long letters) except -1 nogil
    cdef int is_bare_domain(self) except -1 nogil
