cimport cython

from idsd.common.address cimport Address
from idsd.common.table cimport HashTable
from idsd.features.routers cimport Routers
from idsd.flows.observation cimport ObservationRef


cdef enum:
    MAX_ANSWERERS = 8


cdef struct Decaying:
    double count, clock


cdef struct Station:  # one MAC address, in one version of IP
    double first_offer, last_offer
    Address own  # the latest address that nobody else claimed, and that it claimed openly
    Address forged  # the latest that it told a host unasked
    # Rivals are MAC addresses that answered the same question. Each sets one bit by its hash.
    unsigned long long known_rivals
    double known_since
    Address contested  # the latest address that counted towards `rivals`
    unsigned long long partner  # a DHCP server that gives the same settings as this one
    Decaying rivals, missed
    bint runs_failover  # it speaks VRRP, CARP or HSRP


cdef struct Holder:  # one address
    unsigned long long mac, other_mac
    double clock, other_clock
    Decaying changes
    unsigned long long answerers[MAX_ANSWERERS]  # of the latest question
    int answer_count
    double answered_at  # the first of those answers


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
    unsigned int other_settings  # those before, since a reserved lease may have its own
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
    cdef Routers routers
    cdef unsigned long long secret

    cdef StationRef station(self, unsigned long long mac, Address address) except NULL nogil
    cdef ExchangeRef exchange(self, Address asker, Address asked) except NULL nogil
    cdef int note_forwarding(self, const unsigned char* mac, Address address, bint is_home) except -1 nogil
    cdef int note_question(self, ObservationRef row, MeasuredRef out) except -1 nogil
    cdef int note_answer(self, ObservationRef row, MeasuredRef out) except -1 nogil
    cdef int note_claim(self, ObservationRef row, bint is_asked, MeasuredRef out) except -1 nogil
    cdef int note_failover(self, ObservationRef row) except -1 nogil
    cdef int note_answerer(self, HolderRef holder, unsigned long long mac, Address claimed, double now) except -1 nogil
    cdef int is_handover(self, unsigned long long old_mac, unsigned long long mac, Address claimed) except -1 nogil
    cdef int note_offer(self, ObservationRef row, MeasuredRef out) except -1 nogil
    cdef int find_rival(self, ObservationRef row, unsigned long long key, double min_lead) except -1 nogil


cdef inline object measured_array():
    cdef Measured[1] rows
    return (<Measured[:1]>rows).copy()


cdef void note_rival(StationRef station, unsigned long long rival, Address claimed, double now) noexcept nogil
cdef unsigned long long rival_bit(unsigned long long mac) noexcept nogil
cdef unsigned long long mac_of(const unsigned char* packed) noexcept nogil
cdef double add(DecayingRef value, double amount, double now, double decay_seconds) noexcept nogil
cdef bint is_unspecified(Address address) noexcept nogil


cdef inline tuple item_arrays():
    cdef Station[1] station
    cdef Holder[1] holder
    cdef Exchange[1] exchange
    cdef Offer[1] offer
    return (
        (<Station[:1]>station).copy(),
        (<Holder[:1]>holder).copy(),
        (<Exchange[:1]>exchange).copy(),
        (<Offer[:1]>offer).copy(),
    )
