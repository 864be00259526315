# Steps through ASN.1 elements in BER (X.690): a tag of one byte, a length, and the contents.
# An element is named by the position of its tag. MISSING passes through every function.

from idsd.flows.content.message cimport MessageRef, u8

cdef enum:
    MISSING = -1
    INTEGER = 0x02
    SEQUENCE = 0x30
    FIELD = 0xA0  # plus n: the tag [n] of a field
    LONG_FORM = 0x80  # plus the number of bytes that hold the length
    MAX_LENGTH_BYTES = 4


cdef inline long long contents(MessageRef message, long long element) noexcept nogil:
    cdef int more = max(u8(message, element + 1) - LONG_FORM, 0)
    if element < 0 or more > MAX_LENGTH_BYTES or element + 2 + more > message.captured:
        return MISSING
    return element + 2 + more


cdef inline long long end_of(MessageRef message, long long element) noexcept nogil:
    cdef long long start = contents(message, element), length = 0, at
    if start == MISSING:
        return MISSING
    if u8(message, element + 1) < LONG_FORM:
        return start + u8(message, element + 1)
    for at in range(element + 2, start):
        length = length << 8 | u8(message, at)
    return start + length


cdef inline long long field(MessageRef message, long long sequence, int number) noexcept nogil:
    """The element inside the field [number] of a sequence."""
    cdef long long at = contents(message, sequence), end = end_of(message, sequence)
    while 0 <= at < end:
        if u8(message, at) == FIELD + number:
            return contents(message, at)
        at = end_of(message, at)
    return MISSING


cdef inline int small_integer(MessageRef message, long long element) noexcept nogil:
    """The value of an integer of one or two bytes."""
    cdef long long start = contents(message, element), end = end_of(message, element), at
    cdef int value = 0
    if not 0 <= start < end <= min(start + 2, message.captured):
        return MISSING
    for at in range(start, end):
        value = value << 8 | u8(message, at)
    return value
