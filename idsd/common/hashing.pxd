# Tables are keyed by 64-bit hashes that start from a secret drawn at start-up, so that a sender
# cannot aim at one bucket. No result depends on the secret.

from idsd.common.address cimport Address


cdef inline unsigned long long mix(unsigned long long state, unsigned long long word) noexcept nogil:
    """Folds a word into a hash, with SplitMix64's finaliser."""
    state ^= word
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ state >> 27) * 0x94D049BB133111EBULL
    return state ^ state >> 31


cdef inline unsigned long long hash_host(unsigned long long secret, Address host) noexcept nogil:
    return mix(mix(secret, host.high), host.low)


cdef inline unsigned long long hash_pair(unsigned long long one, unsigned long long other) noexcept nogil:
    """Two hashes in order: swapping them gives another value."""
    return mix(one, other * 3)
