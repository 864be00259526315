"""Decaying counts in capped tables. context.py declares them, and signals.py says what they add."""

from collections.abc import Sequence
from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.features.counters import (
    Counts,
    Entry,
    EntryRef,
    Signals,
    Slot,
    SlotRef,
    counts_of,
)
from cython.cimports.libc.math import expf

FORGOTTEN_AFTER = cython.declare(cython.int, 20)  # decay times


class Counter(NamedTuple):
    """Sums signals for each value of a key. The sum falls to 1/e in `decay_seconds`."""

    name: str
    key: str
    decay_seconds: float
    signal: str
    second_signal: str | None = None


class CounterTable:
    """The counters of one key. `columns` and `signals` give each name's position."""

    def __init__(
        self,
        capacity: int,
        counters: Sequence[Counter],
        columns: Sequence[str],
        signals: Sequence[str],
    ) -> None:
        self.size = len(counters)
        words = (self.size + 1) // 2  # entries stay aligned to 8 bytes
        self.table = HashTable(capacity, cython.sizeof(Entry) + 8 * words)
        self.layout = np.zeros(self.size * cython.sizeof(Slot), np.uint8)
        self.slots = cython.cast(SlotRef, cython.address(self.layout[0]))
        at: cython.int
        for at, counter in enumerate(counters):
            slot: SlotRef = self.slots + at
            slot.column = columns.index(counter.name)
            slot.decay_seconds = counter.decay_seconds
            slot.signals[0] = signals.index(counter.signal)
            slot.signals[1] = signals.index(counter.second_signal) if counter.second_signal else -1

    def claim(self, key: cython.ulonglong, now: cython.double) -> EntryRef:
        return self.decay(self.table.claim(key), now)

    def decay(self, item: cython.p_void, now: cython.double) -> EntryRef:
        entry = cython.cast(EntryRef, item)
        elapsed: cython.double = now - entry.decayed_at
        is_new: cython.bint = entry.decayed_at == 0
        entry.decayed_at = now
        if is_new or elapsed <= 0:
            return entry
        seconds: cython.double = 0
        factor: cython.float = 0
        at: cython.int
        for at in range(self.size):
            if self.slots[at].decay_seconds != seconds:  # neighbours mostly share theirs
                seconds = self.slots[at].decay_seconds
                factor = expf(-elapsed / seconds) if elapsed < FORGOTTEN_AFTER * seconds else 0
            counts_of(entry)[at] *= factor
        return entry

    def add(
        self, entry: EntryRef, signals: Signals, out: Counts, stride: cython.Py_ssize_t
    ) -> cython.void:
        """Adds one observation's signals, and writes each count to its column. NULL counts 0."""
        at: cython.int
        for at in range(self.size):
            slot: SlotRef = self.slots + at
            count: cython.float = 0
            if entry:
                count = max(counts_of(entry)[at] + signals[slot.signals[0]], 0)
                if slot.signals[1] >= 0:
                    count += signals[slot.signals[1]]
                counts_of(entry)[at] = count
            out[slot.column * stride] = count
