"""The capped hash table behind flows, fragments, windows and context."""

import cython
import numpy as np
from cython.cimports.libc.string import memset

from idsd.flows.limits import TableUse

MAX_CREDIT = cython.declare(cython.int, 7)


class Table:
    """Maps keyed 64-bit hashes to slots, each holding one zeroed item of `item_size` bytes.

    Memory is reserved at once and touched only as slots come into use. Links hold a slot plus
    one, so that zeroed memory is an empty table.
    """

    def __init__(self, capacity: int, item_size: int) -> None:
        buckets = 1 << capacity.bit_length()
        self.capacity = capacity
        self.item_size = item_size
        self.items = np.zeros(capacity * item_size, np.uint8)
        self.keys = np.zeros(capacity, np.ulonglong)
        self.credit = np.zeros(capacity, np.uint8)
        self.chain = np.zeros(capacity, np.intc)
        self.buckets = np.zeros(buckets, np.intc)
        self.mask = buckets - 1
        self.used = self.evicted = self.free = self.hand = 0

    def use(self) -> TableUse:
        return TableUse(self.used, self.capacity, self.evicted)

    def item(self, slot: cython.int) -> cython.p_void:
        return cython.address(self.items[slot * self.item_size])

    def find(self, key: cython.ulonglong) -> cython.int:
        """The key's slot, or -1."""
        slot: cython.int = self.buckets[key & self.mask] - 1
        while slot >= 0 and self.keys[slot] != key:
            slot = self.chain[slot] - 1
        return slot

    def insert(self, key: cython.ulonglong) -> cython.int:
        """Adds a key that is absent to a table that is not full."""
        slot: cython.int = self.used
        if self.free:
            slot = self.free - 1
            self.free = self.chain[slot]
            memset(self.item(slot), 0, self.item_size)
        self.used += 1
        self.keys[slot] = key
        self.credit[slot] = 0
        self.chain[slot] = self.buckets[key & self.mask]
        self.buckets[key & self.mask] = slot + 1
        return slot

    def forget(self, slot: cython.int) -> cython.int:
        """Makes the slot unfindable, while its item stays."""
        link = cython.address(self.buckets[self.keys[slot] & self.mask])
        while link[0] and link[0] != slot + 1:
            link = cython.address(self.chain[link[0] - 1])
        if link[0]:
            link[0] = self.chain[slot]
        return 0

    def release(self, slot: cython.int) -> cython.int:
        self.forget(slot)
        self.chain[slot] = self.free
        self.free = slot + 1
        self.used -= 1
        return 0

    def recall(self, key: cython.ulonglong) -> cython.int:
        """Like `find`, and each hit lets the slot outlast one more round of evictions."""
        slot = self.find(key)
        if slot >= 0 and self.credit[slot] < MAX_CREDIT:
            self.credit[slot] += 1
        return slot

    def stalest(self) -> cython.int:
        """The slot that a full table should give up. Keys seen once, as in a flood, go first."""
        while True:
            slot: cython.int = self.hand
            self.hand = slot + 1 if slot + 1 < self.capacity else 0
            if not self.credit[slot]:
                return slot
            self.credit[slot] -= 1

    def evict(self, slot: cython.int) -> cython.int:
        self.evicted += 1
        return self.release(slot)

    def claim(self, key: cython.ulonglong) -> cython.p_void:
        """The key's item, made if need be."""
        slot = self.recall(key)
        if slot < 0:
            if self.used == self.capacity:
                self.evict(self.stalest())
            slot = self.insert(key)
        return self.item(slot)
