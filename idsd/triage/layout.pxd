# The structs of the compiled grouping. Alarm mirrors ALARM in alarms.py.

ctypedef unsigned long long Word

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil

cdef enum:
    MAX_FAMILIES = 30
    MAX_FAMILY_KINDS = 10

cdef struct Alarm:
    double clock, start, last
    Word id, source_high, source_low, target_high, target_low, packets, subject
    unsigned int port, suppression_id, new_failed_logins
    float confidence, ports_tried, hosts_tried, failed_logins
    unsigned char attack_class, family, kind_id, decisive, first, failed, accepted, inside

cdef struct Entry:
    unsigned int tag, count

# How many distinct items a group has met, and the one with the most packets.
cdef struct Tally:
    Word high, low, count, distinct

# A sum over the current period and the one before.
cdef struct Window:
    double period, current, previous

# A family's Grouping. Each `per_` is the share of the threshold that one such thing makes up.
cdef struct Policy:
    double per_alarm, per_connection, per_probe, per_packet, per_failed_login, within
    double aggregate_at, aggregate_min_ports
    bint by_source, by_target, follows_logins, recounts_old_connections
    int first_kind
    double bar_until
    Word bar_alarms

cdef struct Group:
    Word serial
    int family, suppression_id, is_aggregate
    double clock, start, last, confidence, ports_tried, hosts_tried, recent_failed_logins
    Word alarms, decisive, next_sample, connections, packets, failed, failed_logins, accepted_logins
    Word alarms_by_kind[MAX_FAMILY_KINDS]
    Window amount, members
    Tally sources, targets, ports, probes

# What a search of the table reads, apart from the groups so that it touches few cache lines.
cdef struct Slot:
    Word key
    double expires
    float worth
    int state

ctypedef const Alarm[::1] Alarms
ctypedef const Alarm* AlarmRef
ctypedef Entry* EntryRef
ctypedef Tally* TallyRef
ctypedef Window* WindowRef
ctypedef Policy* PolicyRef
ctypedef Group* GroupRef
ctypedef Slot* SlotRef


cdef inline Word mix(Word state, Word value) noexcept nogil:
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL
    state = (state ^ state >> 32) * 0xD6E8FEB86659FD93ULL
    return state ^ state >> 32


cdef inline void* memory_of(unsigned char[::1] buffer) except NULL:
    return &buffer[0]
