# An IP address in the compiled stages.

cdef struct Address:  # big-endian halves; IPv4 is mapped to ::ffff:a.b.c.d
    unsigned long long high
    unsigned long long low


cdef inline bint is_ipv4(Address address) noexcept nogil:
    return address.high == 0 and address.low >> 32 == 0xFFFF


cdef inline bint same_address(Address one, Address other) noexcept nogil:
    return one.low == other.low and one.high == other.high


cdef inline bint is_group(Address address) noexcept nogil:
    """Multicast or the limited broadcast. A subnet's broadcast looks like any host."""
    if is_ipv4(address):
        return (address.low >> 28) & 0xF == 0xE or <unsigned int>~address.low == 0
    return address.high >> 56 == 0xFF
