# The structs of the compiled grouping. Alarm mirrors ALARM in alarms.py.

ctypedef unsigned long long Word

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil

cdef struct Alarm:
    double clock, start, last
    Word id, source_high, source_low, target_high, target_low, packets
    unsigned int port, lane, new_failed_logins
    float confidence, ports_tried, hosts_tried, failed_logins
    unsigned char kind, first, failed, malformed, tampered, accepted, inside

cdef struct Entry:
    unsigned int tag, count

# How many distinct items a group has met, and the one with the most packets.
cdef struct Tally:
    Word high, low, count, distinct

# A sum over the current period and the one before.
cdef struct Window:
    double period, current, previous

cdef struct Limit:
    double per_connection, per_probe, per_packet, per_failed_login, within, crowd
    double bar_until
    Word bar_alarms

cdef struct Group:
    Word serial
    int kind, lane, crowd
    double clock, start, last, confidence, ports_tried, hosts_tried, context_logins
    Word alarms, next_sample, connections, packets, failed, failed_logins, accepted_logins
    Window amount, members
    Tally sources, targets, ports, probes

# What a search of the table reads, apart from the groups so that it touches few cache lines.
cdef struct Seat:
    Word key
    double expires
    float worth
    int state

ctypedef const Alarm[::1] Alarms
ctypedef const Alarm* AlarmRef
ctypedef Entry* EntryRef
ctypedef Tally* TallyRef
ctypedef Window* WindowRef
ctypedef Limit* LimitRef
ctypedef Group* GroupRef
ctypedef Seat* SeatRef


cdef inline Word mix(Word state, Word value) noexcept nogil:
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL
    state = (state ^ state >> 32) * 0xD6E8FEB86659FD93ULL
    return state ^ state >> 32


cdef inline void* memory_of(unsigned char[::1] buffer) except NULL:
    return &buffer[0]
