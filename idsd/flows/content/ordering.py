"""Gives the parsers each byte once and in order, and tells them of bytes that never came.

A few early segments are held back. Their wait ends when the gap fills, when there is no more
room, or when the other side sends data: it has then received what the sensor missed.
"""

import cython
from cython.cimports.idsd.common.views import Buffer, Bytes
from cython.cimports.idsd.flows.content import protocols
from cython.cimports.idsd.flows.content.conversation import (
    MAX_HELD_BYTES,
    MAX_HELD_SEGMENTS,
    ConversationRef,
    SideRef,
)


def add_segment(
    conversation: ConversationRef,
    side: SideRef,
    store: Buffer,
    held_at: cython.Py_ssize_t,
    offset: cython.longlong,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    """`held_at` is where this conversation's MAX_HELD_BYTES begin in `store`."""
    if conversation.held_count and conversation.held_from_client != side.is_client:
        release(conversation, store, max(conversation.client.seen, conversation.server.seen))
    if offset > side.next:
        has_room: cython.bint = conversation.held_bytes + captured <= MAX_HELD_BYTES
        if not conversation.held_count or (
            has_room and conversation.held_count < MAX_HELD_SEGMENTS
        ):
            conversation.held_from_client = side.is_client
            return hold(conversation, store, held_at, offset, data, start, captured, length)
        release(conversation, store, offset)
    deliver(conversation, side, offset, data, start, captured, length)
    if conversation.held_count:
        release(conversation, store, 0)
    return 0


def hold(
    conversation: ConversationRef,
    store: Buffer,
    held_at: cython.Py_ssize_t,
    offset: cython.longlong,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    for index in range(conversation.held_count):
        if conversation.held[index].offset == offset and conversation.held[index].length >= length:
            return 0
    if not conversation.held_count:
        conversation.held_bytes = 0
    captured = min(captured, MAX_HELD_BYTES - conversation.held_bytes)
    place: cython.int = conversation.held_count
    while place and conversation.held[place - 1].offset > offset:
        conversation.held[place] = conversation.held[place - 1]
        place -= 1
    held = cython.address(conversation.held[place])
    held.offset = offset
    held.start = held_at + conversation.held_bytes
    held.captured = captured
    held.length = length
    for at in range(captured):
        store[held.start + at] = data[start + at]
    conversation.held_count += 1
    conversation.held_bytes += captured
    return 0


def release(conversation: ConversationRef, store: Bytes, up_to: cython.longlong) -> cython.int:
    """Delivers the held segments that are due, and those before `up_to` in any case."""
    side = (
        cython.address(conversation.client)
        if conversation.held_from_client
        else cython.address(conversation.server)
    )
    while conversation.held_count and conversation.held[0].offset <= max(side.next, up_to):
        first = conversation.held[0]
        conversation.held_count -= 1
        for index in range(conversation.held_count):
            conversation.held[index] = conversation.held[index + 1]
        deliver(conversation, side, first.offset, store, first.start, first.captured, first.length)
    return 0


def deliver(
    conversation: ConversationRef,
    side: SideRef,
    offset: cython.longlong,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    if offset > side.next and not conversation.done:
        protocols.handle_gap(conversation, side, offset - side.next)
    known: cython.Py_ssize_t = max(side.next - offset, 0)
    if known >= length or conversation.done:
        return 0
    side.next = offset + length
    skipped: cython.Py_ssize_t = min(known, captured)
    return protocols.read(
        conversation, side, data, start + skipped, captured - skipped, length - known
    )
