"""Counts each group's distinct hosts and ports, and finds the busiest, in bounded memory.

All groups share one table that forgets its least recently used items. Counts are exact until it
fills; after that an item that returns from long ago is counted again. A tally holds its busiest
item itself, so a group with one target never touches the table and never miscounts it.
Half of the table is safe from the largest tallies, such as the forged sources of a flood.

It is no `HashTable`: an item here takes 8 bytes and one cache line, and there over 40 bytes and
three lines. A flood fills the table, so with a `HashTable` it is slower and takes 20 MB more.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.idsd.triage.grouping.layout import (
    Entry,
    EntryRef,
    TallyRef,
    Word,
    memory_of,
    mix,
    prefetch,
)
from cython.cimports.idsd.triage.grouping.tallies import BUCKETS, KEPT_WAYS, LARGE, WAYS

MAX_COUNT = cython.declare(Word, 0xFFFFFFFF)


class Tallies:
    def __init__(self) -> None:
        self.capacity = BUCKETS * WAYS
        self.used = self.evicted = 0
        self._memory = np.zeros(self.capacity * cython.sizeof(Entry), np.uint8)
        self._entries = cython.cast(EntryRef, memory_of(self._memory))

    def rows(self) -> Any:
        """A view of the entries: each a tag and a count."""
        return self._memory.view(np.uintc).reshape(BUCKETS, WAYS, -1)

    def restore(self, rows: Any) -> None:
        self.rows()[:] = rows
        self.used = int(np.count_nonzero(rows[..., 1]))

    def add(self, tally: TallyRef, owner: Word, high: Word, low: Word, count: Word) -> Word:
        """Adds to an item's count, and returns the count before: 0 for a new item."""
        if not tally.distinct:
            tally.high, tally.low, tally.count, tally.distinct = high, low, count, 1
            return 0
        if tally.high == high and tally.low == low:
            tally.count += count
            return tally.count - count
        entry: EntryRef = self._entry(mix(mix(owner, high), low), tally.distinct > LARGE)
        before: Word = entry.count
        tally.distinct += before == 0
        count += entry.count
        entry.count = min(count, MAX_COUNT)
        if count > tally.count:
            entry = self._entry(mix(mix(owner, tally.high), tally.low), False)
            entry.count = min(tally.count, MAX_COUNT)
            tally.high, tally.low, tally.count = high, low, count
        return before

    def count(self, tally: TallyRef, owner: Word, high: Word, low: Word) -> Word:
        if tally.high == high and tally.low == low:
            return tally.count
        key: Word = mix(mix(owner, high), low)
        bucket: EntryRef = self._entries + key % BUCKETS * WAYS
        for way in range(WAYS):
            if bucket[way].tag >> 1 == key >> 33:
                return bucket[way].count
        return 0

    def prefetch(self, tally: TallyRef, owner: Word, high: Word, low: Word) -> cython.int:
        """Starts to fetch an item's bucket, a few alarms before it is needed."""
        if tally.distinct > 1:
            prefetch(self._entries + mix(mix(owner, high), low) % BUCKETS * WAYS)
        return 0

    def _entry(self, key: Word, is_large: cython.bint) -> EntryRef:
        """Finds or makes an entry, and moves it to the front. A tag's lowest bit is `is_large`."""
        bucket: EntryRef = self._entries + key % BUCKETS * WAYS
        way: cython.int = 0
        while way < WAYS - 1 and bucket[way].tag >> 1 != key >> 33:
            way += 1
        found: Entry = bucket[way]
        if found.tag >> 1 != key >> 33:
            small: cython.int = WAYS
            for each in range(WAYS):
                small -= bucket[each].tag & 1
            if is_large and found.count and small <= KEPT_WAYS:
                while not bucket[way].tag & 1:
                    way -= 1
            self.used += found.count == 0
            self.evicted += found.count != 0
            found.tag, found.count = key >> 33 << 1 | is_large, 0
        while way:
            bucket[way] = bucket[way - 1]
            way -= 1
        bucket[0] = found
        return bucket
