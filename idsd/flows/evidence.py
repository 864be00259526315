"""Keeps the first packets of recent connections, in case one of them turns out to be an attack."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import cython
import numpy as np
from cython.cimports.idsd.common.views import Bytes, checked
from cython.cimports.idsd.flows.flow import FlowRef
from cython.cimports.idsd.flows.packet import PacketRef
from cython.cimports.libc.string import memcpy

Evidence = Literal["off", "headers", "payload"]

PACKETS_PER_FLOW = cython.declare(cython.int, 32)
# Slots (a power of two), and bytes in each.
RING_SHAPES = {"off": (0, 0), "headers": (262_144, 100), "payload": (32_768, 1520)}


class KeptPacket(NamedTuple):
    time: float
    length: int  # on the wire
    data: bytes  # from the IP header on


class EvidenceRing:
    """A ring of packets. Each links to the one before it whose flow ID falls in the same bucket.

    A link is the packet's number, counted from 1, so a link to an overwritten slot is too small.
    """

    def __init__(self, evidence: Evidence, workers: int) -> None:
        slots, slot_bytes = RING_SHAPES[evidence]
        slots >>= (workers - 1).bit_length()  # one worker's share; a power of two
        self.slots = slots
        self.slot_bytes = slot_bytes
        self.with_payload = evidence == "payload"
        self.flow_ids = np.zeros(slots, np.ulonglong)
        self.latest = np.zeros(slots, np.longlong)  # by bucket
        self.previous = np.zeros(slots, np.longlong)
        self.times = np.zeros(slots)
        self.lengths = np.zeros(slots, np.intc)
        self.kept = np.zeros(slots, np.intc)
        self.heads = np.zeros(slots * slot_bytes, np.uint8)
        self.written = 0

    def keep(
        self, data: Bytes, packet: PacketRef, flow: FlowRef, stamp: cython.double
    ) -> cython.int:
        if not self.slots or flow.orig.packets + flow.resp.packets > PACKETS_PER_FLOW:
            return 0
        end: cython.Py_ssize_t = packet.end if self.with_payload else min(packet.at, packet.end)
        size: cython.Py_ssize_t = max(min(end - packet.network_at, self.slot_bytes), 0)
        slot: cython.Py_ssize_t = self.written & (self.slots - 1)
        self.written += 1
        self.flow_ids[slot] = flow.id
        bucket: cython.Py_ssize_t = flow.id & (self.slots - 1)
        self.previous[slot] = self.latest[bucket]
        self.latest[bucket] = self.written
        self.times[slot] = stamp
        self.lengths[slot] = packet.wire_end - packet.network_at
        self.kept[slot] = size
        if size:
            head = cython.address(self.heads[slot * self.slot_bytes])
            memcpy(head, checked(data, packet.network_at, size), size)
        return 0

    def packets(self, flow_ids: Iterable[int]) -> list[KeptPacket]:
        """Those connections' packets, oldest first."""
        if not self.slots:
            return []
        numbers = []
        flow_id: cython.ulonglong
        number: cython.Py_ssize_t
        for flow_id in set(flow_ids):
            number = self.latest[flow_id & (self.slots - 1)]
            while number > max(self.written - self.slots, 0):
                if self.flow_ids[(number - 1) % self.slots] == flow_id:
                    numbers.append(number)
                number = self.previous[(number - 1) % self.slots]
        heads = np.asarray(self.heads)
        found = []
        for number in sorted(numbers):
            slot: cython.Py_ssize_t = (number - 1) % self.slots
            head = heads[slot * self.slot_bytes : slot * self.slot_bytes + self.kept[slot]]
            found.append(KeptPacket(self.times[slot], self.lengths[slot], head.tobytes()))
        return found
