"""Keeps a bounded number of conversations, and hands each its TCP segments or UDP datagrams."""

import cython
import numpy as np
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content import framing, http, ordering, protocols, registry
from cython.cimports.idsd.flows.content.conversation import (
    MAX_HELD_BYTES,
    Conversation,
    ConversationRef,
    side_of,
)
from cython.cimports.idsd.flows.content.findings import HTTP, SSH, FindingsRef
from cython.cimports.idsd.flows.content.inspector import DONE, NEW, SlotRef
from cython.cimports.idsd.flows.content.message import Message, load, wipe
from cython.cimports.idsd.flows.content.recognition import OPENING_BYTES
from cython.cimports.idsd.flows.names.found import Found
from cython.cimports.idsd.flows.windows.notes import Memory
from cython.cimports.libc.string import memset

# The handle of the sentinel in the circular list of conversations, ordered by last use.
LIST_HEAD = cython.declare(cython.int, 0)


class Inspector:
    """Reads the payload of up to `capacity` connections at a time into their findings.

    A connection gets a Conversation at its first payload, and keeps its handle in `slot`. Each
    segment is put in order (ordering.py) and goes to its protocol's parser (protocols.py). When
    the parser sets `done`, the Conversation is wiped and the slot says DONE, so the caller need
    not call again. When all are in use the least recently used is evicted, so idle connections
    cannot keep new ones from being inspected.
    """

    message: Message
    found: Found

    def __init__(self, capacity: int) -> None:
        if capacity < 1:
            raise ValueError(f"capacity must be at least 1, not {capacity}")
        self.capacity = capacity
        self.used = self.evicted = self.free = self.highest_handle = 0
        # One for the sentinel, and one so that a stream dropped at its first segment evicts none.
        handles = capacity + 2
        self.conversations = np.zeros(handles * cython.sizeof(Conversation), np.uint8)
        self.windows = Memory(capacity)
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
        if slot[0] == DONE or length <= 0:
            return 0
        conversation = self._acquire(flow_id, slot, findings, server_port)
        side = side_of(conversation, from_client)
        if conversation.resumed and not side.seen and offset > 0:
            protocols.handle_gap(conversation, side, offset)
            side.next = offset
        side.seen = max(side.seen, offset + length)
        if offset + length > side.next:  # neither a repeat nor part of a skipped body
            held_at: cython.Py_ssize_t = cython.cast(cython.Py_ssize_t, slot[0]) * MAX_HELD_BYTES
            ordering.add_segment(
                conversation, side, self.held, held_at, offset, data, start, captured, length
            )
        if conversation.protocol == HTTP:
            findings.request_open = http.request_is_open(conversation)
        return self._finish_call(conversation, slot)

    def feed_datagram(
        self,
        flow_id: cython.ulonglong,
        slot: SlotRef,
        findings: FindingsRef,
        server_port: cython.int,
        from_client: cython.bint,
        data: Bytes,
        start: cython.Py_ssize_t,
        captured: cython.Py_ssize_t,
        length: cython.Py_ssize_t,
    ) -> cython.int:
        """Takes a UDP payload. Most flows are dropped at their first, with no conversation."""
        if slot[0] == DONE or length <= 0:
            return 0
        if not findings.application and captured and registry.may_start_datagram(data[start]):
            opening = cython.address(self.message)
            load(opening, cython.NULL, data, start, start + min(captured, OPENING_BYTES))
            findings.application = registry.by_opening(opening, from_client, server_port, True)
            wipe(opening)
        if not findings.application:
            # On a protocol's own port, a keep-alive or junk may come before the first login.
            slot[0] = NEW if registry.by_port(server_port, True) else DONE
            return 0
        conversation = self._acquire(flow_id, slot, findings, server_port)
        conversation.is_udp = True
        side = side_of(conversation, from_client)
        side.seen += length
        framing.read(conversation, side, data, start, captured, length)
        return self._finish_call(conversation, slot)

    def _acquire(
        self,
        flow_id: cython.ulonglong,
        slot: SlotRef,
        findings: FindingsRef,
        server_port: cython.int,
    ) -> ConversationRef:
        """The flow's conversation, now the most recently used. After an eviction it is new."""
        conversation = self._conversation(slot[0])
        if conversation.in_use and conversation.flow_id == flow_id:
            self._unlink(slot[0])
        else:
            resumed: cython.bint = slot[0] != NEW
            slot[0] = self._open()
            conversation = self._conversation(slot[0])
            conversation.flow_id = flow_id
            conversation.server_port = server_port
            conversation.resumed = resumed
            conversation.message = cython.address(self.message)
            conversation.found = cython.address(self.found)
            conversation.windows.workspace = cython.address(self.windows.workspace)
            conversation.windows.connection = flow_id
            conversation.protocol = findings.application
            conversation.done = conversation.protocol == SSH  # its packet boundaries are lost
        self._link(slot[0])
        conversation.findings = findings
        return conversation

    def _finish_call(self, conversation: ConversationRef, slot: SlotRef) -> cython.int:
        wipe(conversation.message)
        if conversation.done:
            self._release(slot[0])
            slot[0] = DONE
        elif self.used > self.capacity:
            self._release(self._conversation(LIST_HEAD).newer)
            self.evicted += 1
        return 0

    def close(self, flow_id: cython.ulonglong, slot: SlotRef, findings: FindingsRef) -> cython.int:
        """Tells the parser that the connection has ended, and frees its conversation."""
        handle: cython.int = slot[0]
        slot[0] = DONE
        if handle <= NEW:
            return 0
        conversation = self._conversation(handle)
        if conversation.in_use and conversation.flow_id == flow_id:
            conversation.findings = findings
            if conversation.held_count:
                ordering.release(
                    conversation, self.held, max(conversation.client.seen, conversation.server.seen)
                )
            protocols.finish(conversation)
            wipe(conversation.message)
            self.windows.workspace.report_count = 0  # without a packet, they cannot become rows
            self._release(handle)
        return 0

    def _conversation(self, handle: cython.int) -> ConversationRef:
        at: cython.Py_ssize_t = handle * cython.sizeof(Conversation)
        return cython.cast(ConversationRef, cython.address(self.conversations[at]))

    def _open(self) -> cython.int:
        handle: cython.int = self.free
        if handle:
            self.free = self._conversation(handle).older
        else:
            self.highest_handle += 1
            handle = self.highest_handle
        conversation = self._conversation(handle)
        conversation.in_use = conversation.client.is_client = True
        self.used += 1
        return handle

    def _release(self, handle: cython.int) -> cython.int:
        self._unlink(handle)
        conversation = self._conversation(handle)
        # Wiping also removes any password that is left in a line or a held segment.
        if conversation.held_bytes:
            held_at: cython.Py_ssize_t = cython.cast(cython.Py_ssize_t, handle) * MAX_HELD_BYTES
            memset(cython.address(self.held[held_at]), 0, MAX_HELD_BYTES)
        memset(conversation, 0, cython.sizeof(Conversation))
        conversation.older = self.free
        self.free = handle
        self.used -= 1
        return 0

    def _link(self, handle: cython.int) -> cython.int:
        head = self._conversation(LIST_HEAD)
        conversation = self._conversation(handle)
        conversation.older = head.older
        conversation.newer = LIST_HEAD
        self._conversation(head.older).newer = handle
        head.older = handle
        return 0

    def _unlink(self, handle: cython.int) -> cython.int:
        conversation = self._conversation(handle)
        self._conversation(conversation.older).newer = conversation.newer
        self._conversation(conversation.newer).older = conversation.older
        return 0
