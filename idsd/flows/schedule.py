"""Timers in constant time: a queue for each delay, so the next one due is always at a head."""

# `link`, `head` and `due` are in the header, so that other modules inline them.
# mypy: disable-error-code="attr-defined"

import cython
import numpy as np
from cython.cimports.idsd.flows.schedule import Link
from cython.cimports.libc.math import INFINITY


class Schedule:
    """Circular lists over a table's slots. Queue q's own node is slot -1 - q."""

    def __init__(self, capacity: int, queues: int) -> None:
        self.links = np.zeros((capacity + queues) * cython.sizeof(Link), np.uint8)
        self.lengths = np.zeros(queues, np.intc)
        self.queues = queues
        for queue in range(queues):
            node = self.link(-1 - queue)
            node.previous = node.next = -1 - queue
            node.due = INFINITY

    def append(self, queue: cython.int, slot: cython.int, due: cython.double) -> cython.int:
        node = self.link(slot)
        anchor = self.link(-1 - queue)
        node.due = due
        node.queue = queue
        node.previous = anchor.previous
        node.next = -1 - queue
        self.link(anchor.previous).next = slot
        anchor.previous = slot
        self.lengths[queue] += 1
        return 0

    def remove(self, slot: cython.int) -> cython.int:
        node = self.link(slot)
        self.link(node.previous).next = node.next
        self.link(node.next).previous = node.previous
        self.lengths[node.queue] -= 1
        return 0
