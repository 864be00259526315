"""A capped table whose rows start with their key."""

import cython
import numpy as np
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.lookahead import Lookahead
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.features.names.rows import Key, KeyWords, row_arrays
from cython.cimports.libc.string import memcpy

from idsd.common.saved import Arrays
from idsd.common.table import TableUse

TEXT, ANSWER, SUPPORT, CLIENT, HOST = (np.asarray(each).dtype for each in row_arrays())
# Old rows stay until their room is needed, so only the loss of a newer one counts as an eviction.
LIVE_SECONDS = cython.declare(cython.double, 3600)


class KeyedRows:
    """The key is a row's first `key_words` words of 8 bytes. Rows that are seldom used give way."""

    def __init__(
        self, capacity: int, row_type: np.dtype[np.void], key_words: int, secret: int
    ) -> None:
        self.table = HashTable(capacity, row_type.itemsize)
        self.row_type, self.key_words, self.secret = row_type, key_words, secret

    def use(self) -> TableUse:
        return self.table.use()

    def save(self) -> Arrays:
        return self.table.save(self.row_type)

    def restore(self, saved: Arrays) -> None:
        self.table.restore(saved)

    def hash(self, key: Key) -> cython.ulonglong:
        digest: cython.ulonglong = self.secret
        word: cython.int
        for word in range(self.key_words):
            digest = mix(digest, cython.cast(KeyWords, key)[word])
        return digest

    def prefetch(self, lookahead: Lookahead, key: Key) -> cython.int:
        lookahead.want(self.table, self.hash(key))
        return 0

    def find(self, key: Key) -> cython.p_void:
        """The row, or NULL."""
        slot: cython.int = self.table.recall(self.hash(key))
        return self.table.item(slot) if slot >= 0 else cython.NULL

    def claim(self, key: Key, now: cython.double) -> cython.p_void:
        """The row, which is made if need be."""
        digest = self.hash(key)
        slot: cython.int = self.table.recall(digest)
        if slot >= 0:
            return self.table.item(slot)
        if self.table.used == self.table.capacity:
            slot = self.table.stalest()
            last = cython.cast(cython.p_double, self.table.item(slot))[self.key_words]
            self.table.evicted += now - last < LIVE_SECONDS
            self.table.release(slot)
        row: cython.p_void = self.table.item(self.table.insert(digest))
        memcpy(row, key, 8 * self.key_words)
        return row
