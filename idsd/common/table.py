"""The capped hash table behind flows, fragments, windows and context."""

# `item` and `prefetch_entry` are in the header, so that other modules inline them.
# mypy: disable-error-code="attr-defined"

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import cython
import numpy as np
from cython.cimports.idsd.common.table import Words
from cython.cimports.idsd.common.views import prefetch
from cython.cimports.libc.string import memset

from idsd.common.saved import Arrays, group, nested

PREFETCH_AHEAD = cython.declare(cython.int, 4)
PREFETCHED_BYTES = cython.declare(cython.int, 448)  # of an item
CACHE_LINE = cython.declare(cython.int, 64)
FIRST_WORDS = 256
WORDS_PER_KEY = cython.declare(cython.int, 2)  # until the index has its full size
# The highest three bits of a stored key are its slot's credit.
CREDIT = cython.declare(cython.ulonglong, 0x2000_0000_0000_0000)
FULL_CREDIT = cython.declare(cython.ulonglong, 0xE000_0000_0000_0000)


class TableUse(NamedTuple):
    used: int
    capacity: int
    evicted: int


def save_tables(tables: Mapping[str, Any], samples: Iterable[Any]) -> Arrays:
    """`samples` has an array of each table's struct, from which its layout is known."""
    types = (np.asarray(sample).dtype for sample in samples)
    return nested({name: tables[name].save(each) for name, each in zip(tables, types, strict=True)})


def restore_tables(tables: Mapping[str, Any], saved: Arrays) -> None:
    for name, table in tables.items():
        table.restore(group(saved, name))


