# One line of a text protocol, and the only functions that touch its bytes. Each checks its
# bounds: a read outside the line gives 0, and what does not fit is dropped.
# Reading folds case, so all text to compare with is lower case. Choices are written "one|two".

from libc.string cimport memchr, memcpy

from idsd.common.views cimport Bytes

cdef enum:
    MAX_LINE = 256

cdef struct Line:
    Py_ssize_t length
    unsigned char text[MAX_LINE]

ctypedef Line* LineRef
ctypedef const char* Text


cdef inline int lower(int byte) noexcept nogil:
    return byte | 32 if c'A' <= byte <= c'Z' else byte


cdef inline int letter(LineRef line, Py_ssize_t at) noexcept nogil:
    return lower(line.text[at]) if 0 <= at < line.length else 0


cdef inline void append(LineRef line, int byte) noexcept nogil:
    if line.length < MAX_LINE:
        line.text[line.length] = byte
        line.length += 1


cdef inline void shorten(LineRef line, Py_ssize_t length) noexcept nogil:
    line.length = max(0, min(length, line.length))


cdef inline Py_ssize_t take(LineRef line, Bytes data, Py_ssize_t start, Py_ssize_t end) except -1 nogil:
    """Appends data[start:end] up to its first line feed. Returns where that is, or else `end`."""
    if start >= end:
        return end
    # Indexing both ends checks the bounds of all that lies between.
    cdef const unsigned char* first = &data[start]
    cdef const unsigned char* last = &data[end - 1]
    cdef const unsigned char* feed = <const unsigned char*>memchr(first, c'\n', last - first + 1)
    cdef Py_ssize_t size = end - start if feed == NULL else feed - first
    cdef Py_ssize_t kept = min(size, MAX_LINE - line.length)
    memcpy(line.text + line.length, first, kept)
    line.length += kept
    if feed != NULL and letter(line, line.length - 1) == c'\r':
        line.length -= 1
    return start + size


cdef inline Py_ssize_t matched(LineRef line, Py_ssize_t at, Text text) noexcept nogil:
    """The length of the first choice in `text` if it stands at `at`, or else 0."""
    cdef Py_ssize_t size = 0
    while text[size] != 0 and text[size] != c'|':
        if letter(line, at + size) != <unsigned char>text[size]:
            return 0
        size += 1
    return size


cdef inline Text next_choice(Text choices) noexcept nogil:
    while choices[0] != 0 and choices[0] != c'|':
        choices += 1
    return choices + 1 if choices[0] else choices


cdef inline bint has_at(LineRef line, Py_ssize_t at, Text choices) noexcept nogil:
    while choices[0]:
        if matched(line, at, choices):
            return True
        choices = next_choice(choices)
    return False


cdef inline bint starts(LineRef line, Text choices) noexcept nogil:
    return has_at(line, 0, choices)


cdef inline bint contains(LineRef line, Text choices) noexcept nogil:
    cdef Py_ssize_t at
    while choices[0]:
        for at in range(line.length):
            if matched(line, at, choices):
                return True
        choices = next_choice(choices)
    return False


cdef inline bint equals(LineRef line, Py_ssize_t start, Py_ssize_t end, Text choices) noexcept nogil:
    while choices[0] and start < end:
        if matched(line, start, choices) == end - start:
            return True
        choices = next_choice(choices)
    return False


cdef inline Py_ssize_t find(LineRef line, Py_ssize_t at, int byte) noexcept nogil:
    """Where `byte` next stands, or else the line's length."""
    while at < line.length and letter(line, at) != byte:
        at += 1
    return min(at, line.length)


cdef inline Py_ssize_t skip_spaces(LineRef line, Py_ssize_t at) noexcept nogil:
    while letter(line, at) == c' ':
        at += 1
    return at


cdef inline Py_ssize_t next_word(LineRef line, Py_ssize_t at) noexcept nogil:
    return skip_spaces(line, find(line, at, c' '))


cdef inline bint word_is(LineRef line, Py_ssize_t at, Text choices) noexcept nogil:
    return equals(line, at, find(line, at, c' '), choices)


cdef inline int digit(int byte, int base) noexcept nogil:
    """The value of a lower-case digit, or else -1."""
    if c'0' <= byte <= c'9':
        return byte - c'0'
    return byte - c'a' + 10 if base == 16 and c'a' <= byte <= c'f' else -1


cdef inline long long number(LineRef line, Py_ssize_t at, int base) noexcept nogil:
    """The number that starts at `at`, capped far above any real size, or else -1."""
    cdef long long value = -1
    while digit(letter(line, at), base) >= 0:
        value = min(max(value, 0) * base + digit(letter(line, at), base), 1LL << 48)
        at += 1
    return value


cdef inline unsigned int word_hash(LineRef line, Py_ssize_t start) noexcept nogil:
    cdef unsigned int value = 1
    cdef Py_ssize_t at
    for at in range(start, find(line, start, c' ')):
        value = value * 31 + letter(line, at)
    return value


cdef inline bint ends_with(unsigned long long recent, Text text) noexcept nogil:
    """For a search without a line: `recent` holds the last eight bytes, the newest lowest."""
    cdef unsigned long long wanted = 0, mask = 0
    while text[0]:
        wanted = wanted << 8 | text[0]
        mask = mask << 8 | 0xFF
        text += 1
    return recent & mask == wanted
