"""Loads the items of hash tables into the CPU's cache shortly before they are needed.

A lookup in a large table waits for memory twice: for the index, and then for the item. Each wait
is about ten times as long as when many loads overlap. No result depends on this.
"""

# The header declares its array.
# mypy: disable-error-code="attr-defined"

import cython
from cython.cimports.idsd.common.lookahead import DELAY, WantedRef
from cython.cimports.idsd.common.table import HashTable


class Lookahead:
    """It holds no reference to a table, so its owner must keep them for as long as it is used."""

    def want(self, table: HashTable, key: cython.ulonglong) -> cython.int:
        """Starts to load this key's index word, and the item of a key whose word has arrived."""
        table.prefetch_entry(key)
        oldest: WantedRef = cython.address(self.waiting[self.turn % DELAY])
        self.turn += 1
        if oldest.table:
            cython.cast(HashTable, oldest.table).prefetch_item(oldest.key)
        oldest.table, oldest.key = cython.cast(cython.p_void, table), key
        return 0
