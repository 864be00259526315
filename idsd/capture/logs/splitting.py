"""The compiled loop that finds the wanted cells in lines of TSV or JSON."""

from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.idsd.capture.logs.splitting import (
    KEY_BITS,
    KEY_SLOTS,
    MAX_DEPTH,
    NESTED,
    UNWANTED,
    Numbers,
    hash_key,
)
from cython.cimports.idsd.common.views import Bytes, checked
from cython.cimports.libc.string import memchr

MAX_LINE_BYTES = 1 << 20
# The form of a line. A positive number is the count of cells in a TSV line that has a wrong one.
TSV_ROW, JSON_ROW, BAD_JSON = 0, -1, -2
WHOLE_OBJECT = cython.declare(cython.int, JSON_ROW)
BROKEN_OBJECT = cython.declare(cython.int, BAD_JSON)
SPREAD = cython.declare(cython.ulonglong, 0x9E37_79B9_7F4A_7C15)  # for Fibonacci hashing


class Splitter:
    """Takes each line that starts with a brace for JSON, and any other for TSV.

    A cell is a span of the input. One that is unset, null or absent is an empty span. `spans`
    holds those of the latest `split`, and `filled` says which columns have any.

    The column "a.b" is also the key "b" of the object "a", or of the first object in the list "a".
    """

    def __init__(self, columns: Sequence[str], max_rows: int) -> None:
        self.cells = self.spans = np.zeros((len(columns), max_rows, 2), np.intc)
        self.row = 0
        self.is_filled = self.filled = np.zeros(len(columns), np.intc)
        self.key_hashes = np.zeros(KEY_SLOTS, np.ulonglong)
        self.key_columns = np.full(KEY_SLOTS, UNWANTED, np.intc)
        for column, name in enumerate(columns):
            for length, letter in enumerate(name):
                if letter == ".":
                    self.add_key(name[:length], NESTED)
            self.add_key(name, column)
        self.set_fields([], b"\t", b"-", False)

    def add_key(self, name: str, column: int) -> None:
        key: cython.ulonglong = 0
        for letter in name:
            key = hash_key(key, ord(letter))
        slot = self.key_slot(key)
        if self.key_columns[slot] not in (UNWANTED, column):
            raise ValueError(f"the key {name} is both a column and a part of another column")
        self.key_hashes[slot] = key
        self.key_columns[slot] = column

    def set_fields(
        self, columns: Sequence[int], separator: bytes, unset: bytes, spaced_labels: cython.bint
    ) -> None:
        """`columns` says which wanted column each TSV field is, or -1."""
        self.field_columns = np.array(columns, np.intc)
        self.separator = separator[0]
        self.unset = unset
        self.spaced_labels = spaced_labels

    def split(self, data: Bytes, lines: Numbers, forms: Numbers) -> tuple[int, int, int]:
        """Takes whole lines, up to a header line or one that is too long.

        Fills in each row's line number and form. Returns how many rows there are, and the lines
        and the bytes that they took.
        """
        at: cython.Py_ssize_t = 0
        line: cython.int = 0
        end: cython.Py_ssize_t
        longest: cython.Py_ssize_t = MAX_LINE_BYTES + 1  # with its line feed
        self.spans[np.flatnonzero(self.filled), : self.row] = 0
        self.filled[:] = 0
        self.data, self.row = data, 0
        with cython.nogil:
            while at < len(data) and self.row < len(lines):
                start: cython.Py_ssize_t = at
                first = cython.address(data[at])
                searched: cython.Py_ssize_t = min(len(data) - at, longest)
                line_feed = cython.cast(cython.p_uchar, memchr(first, ord("\n"), searched))
                if not line_feed:
                    break
                end = at + (line_feed - first)
                if end - at >= 3 and data[at] == 0xEF and data[at + 1] == 0xBB:
                    start += 3  # a byte-order mark
                if data[start] == ord("#"):
                    break
                at = end + 1
                line += 1
                text = self.after_blanks(start, end)
                if text == end:
                    continue
                if data[text] == ord("{"):
                    after = self.split_object(text + 1, end, 0, 1)
                    forms[self.row] = WHOLE_OBJECT if after == end else BROKEN_OBJECT
                else:
                    forms[self.row] = self.split_fields(start, end)
                lines[self.row] = line
                self.row += 1
        return self.row, line, at

    def key_slot(self, key: cython.ulonglong) -> cython.int:
        slot: cython.int = key * SPREAD >> 64 - KEY_BITS
        while self.key_columns[slot] != UNWANTED and self.key_hashes[slot] != key:
            slot = (slot + 1) % KEY_SLOTS
        return slot

    def keep(
        self, column: cython.int, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.int:
        start = self.after_blanks(start, end)
        while end > start and self.data[end - 1] <= ord(" "):
            end -= 1
        if end - start == len(self.unset):
            same: cython.Py_ssize_t = 0
            while same < end - start and self.data[start + same] == self.unset[same]:
                same += 1
            if same == end - start:
                return 0
        self.cells[column, self.row, 0] = start
        self.cells[column, self.row, 1] = end
        self.is_filled[column] = True
        return 0

    def split_fields(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """Returns the line's form."""
        count: cython.int = 0
        has_surplus: cython.bint = False
        while at <= end:
            start: cython.Py_ssize_t = at
            gap: cython.int = 1
            while at < end and self.data[at] != self.separator:
                if (
                    self.data[at] == ord(" ")
                    and self.spaced_labels
                    and at + 2 < end
                    and self.data[at + 1] == self.data[at + 2] == ord(" ")
                ):
                    gap = 3
                    break
                at += 1
            if count >= len(self.field_columns):
                has_surplus |= self.after_blanks(start, at) < at
            elif self.field_columns[count] >= 0:
                self.keep(self.field_columns[count], start, at)
            count += 1
            at += gap
        return count if has_surplus or count < len(self.field_columns) else 0

    def split_object(
        self,
        at: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        prefix: cython.ulonglong,
        depth: cython.int,
    ) -> cython.Py_ssize_t:
        """`at` is behind the opening brace. Returns where the next text begins, or 0 on a fault."""
        key: cython.ulonglong
        at = self.after_blanks(at, end)
        while self.data[at] == ord('"'):
            at += 1
            key = prefix
            while at < end and self.data[at] != ord('"'):
                key = hash_key(key, self.data[at])
                at += 1
            at = self.after_blanks(min(at + 1, end), end)
            if self.data[at] != ord(":"):
                return 0
            start = self.after_blanks(at + 1, end)
            column: cython.int = self.key_columns[self.key_slot(key)]
            is_nested: cython.bint = column == NESTED and depth < MAX_DEPTH
            if self.data[start] == ord('"'):
                at = self.string_end(start + 1, end)
                if column >= 0:
                    self.keep(column, start + 1, at)
                at = self.after_blanks(min(at + 1, end), end)
            elif is_nested and self.data[start] == ord("{"):
                at = self.split_object(start + 1, end, hash_key(key, ord(".")), depth + 1)
                if not at:
                    return 0
            else:
                at = self.value_end(start, end)
                if column >= 0 and self.data[start] != ord("n"):  # null
                    self.keep(column, start, at)
                elif is_nested and self.data[start] == ord("["):
                    start = self.after_blanks(start + 1, end)
                    if self.data[start] == ord("{"):
                        self.split_object(start + 1, end, hash_key(key, ord(".")), depth + 1)
            if self.data[at] != ord(","):
                break
            at = self.after_blanks(at + 1, end)
        return self.after_blanks(at + 1, end) if self.data[at] == ord("}") else 0

    def after_blanks(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while at < end and self.data[at] <= ord(" "):
            at += 1
        return at

    def string_end(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Finds the first quotation mark that has no odd number of backslashes before it."""
        start: cython.Py_ssize_t = at
        while at < end:
            first = checked(self.data, at, end - at)
            mark = cython.cast(cython.p_uchar, memchr(first, ord('"'), end - at))
            if not mark:
                break
            skipped: cython.Py_ssize_t = mark - first
            at += skipped
            before: cython.Py_ssize_t = at
            while before > start and self.data[before - 1] == ord("\\"):
                before -= 1
            if (at - before) % 2 == 0:
                return at
            at += 1
        return end

    def value_end(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Finds the comma or brace behind a number, a word, an array or an object."""
        depth: cython.int = 0
        while at < end:
            byte: cython.int = self.data[at]
            if depth == 0 and byte in (ord(","), ord("}")):
                return at
            if byte == ord('"'):
                at = self.string_end(at + 1, end)
            elif byte in (ord("["), ord("{")):
                depth += 1
            elif byte in (ord("]"), ord("}")):
                depth -= 1
            at += 1
        return end
