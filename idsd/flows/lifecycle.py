"""When connections get a snapshot, when they expire, and which is evicted from a full table.

A connection waits in exactly one queue. It is YOUNG until its first snapshot, which therefore comes
in start order. After that it rests in the queue of its timeout, and a packet makes it ACTIVE until
the next snapshot. So a packet costs no timer work, and an idle connection costs nothing.

Each timer depends only on its own connection, so results are the same for any number of workers.
"""

import cython
import numpy as np
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import prefetch
from cython.cimports.idsd.flows.content.findings import FTP, RLOGIN, SSH, TELNET
from cython.cimports.idsd.flows.content.inspector import Inspector
from cython.cimports.idsd.flows.flow import Flow, FlowRef
from cython.cimports.idsd.flows.lifecycle import (
    ACTIVE,
    CLOSED,
    DATAGRAM,
    LOGIN,
    QUEUES,
    STREAM,
    YOUNG,
)
from cython.cimports.idsd.flows.names.openings import Openings
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import TCP
from cython.cimports.idsd.flows.schedule import Schedule
from cython.cimports.idsd.flows.state import has_conversed, is_closed

from idsd.flows.limits import SNAPSHOT_SECONDS, Limits

MAX_EARLY_SNAPSHOTS = cython.declare(cython.int, 8)  # in search of one flow to evict
TURN_BITS = cython.declare(cython.int, 56)
FLOWS_PER_INSPECTED = 16  # most connections are encrypted or idle, and need no parser


