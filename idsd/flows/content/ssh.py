"""Follows SSH's cleartext packets (RFC 4253) to the byte at which encryption begins."""

import cython
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef
from cython.cimports.idsd.flows.content.line import append, starts, take
from cython.cimports.idsd.flows.content.ssh import BANNER, ENCRYPTED, KEY_EXCHANGE, LOST
from cython.cimports.idsd.flows.content.ssh_logins import read_encrypted

HEADER = cython.declare(cython.int, 6)  # length, padding length and type
MAX_PACKET = cython.declare(cython.int, 35000)
MAX_FIRST_ENCRYPTED = cython.declare(cython.int, 100)
MAX_LOST_SEGMENTS = cython.declare(cython.int, 32)
NEWKEYS = cython.declare(cython.int, 21)
NEWKEYS_SIZE = cython.declare(cython.int, 16)
KEX_REPLY = cython.declare(cython.int, 31)
KEX_GROUP_REPLY = cython.declare(cython.int, 33)
LAST_TRANSPORT_TYPE = cython.declare(cython.int, 49)


def read(
    conversation: ConversationRef,
    side: SideRef,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    line = cython.address(side.line)
    at: cython.longlong = start
    end: cython.Py_ssize_t = start + captured
    stop: cython.Py_ssize_t = start + length
    was_lost: cython.bint = side.ssh_phase == LOST
    if was_lost:  # try for a header at the start of each segment
        side.ssh_phase = KEY_EXCHANGE
    while at < stop and side.ssh_phase in (BANNER, KEY_EXCHANGE):
        if at >= end:
            at += assume_newkeys(side)
        elif side.ssh_phase == BANNER:
            at = take(line, data, at, end)
            if at < end:
                side.ssh_phase = KEY_EXCHANGE if starts(line, b"ssh-") else BANNER
                conversation.done = starts(
                    line, b"ssh-1.3|ssh-1.5"
                )  # the first version differs throughout
                line.length = 0
                at += 1
        else:
            append(line, data[at])
            at += 1
            if line.length >= HEADER:
                at += read_header(side)

    if side.ssh_phase in (BANNER, LOST):
        other = (
            cython.address(conversation.server)
            if side.is_client
            else cython.address(conversation.client)
        )
        conversation.ssh.lost_segments += was_lost
        endless_banner: cython.bint = side.ssh_phase == BANNER and side.next > MAX_PACKET
        conversation.done |= endless_banner or conversation.ssh.lost_segments > MAX_LOST_SEGMENTS
        if was_lost and (other.ssh_phase == ENCRYPTED or length <= MAX_FIRST_ENCRYPTED):
            side.ssh_phase = ENCRYPTED
            at = start
    if side.ssh_phase == ENCRYPTED and at < stop and not conversation.done:
        read_encrypted(conversation, side.is_client, min(stop - at, MAX_PACKET))
    side.next += max(at - stop, 0)
    return 0


def read_header(side: SideRef) -> cython.longlong:
    """Returns how many bytes of the packet follow its header."""
    header = cython.address(side.line)
    size: cython.longlong = 0
    for at in range(4):
        size = size << 8 | header.text[at]
    size += 4
    side.ssh_type = header.text[HEADER - 1]
    header.length = 0
    if size % 8 or not NEWKEYS_SIZE <= size <= MAX_PACKET or side.ssh_type > LAST_TRANSPORT_TYPE:
        side.ssh_phase = LOST
        return 0
    if side.ssh_type == NEWKEYS:
        side.ssh_phase = ENCRYPTED
    return size - HEADER


def assume_newkeys(side: SideRef) -> cython.int:
    """For a header that was not captured. Returns how many bytes to step over."""
    follows_reply: cython.bint = side.ssh_phase == KEY_EXCHANGE and side.ssh_type in (
        KEX_REPLY,
        KEX_GROUP_REPLY,
    )
    side.ssh_phase = ENCRYPTED if follows_reply else LOST
    side.line.length = 0
    return NEWKEYS_SIZE if follows_reply else 0


def handle_gap(conversation: ConversationRef, side: SideRef, size: cython.longlong) -> cython.void:
    if side.ssh_phase == ENCRYPTED:  # the size is all that would have been read anyway
        read_encrypted(conversation, side.is_client, min(size, MAX_PACKET))
    else:
        side.ssh_phase = LOST
        side.line.length = 0
