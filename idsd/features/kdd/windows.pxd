cimport cython

from idsd.common.table cimport HashTable
from idsd.common.views cimport Buffer
from idsd.flows.observation cimport ObservationRef


cdef enum:
    NO_ERROR, SYN_ERROR, REJECT_ERROR


cdef enum:
    HISTORY = 255
    SERVICE_SLOTS = 72
    SERVICE_OCTETS = 9
    WINDOW_ATTRIBUTES = 19
    BURST_COUNTS = 2  # the first attributes, and the only ones that may pass 255
    REMEMBERED_CONNECTIONS = 1 << 18


cdef struct Tally:
    int connections
    int errors[3]  # by kind
    int distinct  # services for a host, hosts for a service


cdef struct HostService:
    int in_burst
    unsigned char in_history[3]  # by kind of error
    unsigned char in_latest[3]


# A new host does not clear this. It uses only what it has written.
cdef struct Past:
    unsigned short src_ports[HISTORY]
    unsigned char services[HISTORY]
    unsigned char errors[HISTORY]
    HostService by_service[SERVICE_SLOTS]


cdef struct Host:
    unsigned long long serial  # tells it from the slot's earlier users
    Tally burst
    Tally history
    int cursor
    unsigned char has_service[SERVICE_OCTETS]  # a bit for each that is valid in `past`
    Past* past


cdef struct Visit:
    double time
    unsigned long long serial
    int slot
    unsigned char service
    unsigned char error


# What a connection's windows were when it began.
cdef struct Remembered:
    unsigned int tag  # tells it from the other connections that share its place
    unsigned short counts[BURST_COUNTS]
    unsigned char values[WINDOW_ATTRIBUTES - BURST_COUNTS]  # rates are in percent

ctypedef const Py_ssize_t[::1] Positions
ctypedef unsigned char* WindowValues
ctypedef Remembered* RememberedRef
ctypedef Tally* TallyRef
ctypedef Host* HostRef
ctypedef Past* PastRef
ctypedef Visit* VisitRef


@cython.final
cdef class Windows:
    cdef readonly HashTable hosts
    cdef readonly long long burst_start, visits, overflowed
    cdef Buffer pasts, ring
    cdef Buffer tallies
    cdef TallyRef burst, latest  # by service
    cdef Buffer remembered
    cdef const unsigned char[:, ::1] services
    cdef int ftp_data
    cdef unsigned long long secret

    cdef int service_of(self, ObservationRef row) except -1 nogil
    cdef RememberedRef place_of(self, ObservationRef row) except NULL nogil
    cdef RememberedRef values_of(self, ObservationRef row, int service) except NULL nogil
    cdef HostRef add(self, ObservationRef row, double start, int service) except NULL nogil
    cdef VisitRef visit(self, long long number) except NULL nogil
    cdef PastRef past_of(self, int slot) except NULL nogil
    cdef int prefetch(self, ObservationRef soon, ObservationRef later) except -1 nogil
    cdef int prefetch_leaving(self) except -1 nogil
    cdef int evict(self) except -1 nogil
    cdef int slot_of(self, unsigned long long key) except -1 nogil
    cdef int count_burst(self, VisitRef visit, int step) except -1 nogil
    cdef int count_latest(self, VisitRef visit, int step) except -1 nogil
    cdef void write_burst(self, HostRef host, int service, RememberedRef kept) noexcept nogil
    cdef void write_history(self, HostRef host, int service, unsigned short port, WindowValues out) noexcept nogil


cdef unsigned long long number_of(ObservationRef row) noexcept nogil
cdef int prefetch_past(PastRef past, int service) noexcept nogil
cdef int error_of(ObservationRef row) noexcept nogil
cdef void count(TallyRef tally, int error, int step, int members) noexcept nogil
cdef void count_history(HostRef host, int step) noexcept nogil
cdef int total(unsigned char* by_error) noexcept nogil
cdef int percent(int part, int whole) noexcept nogil
cdef int variety(int distinct, int whole) noexcept nogil
