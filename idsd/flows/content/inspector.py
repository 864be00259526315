"""Keeps a bounded number of conversations, and hands each its TCP segments."""

import cython
import numpy as np
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content import http, ordering, protocols
from cython.cimports.idsd.flows.content.conversation import MAX_HELD_BYTES, Conversation, Talk
from cython.cimports.idsd.flows.content.findings import HTTP, SSH, FindingsRef
from cython.cimports.idsd.flows.content.inspector import DONE, NEW, SlotRef
from cython.cimports.libc.string import memset

RING = cython.declare(
    cython.int, 0
)  # the handle of a dummy that joins the newest conversation to the oldest


class Inspector:
    """Reads the payload of up to `capacity` connections at a time into their findings.

    One more pushes out the least recently used, so idle connections cannot blind it.
    """

    def __init__(self, capacity: int) -> None:
        if capacity < 1:
            raise ValueError(f"capacity must be at least 1, not {capacity}")
        self.capacity = capacity
        self.used = self.evicted = self.free = self.touched = 0
        # With a spare, a stream that is let go at its first segment evicts nothing.
        handles = capacity + 2
        self.conversations = np.zeros(handles * cython.sizeof(Conversation), np.uint8)
        self.held = np.zeros(handles * cython.cast(int, MAX_HELD_BYTES), np.uint8)

    def feed(
        self,
        flow_id: cython.ulonglong,
        slot: SlotRef,
        findings: FindingsRef,
        server_port: cython.int,
        from_client: cython.bint,
        offset: cython.longlong,
        data: Bytes,
        start: cython.Py_ssize_t,
        captured: cython.Py_ssize_t,
        length: cython.Py_ssize_t,
    ) -> cython.int:
        """Takes a segment of `length` bytes, of which data[start:start + captured] is present."""
        handle: cython.int = slot[0]
        if handle == DONE or length <= 0:
            return 0
        talk = self._talk(handle)
        if talk.in_use and talk.flow_id == flow_id:
            self._unlink(handle)
        else:
            resumed: cython.bint = handle != NEW
            handle = self._open()
            slot[0] = handle
            talk = self._talk(handle)
            talk.flow_id = flow_id
            talk.server_port = server_port
            talk.resumed = resumed
            talk.protocol = findings.application
            talk.done = talk.protocol == SSH  # its packets cannot be placed again
        self._link(handle)
        talk.findings = findings

        side = cython.address(talk.client) if from_client else cython.address(talk.server)
        if talk.resumed and not side.seen and offset > 0:
            protocols.miss(talk, side, offset)
            side.next = offset
        side.seen = max(side.seen, offset + length)
        if offset + length > side.next:  # neither a repeat nor part of a skipped body
            room: cython.Py_ssize_t = cython.cast(cython.Py_ssize_t, handle) * MAX_HELD_BYTES
            ordering.arrive(talk, side, self.held, room, offset, data, start, captured, length)
        if talk.protocol == HTTP:
            findings.request_open = http.request_is_open(talk)

        if talk.done:
            self._release(handle)
            slot[0] = DONE
        elif self.used > self.capacity:
            self._release(self._talk(RING).newer)
            self.evicted += 1
        return 0

    def close(self, flow_id: cython.ulonglong, slot: SlotRef, findings: FindingsRef) -> cython.int:
        """Draws the conclusions that only the end of a connection allows."""
        handle: cython.int = slot[0]
        slot[0] = DONE
        if handle <= NEW:
            return 0
        talk = self._talk(handle)
        if talk.in_use and talk.flow_id == flow_id:
            talk.findings = findings
            if talk.held_count:
                ordering.release(talk, self.held, max(talk.client.seen, talk.server.seen))
            protocols.finish(talk)
            self._release(handle)
        return 0

    def _talk(self, handle: cython.int) -> Talk:
        at: cython.Py_ssize_t = handle * cython.sizeof(Conversation)
        return cython.cast(Talk, cython.address(self.conversations[at]))

    def _open(self) -> cython.int:
        handle: cython.int = self.free
        if handle:
            self.free = self._talk(handle).older
        else:
            self.touched += 1
            handle = self.touched
        talk = self._talk(handle)
        talk.in_use = talk.client.is_client = True
        self.used += 1
        return handle

    def _release(self, handle: cython.int) -> cython.int:
        self._unlink(handle)
        talk = self._talk(handle)
        # Wiping also removes any password that is left in a line or a held segment.
        if talk.held_bytes:
            room: cython.Py_ssize_t = cython.cast(cython.Py_ssize_t, handle) * MAX_HELD_BYTES
            memset(cython.address(self.held[room]), 0, MAX_HELD_BYTES)
        memset(talk, 0, cython.sizeof(Conversation))
        talk.older = self.free
        self.free = handle
        self.used -= 1
        return 0

    def _link(self, handle: cython.int) -> cython.int:
        ring = self._talk(RING)
        talk = self._talk(handle)
        talk.older = ring.older
        talk.newer = RING
        self._talk(ring.older).newer = handle
        ring.older = handle
        return 0

    def _unlink(self, handle: cython.int) -> cython.int:
        talk = self._talk(handle)
        self._talk(talk.older).newer = talk.newer
        self._talk(talk.newer).older = talk.older
        return 0
