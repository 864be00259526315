from idsd.features.profiles.rows cimport (
    ChannelRef, Entry, EntryRef, HostRef, PeerRef, RhythmRef, ServiceRef, TimersRef
)
from idsd.flows.observation cimport ObservationRef


cdef struct Visit:  # one observation from its source's side, and the rows that it has touched
    ObservationRef row
    Entry key  # of the channel
    const unsigned char* source
    const unsigned char* target
    const unsigned char* source_mac
    const unsigned char* target_mac
    unsigned int now
    double sent, received, new_sent, new_received
    bint is_answered, has_failed
    bint is_proven  # it was answered or has lasted, so it is no forged packet
    bint is_named  # the key is a name's
    bint is_repeated  # one of its hosts has counted it in an earlier replay
    bint is_new  # the channel is not yet usual for the host
    bint is_known  # the peer was in use at the site before, or is well known in the world
    bint is_first_login, is_upload
    bint is_unusual  # the channel is new, and the connection lies outside the host's clusters
    float peoples_upload  # the most that a host which browses used to send in a day
    bint are_people_new  # they came so lately that few of their large uploads have been seen
    bint is_first_workday  # the channel began on the day when the site's people first came
    float novelty
    unsigned int port_hosts
    unsigned int peers  # that the host calls as it does this one, if several
    HostRef host
    ServiceRef service
    ChannelRef channel
    PeerRef peer
    TimersRef site_timers  # SITE_TIMER_SETS of them
    RhythmRef rhythm  # the longest, or NULL

ctypedef Visit* VisitRef


cdef void begin_visit(VisitRef visit, ObservationRef row) noexcept nogil
cdef void key_by_name(VisitRef visit) noexcept nogil
cdef void set_peer_key(EntryRef key, VisitRef visit) noexcept nogil
cdef void set_service_key(EntryRef key, VisitRef visit) noexcept nogil
cdef bint is_web(VisitRef visit) noexcept nogil
cdef int service_port(VisitRef visit) noexcept nogil
cdef bint is_media(VisitRef visit) noexcept nogil
cdef bint is_login(VisitRef visit) noexcept nogil
cdef bint is_shell(VisitRef visit) noexcept nogil
cdef bint is_file_share(VisitRef visit) noexcept nogil


cdef inline bint is_stranger(VisitRef visit) noexcept nogil:
    return visit.is_new and not visit.is_known
