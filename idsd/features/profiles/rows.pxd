# The rows of the profiles' tables. They hold no pointer and no hash, so they are saved as they are,
# and read back by field name. Times are the traffic's own, in seconds since the epoch.

from idsd.flows.observation cimport NAME_BYTES

cdef enum:
    HOUR = 3600
    DAY = 86_400
    ADOPTION_SECONDS = 604_800  # what is new becomes usual after a week without an incident
    COMMON_HOSTS = 3  # a peer that so many home hosts use is no one host's own affair
    BROWSING_PEERS = 8  # a host with so many new web servers in a day has a person at it
    FIRST_EPHEMERAL_PORT = 32_768
    HIGH_PORTS = 65_535  # the port of the service that stands for all that are agreed on for one use
    STEADY_HOURS = 16  # a laptop that was seen for fewer may not have browsed yet
    ABSENCE_SECONDS = 345_600  # a laptop's long weekend
    LEAST_PEOPLE = 8  # among fewer, it is unclear which peers are popular
    CLUSTERS = 8  # for each service that a host uses
    SHAPE_SIZE = 3  # a connection's shape: its bytes each way and its duration
    GAPS = 16  # the latest intervals of a rhythm, which give its period
    LEAST_NOVELTY = 2  # from this distance on, a connection lies outside the clusters
    TIMERS = 16  # clusters in one set of usual regular calls
    SITE_TIMER_SETS = 1024  # a host has one set
    HABIT_HOURS = 4  # what was used in fewer different hours was only a visit
    LEAST_CALLS = 6  # fewer show no rhythm
    LEAST_UPLOAD = 5_000_000  # bytes; less is not worth a judge's time
    SMALL_UPLOAD = 1_000_000  # any host's usual upload is at least this


# Entry.scope
cdef enum:
    OUTSIDE = 0  # the peer is outside the home networks
    INSIDE = 1
    OFFERED = 2  # of a service: the host is the server
    HELD = 3  # of a rhythm: heartbeats within long connections to an outside peer
    MANY_PEERS = 4  # of a rhythm: a host's calls to all its new peers
    BY_MAC = 5  # of an alias
    BY_NAME = 7  # likewise


cdef struct Entry:  # begins every row. Its fields up to `address` are the key; unused ones are 0
    unsigned int host  # the host's number, which outlasts its address
    unsigned short port  # ICMP: the type
    unsigned char protocol
    unsigned char scope
    unsigned char address[16]  # of a named peer: 100:: and its key, a range that no host has
    unsigned int first, last
    unsigned int hours  # of the clock in which it was seen


cdef struct Alias:  # an address, a MAC or a DHCP name, and the host that has it
    Entry entry
    unsigned int host
    # Of an address.
    unsigned int leased_at  # of a lease that is not yet in use, or 0
    unsigned long long leased_name
    unsigned char leased_mac[6]
    unsigned char mac[6]  # that its latest frame had
    unsigned char is_joined  # an IPv6 address that is the host's, even if not its main one
    unsigned char has_called
    unsigned char votes  # for `candidate`, less those for others
    unsigned int candidate  # the host that looks up its peers
    # Of a MAC, which has a row for IPv4 and one for each kind of IPv6 address, or of a name.
    unsigned int shared_since, shared_until
    unsigned int latest_since
    unsigned char latest[16]  # the IPv6 address from which it last began to call


cdef struct Timers:  # clusters of usual regular calls
    unsigned int services[TIMERS]  # protocol and port
    unsigned int latest[TIMERS]  # the time of its latest call
    unsigned int channel[TIMERS]  # a hash of the one that made it
    unsigned int users[TIMERS]  # how often it has passed from one channel to another
    float centres[TIMERS * SHAPE_SIZE]  # the logarithms of the bytes each way, and of the period


