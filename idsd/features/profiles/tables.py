"""Capped tables whose rows begin with their key, and which keep what has been seen for long."""

import cython
import numpy as np
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import Bytes, prefetch
from cython.cimports.idsd.features.profiles.rows import DAY, EntryRef, touch
from cython.cimports.idsd.features.profiles.tables import KeyWords, RowOut
from cython.cimports.libc.string import memcpy

from idsd.common.table import TableUse
from idsd.features.profiles.rows import Rows

KEY_BYTES = cython.declare(cython.int, 24)
CANDIDATES = cython.declare(cython.int, 8)  # rows that are compared to evict one
DAYS_PER_HOUR = cython.declare(cython.int, 3)  # each further active hour keeps a row so much longer
LONGEST_DAYS = cython.declare(cython.int, 60)
FORGOTTEN_DAYS = cython.declare(cython.int, 35)  # after those, so that a monthly job is remembered
SIGHTINGS = cython.declare(cython.int, 1 << 16)


class RowTable:
    """A row stays in its slot until another takes it, so the rows in use are the first ones.

    A table that `protects` its rows refuses a new one before it evicts one that is still wanted.
    """

    def __init__(
        self, capacity: int, row_type: np.dtype[np.void], secret: int, protects: bool = False
    ) -> None:
        self.table = HashTable(capacity, row_type.itemsize)
        self.row_type, self.secret, self.protects = row_type, secret, protects
        self.refused = self.hand = self.slot = 0
        self.is_new = False

    def use(self) -> TableUse:
        return TableUse(self.table.used, self.table.capacity, self.table.evicted + self.refused)

    def rows(self) -> Rows:
        """A view, which changes with the table."""
        return np.asarray(self.table.items).view(self.row_type)[: self.table.used]

    def load(self, rows: Rows) -> None:
        """Adds saved rows. If there are too many, those that were seen least give way."""
        octets: Bytes = np.ascontiguousarray(rows).view(np.uint8)
        row = cython.declare(cython.p_void)
        at: cython.Py_ssize_t
        for at in range(len(rows)):
            saved = cython.cast(EntryRef, cython.address(octets[at * self.table.item_size]))
            now: cython.uint = saved.last if self.table.used == self.table.capacity else 0
            if self.claim(saved, now, cython.address(row)):
                memcpy(row, saved, self.table.item_size)

    def hash(self, key: EntryRef) -> cython.ulonglong:
        words = cython.declare(KeyWords)
        memcpy(words, key.address, 16)
        # One load of fields that were just written one by one would stall the CPU.
        rest: cython.ulonglong = key.host
        rest = rest << 32 | cython.cast(cython.uint, key.port) << 16 | key.protocol << 8 | key.scope
        return mix(mix(self.secret, words[0]) + words[1], mix(~self.secret, rest))

    def find(self, key: EntryRef, row: RowOut) -> cython.int:
        """Returns whether the row exists. If so, `row` and `slot` give it."""
        self.latest_hash = self.hash(key)
        self.slot = self.table.find(self.latest_hash)
        self.is_new = False
        if self.slot < 0:
            return False
        row[0] = self.table.item(self.slot)
        return True

    def claim(self, key: EntryRef, now: cython.uint, row: RowOut) -> cython.int:
        """Like `find`, but makes the row if there is room, sets `is_new`, and notes the time."""
        if not self.find(key, row):
            if not self.make_room(now):
                self.refused += 1
                return False
            self.slot = self.table.insert(self.latest_hash)
            self.is_new = True
            row[0] = self.table.item(self.slot)
            memcpy(row[0], key, KEY_BYTES)
            cython.cast(EntryRef, row[0]).first = now
        touch(cython.cast(EntryRef, row[0]), now)
        return True

    def make_room(self, now: cython.uint) -> cython.int:
        """A new row replaces a long unused one even if there is room, so that memory levels off."""
        is_full: cython.bint = self.table.used == self.table.capacity
        if not self.table.used or (self.protects and not is_full):
            return True
        weakest: cython.int = -1
        earliest: cython.longlong = 0
        for _ in range(CANDIDATES if is_full else CANDIDATES // 2):
            self.hand = self.hand + 1 if self.hand + 1 < self.table.used else 0
            entry = cython.cast(EntryRef, self.table.item(self.hand))
            later = cython.cast(cython.p_uchar, cython.address(entry.last))
            prefetch(later + CANDIDATES * self.table.item_size)  # for a later call
            until = kept_until(entry)
            if weakest < 0 or until < earliest:
                weakest, earliest = self.hand, until
        if earliest + FORGOTTEN_DAYS * DAY < now:
            self.table.release(weakest)
        elif is_full and self.protects and earliest > now:
            return False
        elif is_full:
            self.table.evict(weakest)
        return True


def kept_until(entry: EntryRef) -> cython.longlong:
    """What a flood brings is seen in one hour only, and may go at once."""
    days: cython.longlong = (cython.cast(cython.longlong, entry.hours) - 1) * DAYS_PER_HOUR
    return entry.last + min(days, LONGEST_DAYS) * DAY


class Sightings:
    """Keeps what nobody answered out of the tables until it recurs. A flood only overwrites it."""

    def __init__(self) -> None:
        self.cells = np.zeros((SIGHTINGS, 2), np.uintc)

    def prefetch(self, key: cython.ulonglong) -> cython.int:
        prefetch(cython.address(self.cells[key & (SIGHTINGS - 1), 0]))
        return 0

    def was_seen_before(
        self, key: cython.ulonglong, now: cython.uint, seconds: cython.uint
    ) -> cython.int:
        at: cython.Py_ssize_t = key & (SIGHTINGS - 1)
        if self.cells[at, 0] == key >> 32:
            return now >= self.cells[at, 1] + seconds
        self.cells[at, 0] = key >> 32
        self.cells[at, 1] = now
        return False
