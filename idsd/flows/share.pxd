# How often something has been true recently. Both counts are halved whenever `total` reaches
# `window`, so that old cases lose their weight.

cdef struct Share:
    int hits
    int total


cdef inline void tally(Share* share, bint hit, int window) noexcept nogil:
    share.hits += hit
    share.total += 1
    if share.total >= window:
        share.hits //= 2
        share.total //= 2
