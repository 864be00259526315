cimport cython

from idsd.common.address cimport Address
from idsd.common.table cimport HashTable
from idsd.common.views cimport Bytes
from idsd.flows.covert.names cimport Name
from idsd.flows.observation cimport ObservationRef
from idsd.flows.observer cimport Observer
from idsd.flows.packet cimport PacketRef


cdef enum:  # record types
    A = 1
    NS = 2
    SOA = 6
    PTR = 12
    AAAA = 28
    DS = 43
    HTTPS = 65


cdef struct Message:  # its name is in Lookups.name. A log's row is a query and a response in one.
    Address client, server
    Address address  # the first in the answer, or zeros
    int query_type
    int answer
    bint is_query, is_response, is_recursive

ctypedef Message* MessageRef


cdef struct Question:  # the latest of its kind
    double clock
    unsigned long long client  # as a hash


cdef struct Domain:  # for all clients
    double visited_at  # a host opened a web connection to an address from it
    int answer  # the latest

ctypedef Question* QuestionRef
ctypedef Domain* DomainRef


cdef inline bint asks_for_data(int query_type) noexcept nogil:
    """Ordinary hosts ask for these other types of many names under one domain."""
    return query_type not in (A, AAAA, HTTPS, PTR, NS, SOA, DS)


@cython.final
cdef class Lookups:
    cdef Name name
    cdef Observer observer
    cdef readonly HashTable names
    cdef HashTable questions, domains, addresses, failure_shares
    cdef unsigned long long secret
    cdef double now

    cdef int add(self, Bytes data, PacketRef packet, MessageRef message) except -1 nogil
    cdef int add_subdomain(self, Bytes data, PacketRef packet, MessageRef message, bint under_suffix) except -1 nogil
    cdef int add_domain(self, Bytes data, PacketRef packet, MessageRef message, bint is_random) except -1 nogil
    cdef int is_forwarded(self, MessageRef message, unsigned long long domain) except -1 nogil
    cdef int was_asked(self, unsigned long long key, unsigned long long client, double seconds) except -1 nogil
    cdef int is_new(self, MessageRef message) except -1 nogil
    cdef int note_visit(self, Address server) except -1 nogil
    cdef ObservationRef start_row(self, Bytes data, PacketRef packet, MessageRef message, int topic, int domain_at) except NULL nogil