class HashTable:
    """Maps keyed 64-bit hashes to slots, each holding one zeroed item of `item_size` bytes.

    The index is probed linearly. Each of its words holds half a key above a slot plus one, so a
    miss reads one cache line and no item. Memory is touched only as slots come into use, and so
    the index widens with them: that of a table with few keys stays in the CPU's cache.
    """

    def __init__(self, capacity: int, item_size: int) -> None:
        words = 1 << (capacity * 3 // 2).bit_length()  # so a third of them stays free
        self.capacity = capacity
        self.item_size = item_size
        self.items = np.zeros(capacity * item_size, np.uint8)
        self.keys = np.zeros(capacity, np.ulonglong)
        self.freed = np.zeros(capacity, np.intc)
        self.index = np.zeros(words, np.ulonglong)
        self.mask = min(words, FIRST_WORDS) - 1
        self.used = self.evicted = self.freed_count = self.hand = 0

    def use(self) -> TableUse:
        return TableUse(self.used, self.capacity, self.evicted)

    def save(self, item_type: np.dtype[Any]) -> Arrays:
        """Views of the slots that have been used. `item_type` is the items' struct."""
        slots = self.used + self.freed_count
        return {
            "keys": np.asarray(self.keys)[:slots],
            "items": np.asarray(self.items).view(item_type)[:slots],
            "freed": np.asarray(self.freed)[: self.freed_count],
        }

    def restore(self, saved: Arrays) -> None:
        """Fills an empty table. Items keep their slots, and those beyond the capacity are lost."""
        slots: cython.int = min(len(saved["keys"]), self.capacity)
        items = saved["items"][:slots].reshape(-1).view(np.uint8)
        np.asarray(self.items)[: len(items)] = items
        np.asarray(self.keys)[:slots] = saved["keys"][:slots]
        freed = saved["freed"][saved["freed"] < slots]
        np.asarray(self.freed)[: len(freed)] = freed
        self.used, self.freed_count = slots - len(freed), len(freed)
        while self.used * WORDS_PER_KEY > self.mask and self.mask + 1 < len(self.index):
            self.mask = 2 * self.mask + 1
        in_use: Words = np.delete(np.arange(slots, dtype=np.ulonglong), freed)
        at: cython.Py_ssize_t
        for at in range(len(in_use)):
            self.place(self.keys[in_use[at]] << 32 | (in_use[at] + 1))

    def prefetch_item(self, key: cython.ulonglong) -> cython.int:
        """Follows `prefetch_entry` a little later. Loads the likely slot, or gives -1."""
        at: cython.Py_ssize_t = key & self.mask
        while self.index[at]:
            if self.index[at] >> 32 == cython.cast(cython.uint, key):
                return self.prefetch_slot(cython.cast(cython.uint, self.index[at]) - 1)
            at = (at + 1) & self.mask
        return -1

    def prefetch_slot(self, slot: cython.int) -> cython.int:
        prefetch(cython.address(self.keys[slot]))
        start = cython.cast(cython.p_uchar, self.item(slot))
        last: cython.Py_ssize_t = min(self.item_size, PREFETCHED_BYTES) - 1
        at: cython.Py_ssize_t = 0
        while at < last:
            prefetch(start + at)
            at += CACHE_LINE
        prefetch(start + last)
        return slot

    def find(self, key: cython.ulonglong) -> cython.int:
        """The key's slot, or -1."""
        at: cython.Py_ssize_t = key & self.mask
        while self.index[at]:
            if self.index[at] >> 32 == cython.cast(cython.uint, key):
                slot: cython.int = cython.cast(cython.uint, self.index[at]) - 1
                if not (self.keys[slot] ^ key) & ~FULL_CREDIT:
                    return slot
            at = (at + 1) & self.mask
        return -1

    def insert(self, key: cython.ulonglong) -> cython.int:
        """Adds a key that is absent to a table that is not full."""
        slot: cython.int = self.used
        if self.freed_count:
            self.freed_count -= 1
            slot = self.freed[self.freed_count]
            memset(self.item(slot), 0, self.item_size)
        elif slot + PREFETCH_AHEAD < self.capacity:
            self.prefetch_slot(slot + PREFETCH_AHEAD)
        self.used += 1
        if self.used * WORDS_PER_KEY > self.mask and self.mask + 1 < len(self.index):
            self.widen()
        self.keys[slot] = key & ~FULL_CREDIT
        self.place(key << 32 | (slot + 1))
        return slot

    def place(self, word: cython.ulonglong) -> cython.int:
        at: cython.Py_ssize_t = word >> 32 & self.mask
        while self.index[at]:
            at = (at + 1) & self.mask
        self.index[at] = word
        return 0

    def widen(self) -> cython.int:
        """Doubles the index in place. From a gap on, no word passes one that has yet to move."""
        narrow: cython.Py_ssize_t = self.mask
        self.mask = 2 * narrow + 1
        gap: cython.Py_ssize_t = 0
        while self.index[gap]:
            gap += 1
        step: cython.Py_ssize_t
        for step in range(1, narrow + 1):
            word: cython.ulonglong = self.index[(gap + step) & narrow]
            if word:
                self.index[(gap + step) & narrow] = 0
                self.place(word)
        return 0

    def forget(self, slot: cython.int) -> cython.int:
        """Makes the slot unfindable, while its item stays."""
        hole: cython.Py_ssize_t = self.keys[slot] & self.mask
        while cython.cast(cython.int, self.index[hole]) != slot + 1:
            if not self.index[hole]:
                return 0
            hole = (hole + 1) & self.mask
        # Later words move up, unless that would put them in front of their own place.
        at: cython.Py_ssize_t = (hole + 1) & self.mask
        while self.index[at]:
            home: cython.Py_ssize_t = self.index[at] >> 32
            if (at - home) & self.mask >= (at - hole) & self.mask:
                self.index[hole] = self.index[at]
                hole = at
            at = (at + 1) & self.mask
        self.index[hole] = 0
        return 0

    def release(self, slot: cython.int) -> cython.int:
        self.forget(slot)
        self.freed[self.freed_count] = slot
        self.freed_count += 1
        self.used -= 1
        return 0

    def recall(self, key: cython.ulonglong) -> cython.int:
        """Like `find`, and each hit lets the slot outlast one more round of evictions."""
        slot = self.find(key)
        if slot >= 0 and self.keys[slot] < FULL_CREDIT:
            self.keys[slot] += CREDIT
        return slot

    def stalest(self) -> cython.int:
        """The slot that a full table should give up. Keys seen once, as in a flood, go first."""
        while True:
            slot: cython.int = self.hand
            self.hand = slot + 1 if slot + 1 < self.capacity else 0
            if slot + PREFETCH_AHEAD < self.capacity:
                self.prefetch_entry(self.keys[slot + PREFETCH_AHEAD])
                self.prefetch_slot(slot + PREFETCH_AHEAD)
            if self.keys[slot] < CREDIT:
                return slot
            self.keys[slot] -= CREDIT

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
