"""Keyed digests of the account name and password of the login in progress.

They show whether two refused logins were the same, and the text itself is never kept. A digest
is 0 for text that was not seen whole.
"""

import secrets

import cython
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.flows.content.conversation import ConversationRef
from cython.cimports.idsd.flows.content.line import MAX_LINE, LineRef, find, lower, matched
from cython.cimports.idsd.flows.content.message import (
    MessageRef,
    find_byte,
    find_text,
    le16,
    le32,
    push,
    u8,
    wipe,
)

SECRET = cython.declare(cython.ulonglong, secrets.randbits(64) | 1)

# In NTLM's AUTHENTICATE message ([MS-NLMP] 2.2.1.3).
NTLM_AUTHENTICATE = cython.declare(cython.int, 3)
NTLM_TYPE_AT = cython.declare(cython.int, 8)
NTLM_USER_LENGTH_AT = cython.declare(cython.int, 36)
NTLM_USER_OFFSET_AT = cython.declare(cython.int, 40)


def add_byte(digest: cython.ulonglong, byte: cython.int, is_name: cython.bint) -> cython.ulonglong:
    """Extends a digest, or starts one from 0. Names are equal in either case, and in UTF-16."""
    if is_name and not byte:
        return digest
    return mix(digest or SECRET, lower(byte) if is_name else byte)


def of_line(
    line: LineRef, start: cython.Py_ssize_t, end: cython.Py_ssize_t, is_name: cython.bint
) -> cython.ulonglong:
    if end >= MAX_LINE:
        return 0
    digest: cython.ulonglong = SECRET
    for at in range(max(start, 0), min(end, line.length)):
        digest = add_byte(digest, line.text[at], is_name)
    return digest


def of_message(
    message: MessageRef, start: cython.longlong, end: cython.longlong, is_name: cython.bint
) -> cython.ulonglong:
    if not 0 <= start <= end <= message.captured:
        return 0
    digest: cython.ulonglong = SECRET
    for at in range(start, end):
        digest = add_byte(digest, u8(message, at), is_name)
    return digest


def shortened(digest: cython.ulonglong) -> cython.int:
    """To the 16 bits that Findings keep."""
    return digest % 0xFFFF + 1 if digest else 0


def decode_base64(
    conversation: ConversationRef, line: LineRef, start: cython.Py_ssize_t
) -> MessageRef:
    message = conversation.message
    wipe(message)
    bits: cython.uint = 0
    bit_count: cython.int = 0
    for at in range(max(start, 0), line.length):
        value: cython.int = base64_digit(line.text[at])
        if value < 0:
            break
        bits = bits << 6 | value
        bit_count += 6
        if bit_count >= 8:
            bit_count -= 8
            push(message, bits >> bit_count & 0xFF)
    return message


def base64_digit(byte: cython.int) -> cython.int:
    if ord("A") <= byte <= ord("Z"):
        return byte - ord("A")
    if ord("a") <= byte <= ord("z"):
        return byte - ord("a") + 26
    if ord("0") <= byte <= ord("9"):
        return byte - ord("0") + 52
    return 62 if byte == ord("+") else 63 if byte == ord("/") else -1


def read_pair(
    conversation: ConversationRef, message: MessageRef, start: cython.longlong, between: cython.int
) -> cython.void:
    """Reads a name, the byte `between`, and a password that ends with the message."""
    name_end: cython.longlong = find_byte(message, start, between)
    conversation.name_digest = of_message(message, start, name_end, True)
    is_whole: cython.bint = conversation.client.line.length < MAX_LINE
    conversation.password_digest = (
        of_message(message, name_end + 1, message.captured, False) if is_whole else 0
    )


def read_ntlm(conversation: ConversationRef, message: MessageRef) -> cython.int:
    """Reads the user of an NTLM AUTHENTICATE message. Returns that name's length, or else -1."""
    start: cython.longlong = find_text(message, b"NTLMSSP")
    if start < 0 or le32(message, start + NTLM_TYPE_AT) != NTLM_AUTHENTICATE:
        return -1
    if start + NTLM_USER_OFFSET_AT > message.captured:
        return -1
    length: cython.int = le16(message, start + NTLM_USER_LENGTH_AT)
    name: cython.longlong = start + le32(message, start + NTLM_USER_OFFSET_AT)
    conversation.name_digest = of_message(message, name, name + length, True)
    conversation.password_digest = 0
    return length


def digest_user(line: LineRef) -> cython.ulonglong:
    """The name in a header with Digest credentials (RFC 7616)."""
    for at in range(line.length):
        start: cython.Py_ssize_t = at + matched(line, at, b'username="')
        if start > at:
            return of_line(line, start, find(line, start, ord('"')), True)
    return 0
