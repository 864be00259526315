from idsd.features.profiles.rows cimport (
    ChangeRef, ChannelRef, Entry, HostRef, PeerRef, RhythmRef, ServiceRef
)
from idsd.flows.observation cimport ObservationRef


cdef struct Visit:  # one observation from its source's side, and the rows that it has touched
    ObservationRef row
    Entry key  # of the channel
    const unsigned char* source
    const unsigned char* source_mac
    const unsigned char* target_mac
    unsigned int now
    double sent, received, new_sent, new_received
    bint is_answered, has_failed
    bint is_proven  # it was answered or has lasted, so it is no forged packet
    bint is_rare, is_new  # the peer is few hosts' own; the channel is not yet usual
    bint is_first_login
    bint is_large_upload  # far beyond the host's past, to a peer that the site has long used
    float peoples_upload  # the most that a host which browses used to send in a day
    bint is_first_workday  # the channel began on the day when the site's people first came
    float novelty
    unsigned int port_hosts
    HostRef host
    ServiceRef service
    ChannelRef channel
    PeerRef peer
    RhythmRef rhythm  # the longest that is new, or NULL

ctypedef Visit* VisitRef


cdef void begin_visit(VisitRef visit, ObservationRef row) noexcept nogil
cdef bint is_web(VisitRef visit) noexcept nogil
cdef int service_port(VisitRef visit) noexcept nogil
cdef bint is_media(VisitRef visit) noexcept nogil
cdef bint is_login(VisitRef visit) noexcept nogil
cdef bint is_file_share(VisitRef visit) noexcept nogil
cdef bint has_new_shape(VisitRef visit) noexcept nogil
cdef bint is_upload(VisitRef visit) noexcept nogil
cdef bint describe(VisitRef visit, ChangeRef change) noexcept nogil
cdef void describe_rhythm(RhythmRef rhythm, ChangeRef change) noexcept nogil
cdef void describe_known_upload(VisitRef visit, ChangeRef change) noexcept nogil
cdef void describe_upload(VisitRef visit, ChangeRef change) noexcept nogil