cdef struct Host:
    Entry entry
    unsigned char address[16]
    unsigned char former_address[16]
    unsigned char mac[6]
    unsigned long long leased_name  # as in its latest lease
    unsigned short tenant
    short matches  # of peers, for its `candidate`, less those for others
    unsigned char is_browsing
    unsigned char is_administered  # it is usual that someone logs in to it
    unsigned char is_computer  # it usually calls a web service that many people's hosts call
    unsigned char is_desktop  # it has used NetBIOS or LLMNR, as Windows and macOS do
    unsigned short strange_pages  # today's, of a host that is no computer
    unsigned char is_merged  # it turned out to be another host at a new address
    unsigned char has_unnamed_store  # it usually uploads to a peer that has no name
    unsigned char burst  # its latest run of web connections to known peers, as a page makes them
    unsigned char is_confirmed  # since it woke, it has used a peer that only it uses
    unsigned int browsing_since
    unsigned int moved_at
    unsigned int woke_at  # the end of its latest long silence
    unsigned int candidate  # the host that it may be, by that one's own peers
    unsigned int learning_since
    unsigned int learned_at  # 0 while it is learning
    unsigned int changed_at  # the start of its latest incident
    unsigned int disputed_from, disputed_until  # the span of its recent incidents
    unsigned int disputed_port
    unsigned int peers, web_servers  # that have answered it; the second are among the first
    unsigned int pages_today  # new web servers that sent a large answer
    unsigned int usual_logins, recent_logins  # neighbours that it began to log in to
    unsigned int logins_at, upload_at, any_upload_at  # when these amounts were last decayed
    float new_logins
    float web_peers, web_peers_today  # new web servers on its busiest recent day, and today
    float upload, largest_upload  # lately, to new peers: to all of them, and to one
    float any_upload  # lately, to all other peers
    float usual_any_upload, any_upload_today  # its highest value in the past, and today
    unsigned int upload_hours  # a bit for each hour of the day, UTC, in which it usually uploads
    unsigned int unusual_connections  # on new channels and outside its clusters, with no long pause
    unsigned int unusual_from, unusual_until
    unsigned int address_asked_at  # when it began to use a what-is-my-address service
    float unnamed_share  # of its latest outside TCP peers
    double latest_start, latest_end, latest_failure, burst_at
    double counted_start, counted_end  # the same two when the profile was loaded for a replay
    unsigned long long connections, failed, sent, received  # that it began
    unsigned long long served, served_sent, served_received  # connections that others began
    unsigned int contacts, clients  # distinct peers in either role; the second are among the first
    unsigned short hours_of_day[24]  # on how many days it was active in each hour, UTC
    Timers timers


cdef struct Service:  # a protocol and port that a host uses or offers
    Entry entry
    unsigned int connections
    unsigned char was_answered
    unsigned char is_taught  # `idsd learn` saw it
    float sent, received  # where it is offered
    float centres[CLUSTERS * SHAPE_SIZE]
    unsigned int born[CLUSTERS]  # 0 for a cluster that is not in use
    unsigned int members[CLUSTERS]


cdef struct Contact:  # a name or address that a host has talked to, on whatever port
    Entry entry
    unsigned char is_client


cdef struct Peer:  # a name, or else an address, protocol and port, that home hosts use
    Entry entry
    unsigned int hosts
    unsigned int machines  # those of them that were long seen, and did not browse
    unsigned int first_hosts[COMMON_HOSTS]
    unsigned char is_disputed  # an incident has named it
    unsigned char is_usual  # the first host to use it was still learning
    unsigned char has_person  # a host that browses has used it
    unsigned char popularity, traits  # of its name, as common/world gives them
    unsigned char key_at  # where the key starts in `name`
    unsigned char name[NAME_BYTES]  # the first whole name under which it was used; untrusted


cdef struct Channel:  # a host's connections to one peer, protocol and port
    Entry entry
    unsigned char address[16]  # the peer's latest
    unsigned int ended  # its latest packet; a log's row is entered at its start
    unsigned int connections, failed
    unsigned int novel  # connections outside the host's clusters
    float novelty  # of the latest connection
    float sent, received, first_answer
    float upload, reviewed_upload  # decaying, like the host's
    unsigned int next_review
    unsigned int alarmed_connections  # those that its alarms have counted so far
    float score  # at its latest review
    unsigned short signs  # of all its connections together
    unsigned short reviewed_signs
    unsigned char reviewed_gates
    unsigned char detector  # the one that raised an alarm at its latest review, plus 1; or 0
    unsigned char is_named
    unsigned char name_support  # of its latest connection
    unsigned char has_opened  # a connection was seen from its start, and was not a bare handshake
    unsigned char is_from_page  # it began while its host was loading a web page
    unsigned char has_logged_in
    unsigned char is_counted  # inside: in its peer's `machines`; outside: in its host's pages
    unsigned char is_matched  # it has counted towards recognising the host
    unsigned char is_gathered  # it has counted among the peers of its host's MANY_PEERS rhythm
    unsigned char has_heir  # its address has gained a name, whose channel took over its age
    unsigned char inherited  # it is usual whatever its age, as released profiles could record


