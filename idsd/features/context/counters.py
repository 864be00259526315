"""Decaying counts in capped tables. counted.py declares them, and stage.py keeps them."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.idsd.common.lookahead import Lookahead
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import prefetch
from cython.cimports.idsd.features.context.counters import (
    Counts,
    Entry,
    EntryRef,
    Signals,
    Slot,
    SlotRef,
    WaitingRef,
    counts_of,
    entry_arrays,
)
from cython.cimports.libc.math import INFINITY, expf
from cython.cimports.libc.string import memcpy, memset

from idsd.common.saved import Arrays
from idsd.common.table import TableUse

FORGOTTEN_AFTER = cython.declare(cython.int, 20)  # decay times
IN_USE_SECONDS = cython.declare(cython.double, 900)  # to drop an entry sooner is an eviction
CROWDED_SECONDS = cython.declare(cython.double, 1)  # until a full table is searched for room again
OVERFLOW_ENTRIES = cython.declare(cython.int, 8192)  # a power of two
NOTHING = cython.declare(cython.float, 0)
SHORT_DECAY = cython.declare(cython.double, 0.04)  # below it, a short series gives exp()


class Counter(NamedTuple):
    """Sums a signal for each value of a key. The sum falls to 1/e in `decay_seconds`."""

    name: str
    key: str
    decay_seconds: float
    signal: str

    def decays_like(self, other: "Counter") -> bool:
        return self.decay_seconds == other.decay_seconds


class CounterTable:
    """The counters of one key. `columns` and `signals` give each name's position.

    Forged addresses must not push out real ones. So in a flood, and when the table is full of
    entries in use, a key that may be forged starts in a small overflow table, where it has one
    place. It moves to the main table if it comes again before another has taken that place.
    """

    def __init__(
        self,
        capacity: int,
        counters: Sequence[Counter],
        columns: Sequence[str],
        signals: Sequence[str],
    ) -> None:
        self.size = len(counters)
        entry_bytes = cython.sizeof(Entry) + 8 * ((self.size + 1) // 2)  # aligned to 8
        self.table = HashTable(capacity, entry_bytes)
        self.waiting_bytes = 8 + entry_bytes  # the key comes first
        self.overflow = np.zeros(OVERFLOW_ENTRIES * self.waiting_bytes, np.uint8)
        self.overflowing = self.overwritten = 0
        self.crowded_at = -INFINITY
        self.layout = np.zeros(self.size * cython.sizeof(Slot), np.uint8)
        self.slots = cython.cast(SlotRef, cython.address(self.layout[0]))
        at: cython.int
        for at, counter in enumerate(counters):
            slot: SlotRef = self.slots + at
            slot.column = columns.index(counter.name)
            slot.decay_rate = 1 / counter.decay_seconds if counter.decay_seconds else 0
            alike = takewhile(counter.decays_like, counters[at:])
            slot.decay_end = at + len([*alike])
            slot.signal = signals.index(counter.signal)

    def save(self) -> Arrays:
        """Without the overflow table, whose keys may be forged and have come only once."""
        counts = (self.table.item_size - cython.sizeof(Entry)) // 4
        entry = np.asarray(entry_arrays()[0]).dtype
        saved: Arrays = self.table.save(np.dtype([("entry", entry), ("counts", "f4", (counts,))]))
        return saved

    def restore(self, saved: Arrays) -> None:
        self.table.restore(saved)

    def claim(
        self,
        key: cython.ulonglong,
        now: cython.double,
        is_proven: cython.bint,
        in_flood: cython.bint,
    ) -> EntryRef:
        """The key's entry, decayed to `now`, and made if need be."""
        slot: cython.int = self.table.recall(key)
        if slot >= 0:
            return self.decay(self.table.item(slot), now)
        waiting: WaitingRef = self.place_in_overflow(key)
        has_waited: cython.bint = self.overflowing != 0 and waiting.key == key
        if not has_waited and (in_flood or not self.make_room(now, is_proven)):
            self.overwritten += waiting.key != 0
            self.overflowing += waiting.key == 0
            memset(waiting, 0, self.waiting_bytes)
            waiting.key = key
            return self.decay(cython.address(waiting.entry), now)
        self.make_room(now, True)
        item = self.table.item(self.table.insert(key))
        if has_waited:
            memcpy(item, cython.address(waiting.entry), self.table.item_size)
            waiting.key = 0
            self.overflowing -= 1
        return self.decay(item, now)

    def place_in_overflow(self, key: cython.ulonglong) -> WaitingRef:
        at: cython.Py_ssize_t = (key >> 32 & OVERFLOW_ENTRIES - 1) * self.waiting_bytes
        return cython.cast(WaitingRef, cython.address(self.overflow[at]))

    def prefetch(self, lookahead: Lookahead, key: cython.ulonglong) -> cython.int:
        if self.overflowing:
            start = cython.cast(cython.p_uchar, self.place_in_overflow(key))
            prefetch(start)
            prefetch(start + self.waiting_bytes - 1)
        return lookahead.want(self.table, key)

    def use(self) -> TableUse:
        """What the overflow table drops counts as evicted too."""
        used, capacity, evicted = self.table.use()
        return TableUse(used, capacity, evicted + self.overwritten)

    def make_room(self, now: cython.double, is_proven: cython.bint) -> cython.int:
        """Returns whether there is room. Only a proven key displaces an entry that is in use."""
        if self.table.used < self.table.capacity:
            return True
        if not is_proven and now < self.crowded_at + CROWDED_SECONDS:
            return False
        slot: cython.int = self.table.stalest()
        if now - cython.cast(EntryRef, self.table.item(slot)).decayed_at > IN_USE_SECONDS:
            self.table.release(slot)
        elif is_proven:
            self.table.evict(slot)
        else:
            self.crowded_at = now
            return False
        return True

    def decay(self, item: cython.p_void, now: cython.double) -> EntryRef:
        entry = cython.cast(EntryRef, item)
        elapsed: cython.double = now - entry.decayed_at
        is_new: cython.bint = entry.decayed_at == 0
        entry.decayed_at = now
        entry.idle = INFINITY if is_new else elapsed
        if is_new or elapsed <= 0:
            return entry
        counts: Counts = counts_of(entry)
        start: cython.int = 0
        at: cython.int
        while start < self.size:
            factor = decayed_share(elapsed * self.slots[start].decay_rate)
            for at in range(start, self.slots[start].decay_end):
                counts[at] *= factor
            start = self.slots[start].decay_end
        return entry

    def add(
        self, entry: EntryRef, signals: Signals, out: Counts, stride: cython.Py_ssize_t
    ) -> cython.void:
        """Adds one observation's signals, and writes each count to its column."""
        counts: Counts = counts_of(entry)
        slots: SlotRef = self.slots
        at: cython.int
        for at in range(self.size):
            count: cython.float = counts[at] + signals[slots[at].signal]
            counts[at] = out[slots[at].column * stride] = max(count, NOTHING)


def decayed_share(times: cython.double) -> cython.float:
    """What is left after so many decay times."""
    if times < SHORT_DECAY:
        return 1 - times * (1 - times * (1 / 2.0 - times * (1 / 6.0 - times * (1 / 24.0))))
    return expf(-times) if times < FORGOTTEN_AFTER else 0
