# How often something has been true of late. Halving keeps old news from lingering for months.

cdef struct Share:
    int hits
    int total


cdef inline void tally(Share* share, bint hit, int memory) noexcept nogil:
    share.hits += hit
    share.total += 1
    if share.total >= memory:
        share.hits //= 2
        share.total //= 2