cdef struct Likeness:  # of a rhythm to a timer
    float distance
    float period_change  # the logarithm of the periods' ratio
    unsigned int users  # the timer's, if the rhythm is close to it


cdef struct Rhythm:  # of a channel's calls or heartbeats, or of a host's calls to all new peers
    Entry entry
    unsigned int since  # the start of its regular run
    double latest
    unsigned int calls
    unsigned int peers  # of MANY_PEERS: about how many the run has called
    float seconds  # for which it has kept its period
    float period, regularity, jitter
    float failed  # the share of calls
    float log_sent, log_received  # of a typical call
    float size_spread  # how far the calls stray from those, on average
    float sent, received, waited  # in the call that is under way
    Likeness own, site  # to the nearest of the host's timers, and of all hosts' timers
    unsigned char gaps[GAPS]  # in steps of a logarithm, the latest first
    unsigned char is_established


cdef struct Change:  # one value for each of the attributes in attributes.py
    float new_rhythm, new_upload, new_shape, new_login, untaught_port
    float host_web_peers, host_hours, host_administered
    float peer_hosts, known_peer, port_hosts, web_port, login_port, datagrams
    float first_workday
    float inside_peer, new_service, novelty, channel_connections, channel_seconds
    float call_count, call_seconds, call_period, call_regularity, call_jitter, call_failed_rate
    float call_sent, call_received, call_held, call_peers
    float upload_bytes, usual_upload, upload_ratio, any_upload_ratio, upload_share
    float new_logins, usual_logins
    float young_peer, old_rhythm, old_upload
    float names_seen, unnamed_peer, missing_name, unlisted_name, peer_popularity
    float dynamic_dns, peer_machines, odd_port
    float unknown_protocol, wrong_protocol, self_signed, no_server_name, bare_address
    float no_agent, no_language, post_without_referrer, mail_or_ftp
    float host_desktop, asked_address, first_answer
    float call_size_spread, timer_novelty, period_change, usual_time
    float unusual_connections, unusual_seconds, unflagged_connections
    float from_page, call_age, site_timer_novelty, site_period_change, peer_hours, upload_hours
    float timer_users


cdef struct Described:  # where a Change came from
    int row  # of the observations; in a survey, of the peers
    int channel  # its slot
    int is_due  # the judge is to look at it; else the channel keeps its verdict


ctypedef Entry* EntryRef
ctypedef Alias* AliasRef
ctypedef Timers* TimersRef
ctypedef Likeness* LikenessRef
ctypedef Host* HostRef
ctypedef Service* ServiceRef
ctypedef Contact* ContactRef
ctypedef Peer* PeerRef
ctypedef Channel* ChannelRef
ctypedef Rhythm* RhythmRef
ctypedef Change* ChangeRef
ctypedef Change[::1] Changes
ctypedef Described[::1] DescribedRows


cdef inline dict row_arrays():
    cdef Alias[1] name
    cdef Host[1] host
    cdef Timers[1] timers
    cdef Service[1] service
    cdef Contact[1] contact
    cdef Peer[1] peer
    cdef Channel[1] channel
    cdef Rhythm[1] rhythm
    cdef Change[1] change
    cdef Described[1] described
    return {
        "names": (<Alias[:1]>name).copy(),
        "hosts": (<Host[:1]>host).copy(),
        "services": (<Service[:1]>service).copy(),
        "contacts": (<Contact[:1]>contact).copy(),
        "peers": (<Peer[:1]>peer).copy(),
        "channels": (<Channel[:1]>channel).copy(),
        "rhythms": (<Rhythm[:1]>rhythm).copy(),
        "timers": (<Timers[:1]>timers).copy(),
        "changes": (<Change[:1]>change).copy(),
        "described": (<Described[:1]>described).copy(),
    }


cdef inline void touch(EntryRef entry, unsigned int now) noexcept nogil:
    if now > entry.last:
        entry.hours += now // HOUR != entry.last // HOUR
        entry.last = now


cdef inline unsigned int service_of(EntryRef entry) noexcept nogil:
    return entry.protocol << 16 | entry.port


cdef inline bint is_web_port(int port) noexcept nogil:
    return port in (80, 443, 8080, 8443)
