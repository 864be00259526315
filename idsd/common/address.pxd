# An IP address in the compiled stages.

cdef struct Address:  # big-endian halves; IPv4 is mapped to ::ffff:a.b.c.d
    unsigned long long high
    unsigned long long low


cdef inline Address ipv4(unsigned int number) noexcept nogil:
    return Address(0, 0xFFFF00000000ULL | number)


cdef inline bint is_ipv4(Address address) noexcept nogil:
    return address.high == 0 and address.low >> 32 == 0xFFFF


cdef inline bint same_address(Address one, Address other) noexcept nogil:
    return one.low == other.low and one.high == other.high


cdef inline bint is_group(Address address) noexcept nogil:
    """Multicast or the limited broadcast. A subnet's broadcast looks like any host."""
    if is_ipv4(address):
        return (address.low >> 28) & 0xF == 0xE or <unsigned int>~address.low == 0
    return address.high >> 56 == 0xFF


cdef inline unsigned long long subnet_of(Address address) noexcept nogil:
    """The /24 or the /64, as a number. Without its lowest 16 bits it is the /16 or the /48."""
    return address.low >> 8 << 8 if is_ipv4(address) else address.high


cdef inline void store_big_endian(unsigned char* out, unsigned long long number, int size) noexcept nogil:
    cdef int index
    for index in range(size):
        out[index] = number >> 8 * (size - 1 - index) & 0xFF


cdef inline void store_address(unsigned char* out, Address address) noexcept nogil:
    store_big_endian(out, address.high, 8)
    store_big_endian(out + 8, address.low, 8)


cdef inline unsigned long long load_big_endian(const unsigned char* at) noexcept nogil:
    # Spelt out, since compilers then make it a single load.
    return (
        <unsigned long long>at[0] << 56 | <unsigned long long>at[1] << 48
        | <unsigned long long>at[2] << 40 | <unsigned long long>at[3] << 32
        | <unsigned long long>at[4] << 24 | <unsigned long long>at[5] << 16
        | <unsigned long long>at[6] << 8 | at[7]
    )


cdef inline Address load_address(const unsigned char* packed) noexcept nogil:
    return Address(load_big_endian(packed), load_big_endian(packed + 8))