class Lifecycle:
    def __init__(self, limits: Limits, observer: Observer) -> None:
        self.table = HashTable(limits.max_flows, cython.sizeof(Flow))
        self.schedule = Schedule(limits.max_flows, QUEUES)
        self.inspector = Inspector(max(limits.max_flows // FLOWS_PER_INSPECTED, 16))
        self.openings = Openings(limits.max_flows)
        self.observer = observer
        self.delays = np.array(
            [
                SNAPSHOT_SECONDS,
                SNAPSHOT_SECONDS,
                limits.closed_timeout_seconds,
                limits.datagram_timeout_seconds,
                limits.tcp_timeout_seconds,
                limits.login_timeout_seconds,
            ],
            np.double,
        )
        self.next_due = 0.0
        self.judged_early = 0

    def flow(self, slot: cython.int) -> FlowRef:
        return cython.cast(FlowRef, self.table.item(slot))

    def prefetch(self, key: cython.ulonglong) -> cython.int:
        slot: cython.int = self.table.prefetch_item(key)
        if slot >= 0:
            prefetch(self.schedule.link(slot))
        return 0

    def open(self, key: cython.ulonglong, now: cython.double) -> cython.int:
        if self.table.used == self.table.capacity:
            self.make_room(now)
        slot: cython.int = self.table.insert(key)
        self.enqueue(YOUNG, slot, now)
        return slot

    def wake(self, slot: cython.int, now: cython.double) -> cython.int:
        if self.schedule.link(slot).queue > ACTIVE:
            self.schedule.remove(slot)
            self.enqueue(ACTIVE, slot, now)
        return 0

    def has_timed_out(self, slot: cython.int, now: cython.double) -> cython.bint:
        """Whether it has been silent for its timeout, though its timer has not fired yet.

        The timer starts at the snapshot and not at the last packet, to keep its queue sorted.
        """
        queue: cython.int = self.schedule.link(slot).queue
        if queue <= ACTIVE:
            return False
        timeout: cython.double = self.flow(slot).last_seen + self.delays[queue]
        return timeout <= now

    def replace(self, slot: cython.int, now: cython.double) -> cython.int:
        """Frees the key for a new connection. A YOUNG one stays queued, to keep the start order."""
        if self.schedule.link(slot).queue != YOUNG:
            return self.end(slot, now, self.observer.turn)
        self.flow(slot).replaced = True
        self.table.forget(slot)
        return 0

    def run_timers(self, until: cython.double) -> cython.int:
        """Returns whether all are done; if not, the observer is full."""
        queue: cython.int
        while self.next_due <= until:
            if self.observer.full:
                return False
            first: cython.int = YOUNG
            due: cython.double = self.schedule.due(YOUNG)
            for queue in range(ACTIVE, QUEUES):
                other: cython.double = self.schedule.due(queue)
                if other < due or (other == due and self.next_turn(queue) < self.next_turn(first)):
                    first = queue
                    due = other
            self.next_due = due
            if due <= until and first <= ACTIVE:
                self.snapshot(self.schedule.head(first), due)
            elif due <= until:
                self.end(self.schedule.head(first), due, self.next_turn(first))
        return True

    def next_turn(self, queue: cython.int) -> cython.ulonglong:
        turn: cython.ulonglong = self.schedule.link(self.schedule.head(queue)).turn
        return turn

    def end_all(self, now: cython.double) -> cython.int:
        """Returns whether all have ended; if not, the observer is full."""
        queue: cython.int
        for queue in range(QUEUES):
            while self.schedule.lengths[queue]:
                if self.observer.full:
                    return False
                last: cython.ulonglong = cython.cast(cython.ulonglong, queue + 1) << TURN_BITS
                self.end(self.schedule.head(queue), now, last | self.next_turn(queue))
        return True

    def make_room(self, now: cython.double) -> cython.int:
        """Ends the connection that matters least. Each is judged first, so none is lost unseen."""
        lengths = cython.address(self.schedule.lengths[0])
        # In a flood, judge young connections early, so that they are evicted before real ones.
        for _ in range(MAX_EARLY_SNAPSHOTS):
            if lengths[CLOSED] or lengths[YOUNG] * 2 <= self.table.capacity:
                break
            datagrams: cython.int = lengths[DATAGRAM]
            self.judged_early += 1
            self.snapshot(self.schedule.head(YOUNG), now)
            if self.table.used < self.table.capacity:
                return 0
            if lengths[DATAGRAM] > datagrams:
                break
        queue: cython.int = CLOSED
        while queue < QUEUES and not lengths[queue]:
            queue += 1
        if queue == QUEUES:
            queue = ACTIVE if lengths[ACTIVE] else YOUNG
        self.table.evicted += 1
        return self.end(self.schedule.head(queue), now, self.observer.turn)

    def snapshot(self, slot: cython.int, now: cython.double) -> cython.int:
        flow = self.flow(slot)
        turn: cython.ulonglong = self.schedule.link(slot).turn
        if flow.replaced:
            return self.end(slot, now, turn)
        if flow.content_slot > 0 and is_closed(flow):
            self.inspector.close(
                flow.id, cython.address(flow.content_slot), cython.address(flow.findings)
            )
        if self.observer.snapshot(flow, now, False, turn) and flow.opening:
            self.openings.write(slot, flow, self.observer.latest())
        self.leave_queue(slot)
        return self.enqueue(idle_queue(flow), slot, now)

    def end(self, slot: cython.int, now: cython.double, turn: cython.ulonglong) -> cython.int:
        flow = self.flow(slot)
        if flow.content_slot > 0:
            self.inspector.close(
                flow.id, cython.address(flow.content_slot), cython.address(flow.findings)
            )
        if self.observer.snapshot(flow, now, True, turn) and flow.opening:
            self.openings.write(slot, flow, self.observer.latest())
        self.openings.close(flow)
        self.leave_queue(slot)
        self.table.release(slot)
        return 0

    def leave_queue(self, slot: cython.int) -> cython.int:
        """Also prefetches for the next two in the queue, which have left the CPU's cache by now.

        It takes two steps: first a connection itself, and one call later what it points to.
        """
        first: cython.int = self.schedule.link(slot).next
        if first >= 0:
            if self.schedule.link(first).queue <= ACTIVE:  # its snapshot comes next
                self.openings.prefetch_name(first, self.flow(first))
            else:  # its end does
                self.table.prefetch_entry(self.table.keys[first])
            second: cython.int = self.schedule.link(first).next
            if second >= 0:
                self.table.prefetch_slot(second)
                prefetch(self.schedule.link(second))
        self.schedule.remove(slot)
        return 0

    def enqueue(self, queue: cython.int, slot: cython.int, since: cython.double) -> cython.int:
        due: cython.double = since + self.delays[queue]
        self.next_due = min(self.next_due, due)
        self.schedule.append(queue, slot, due)
        if queue <= ACTIVE:
            self.schedule.link(slot).turn = self.observer.turn
        return 0


def idle_queue(flow: FlowRef) -> cython.int:
    queue: cython.int = STREAM
    if flow.protocol != TCP:
        queue = DATAGRAM
    elif is_closed(flow):
        queue = CLOSED
    elif not has_conversed(flow):
        queue = DATAGRAM if flow.orig.packets and flow.resp.packets else CLOSED
    elif flow.resp.port in (21, 22, 23, 513) or flow.findings.application in (
        FTP,
        RLOGIN,
        SSH,
        TELNET,
    ):
        queue = LOGIN
    return queue
