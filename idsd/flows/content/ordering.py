"""Gives the parsers each byte once and in order, and tells them of bytes that never came.

A few early segments are held back. Their wait ends when the gap fills, when there is no more
room, or when the other side speaks: it has then received what the sensor missed.
"""

import cython
from cython.cimports.idsd.common.views import Buffer, Bytes
from cython.cimports.idsd.flows.content import protocols
from cython.cimports.idsd.flows.content.conversation import (
    MAX_HELD_BYTES,
    MAX_HELD_SEGMENTS,
    SideRef,
    Talk,
)


def arrive(
    talk: Talk,
    side: SideRef,
    store: Buffer,
    room: cython.Py_ssize_t,
    offset: cython.longlong,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    """`room` is where this conversation's MAX_HELD_BYTES begin in `store`."""
    if talk.held_count and talk.held_from_client != side.is_client:
        release(talk, store, max(talk.client.seen, talk.server.seen))
    if offset > side.next:
        has_room: cython.bint = talk.held_bytes + captured <= MAX_HELD_BYTES
        if not talk.held_count or (has_room and talk.held_count < MAX_HELD_SEGMENTS):
            talk.held_from_client = side.is_client
            return hold(talk, store, room, offset, data, start, captured, length)
        release(talk, store, offset)
    deliver(talk, side, offset, data, start, captured, length)
    if talk.held_count:
        release(talk, store, 0)
    return 0


def hold(
    talk: Talk,
    store: Buffer,
    room: cython.Py_ssize_t,
    offset: cython.longlong,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    for index in range(talk.held_count):
        if talk.held[index].offset == offset and talk.held[index].length >= length:
            return 0
    if not talk.held_count:
        talk.held_bytes = 0
    captured = min(captured, MAX_HELD_BYTES - talk.held_bytes)
    place: cython.int = talk.held_count
    while place and talk.held[place - 1].offset > offset:
        talk.held[place] = talk.held[place - 1]
        place -= 1
    held = cython.address(talk.held[place])
    held.offset = offset
    held.start = room + talk.held_bytes
    held.captured = captured
    held.length = length
    for at in range(captured):
        store[held.start + at] = data[start + at]
    talk.held_count += 1
    talk.held_bytes += captured
    return 0


def release(talk: Talk, store: Bytes, up_to: cython.longlong) -> cython.int:
    """Delivers the held segments that are due, and those before `up_to` in any case."""
    side = cython.address(talk.client) if talk.held_from_client else cython.address(talk.server)
    while talk.held_count and talk.held[0].offset <= max(side.next, up_to):
        first = talk.held[0]
        talk.held_count -= 1
        for index in range(talk.held_count):
            talk.held[index] = talk.held[index + 1]
        deliver(talk, side, first.offset, store, first.start, first.captured, first.length)
    return 0


def deliver(
    talk: Talk,
    side: SideRef,
    offset: cython.longlong,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    if offset > side.next and not talk.done:
        protocols.miss(talk, side, offset - side.next)
    known: cython.Py_ssize_t = max(side.next - offset, 0)
    if known >= length or talk.done:
        return 0
    side.next = offset + length
    skipped: cython.Py_ssize_t = min(known, captured)
    return protocols.read(talk, side, data, start + skipped, captured - skipped, length - known)
