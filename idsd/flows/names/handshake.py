"""The clear text of a TLS handshake (RFC 8446): the server name, and a certificate's issuer.

Each reader takes the bytes that have come so far, and returns whether it needs no more.
"""

import cython
from cython.cimports.idsd.common.views import Buffer, Bytes, be16, be32, checked
from cython.cimports.idsd.flows.names.found import FoundRef, append_letter, end_name, note_sign
from cython.cimports.idsd.flows.names.handshake import CLIENT_HELLO, SERVER_HELLO, UnwrappedRef
from cython.cimports.idsd.flows.observation import NO_SERVER_NAME, SELF_SIGNED
from cython.cimports.libc.string import memcmp, memcpy

HANDSHAKE_RECORD = cython.declare(cython.int, 22)
RECORD_HEADER = cython.declare(cython.int, 5)
CERTIFICATE = cython.declare(cython.int, 11)
SERVER_NAME_EXTENSION = cython.declare(cython.int, 0)
SESSION_ID_AT = cython.declare(cython.int, 38)  # after the header, the version and the random
CERTIFICATE_VERSION = cython.declare(cython.int, 0xA0)  # the tag of an optional field
LONG_FORM = cython.declare(cython.int, 0x80)  # of a DER length


def starts_hello(
    data: Bytes, at: cython.Py_ssize_t, end: cython.Py_ssize_t, hello: cython.int
) -> cython.int:
    """Whether these bytes may start the record of a CLIENT_HELLO or SERVER_HELLO."""
    return (
        at < end
        and data[at] == HANDSHAKE_RECORD
        and (at + 1 >= end or data[at + 1] == 3)
        and (at + RECORD_HEADER >= end or data[at + RECORD_HEADER] == hello)
    )


def unwrap(
    data: Bytes, at: cython.Py_ssize_t, end: cython.Py_ssize_t, messages: Buffer, out: UnwrappedRef
) -> cython.int:
    """Joins the contents of handshake records, since a message may span several."""
    out.length, out.is_whole = 0, False
    while at < end:
        if data[at] != HANDSHAKE_RECORD:
            out.is_whole = True
            break
        if at + RECORD_HEADER >= end:
            break
        size: cython.Py_ssize_t = be16(data, at + 3)
        at += RECORD_HEADER
        taken: cython.Py_ssize_t = min(size, end - at, len(messages) - out.length)
        if taken:
            memcpy(cython.address(messages[out.length]), checked(data, at, taken), taken)
        out.length += taken
        at += size
    return 0


def read_client_hello(
    data: Bytes,
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    name_source: cython.int,
    found: FoundRef,
) -> cython.int:
    if start < end and data[start] != CLIENT_HELLO:
        return True
    at: cython.Py_ssize_t = start + SESSION_ID_AT
    if at >= end:
        return False
    hello_end: cython.Py_ssize_t = start + 4 + (be32(data, start) & 0xFFFFFF)
    end = min(end, hello_end)
    at += 1 + data[at]
    at += 2 + (be16(data, at) if at + 2 <= end else 0)  # cipher suites
    at += 1 + (data[at] if at < end else 0)  # compression methods
    at += 2  # the extensions' length
    while at + 4 <= end:
        extension_end: cython.Py_ssize_t = at + 4 + be16(data, at + 2)
        if be16(data, at) == SERVER_NAME_EXTENSION and extension_end > at + 9:
            if extension_end > end:
                return end == hello_end
            index: cython.Py_ssize_t
            for index in range(at + 9, min(at + 9 + be16(data, at + 7), extension_end)):
                append_letter(found, data[index])
            end_name(found, name_source)
            break
        at = extension_end
    if not found.name_source and at < hello_end and end < hello_end:
        return False
    note_sign(found, NO_SERVER_NAME, not found.name_source)
    return True


def read_certificate(data: Bytes, end: cython.Py_ssize_t, found: FoundRef) -> cython.int:
    """Takes a server's messages. A certificate is self-signed if its issuer is its subject."""
    if end and data[0] != SERVER_HELLO:
        return True
    at: cython.Py_ssize_t = 4 + (be32(data, 0) & 0xFFFFFF) if end >= 4 else end
    if at >= end:
        return False
    if data[at] != CERTIFICATE:
        return True
    # Past the message's header and two lengths, and then into two sequences (RFC 5280).
    at = contents(data, contents(data, at + 10, end), end)
    if at < end and data[at] == CERTIFICATE_VERSION:
        at = following(data, at, end)
    issuer = following(data, following(data, at, end), end)  # after the serial and the algorithm
    validity = following(data, issuer, end)
    subject = following(data, validity, end)
    subject_end = following(data, subject, end)
    if subject_end > end:
        return False
    size: cython.Py_ssize_t = validity - issuer
    is_same: cython.bint = size == subject_end - subject
    if is_same:
        is_same = not memcmp(checked(data, issuer, size), checked(data, subject, size), size)
    note_sign(found, SELF_SIGNED, is_same)
    return True


def contents(data: Bytes, element: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where the contents of a DER element start. That is past `end` if they are not there."""
    if element + 2 > end:
        return end + 1
    return element + 2 + max(data[element + 1] - LONG_FORM, 0)


def following(data: Bytes, element: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where the next DER element starts. That is past `end` if this one is cut off."""
    start: cython.Py_ssize_t = contents(data, element, end)
    if start > min(end, element + 4):
        return end + 1
    length: cython.Py_ssize_t = data[element + 1] if start == element + 2 else 0
    at: cython.Py_ssize_t
    for at in range(element + 2, start):
        length = length << 8 | data[at]
    return start + length
