cimport cython

from idsd.common.address cimport Address
from idsd.common.table cimport HashTable
from idsd.flows.observation cimport ObservationRef


cdef struct Decaying:
    double count, clock


cdef struct Station:  # one MAC address, in one version of IP
    double first_offer, last_offer
    Address own  # the latest address that nobody else claimed, and that it claimed openly
    Address forged  # the latest that it told a host unasked
    unsigned long long subnet  # of its latest connection
    unsigned long long rival  # the latest MAC address that answered the same question
    Decaying rivals, missed
    bint is_router


cdef struct Holder:  # one address
    unsigned long long mac, other_mac
    double clock, other_clock
    Decaying changes


cdef struct Exchange:  # one host's question for an address, and the answers to that host
    double asked_at
    unsigned long long asker
    bint is_answered
    Decaying unasked


cdef struct Offer:  # the first server of a transaction, a subnet or a link
    unsigned long long mac
    Address server
    double clock
    unsigned int settings
    bint preferred


cdef struct Measured:  # attributes.NEIGHBOUR
    float unasked_claims, owner_changes, other_owner, rival_owners, other_address
    float rival_offer, neighbours_missed

ctypedef Decaying* DecayingRef
ctypedef Station* StationRef
ctypedef Holder* HolderRef
ctypedef Exchange* ExchangeRef
ctypedef Offer* OfferRef
ctypedef Measured* MeasuredRef
ctypedef Measured[::1] MeasuredRows


@cython.final
cdef class Neighbours:
    cdef HashTable stations, holders, exchanges, offers
    cdef unsigned long long secret

    cdef StationRef station(self, unsigned long long mac, Address address) except NULL nogil
    cdef ExchangeRef exchange(self, Address asker, Address asked) except NULL nogil
    cdef int note_forwarding(self, const unsigned char* mac, Address address, bint is_home) except -1 nogil
    cdef int note_question(self, ObservationRef row, MeasuredRef out) except -1 nogil
    cdef int note_answer(self, ObservationRef row, MeasuredRef out) except -1 nogil
    cdef int note_claim(self, ObservationRef row, bint is_asked, MeasuredRef out) except -1 nogil
    cdef void note_rival(self, StationRef station, unsigned long long rival, double now) noexcept nogil
    cdef int note_offer(self, ObservationRef row, MeasuredRef out) except -1 nogil
    cdef int find_rival(self, ObservationRef row, unsigned long long key, double min_lead) except -1 nogil


cdef inline object measured_array():
    cdef Measured[1] rows
    return (<Measured[:1]>rows).copy()


cdef unsigned long long mac_of(const unsigned char* packed) noexcept nogil
cdef double add(DecayingRef value, double amount, double now, double decay_seconds) noexcept nogil
cdef bint is_unspecified(Address address) noexcept nogil
