# Which of a fleet's detectors owns a host.

from idsd.common.address cimport Address, subnet_of
from idsd.common.hashing cimport mix


cdef inline int shard_of(Address address, int count) noexcept nogil:
    """From 0. A /24 or /64 stays together, for a subnet's flood and a host of many addresses."""
    return (mix(1, subnet_of(address)) >> 32) * count >> 32
