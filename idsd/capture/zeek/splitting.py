"""The compiled loop that finds the wanted cells in lines of TSV or JSON."""

from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.idsd.capture.zeek.splitting import KEY_SLOTS, Numbers, Spans, hash_key
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.libc.string import memchr

# What can be wrong with a line. A positive fault is the number of cells that it has.
NO_FAULT, BAD_JSON = 0, -1


class Splitter:
    """Takes each line that starts with a brace for JSON, and any other for TSV.

    A cell is a span of the input. One that is unset, null or absent is an empty span.
    """

    def __init__(self, columns: Sequence[str]) -> None:
        key: cython.ulonglong
        self.key_hashes = np.zeros(KEY_SLOTS, np.ulonglong)
        self.key_columns = np.full(KEY_SLOTS, -1, np.intc)
        for column, name in enumerate(columns):
            key = 0
            for letter in name:
                key = hash_key(key, ord(letter))
            slot = self.key_slot(key)
            self.key_hashes[slot] = key
            self.key_columns[slot] = column
        self.set_fields([], b"\t", b"-", False)

    def set_fields(
        self, columns: Sequence[int], separator: bytes, unset: bytes, spaced_labels: cython.bint
    ) -> None:
        """`columns` says which wanted column each TSV field is, or -1."""
        self.field_columns = np.array(columns, np.intc)
        self.separator = separator[0]
        self.unset = unset
        self.spaced_labels = spaced_labels

    def split(
        self, data: Bytes, spans: Spans, lines: Numbers, faults: Numbers
    ) -> tuple[int, int, int]:
        """Fills zeroed arrays from whole lines, up to a header line.

        Returns how many rows there are, and the lines and the bytes that they took.
        """
        at: cython.Py_ssize_t = 0
        line: cython.int = 0
        end: cython.Py_ssize_t
        self.data, self.spans, self.row = data, spans, 0
        with cython.nogil:
            while at < len(data) and self.row < len(lines):
                start: cython.Py_ssize_t = at
                first = cython.address(data[at])
                line_feed = cython.cast(cython.p_uchar, memchr(first, ord("\n"), len(data) - at))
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
                    faults[self.row] = self.split_object(text + 1, end) - 1
                else:
                    faults[self.row] = self.split_fields(start, end)
                lines[self.row] = line
                self.row += 1
        return self.row, line, at

    def key_slot(self, key: cython.ulonglong) -> cython.int:
        slot: cython.int = key % KEY_SLOTS
        while self.key_columns[slot] >= 0 and self.key_hashes[slot] != key:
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
        self.spans[self.row, column, 0] = start
        self.spans[self.row, column, 1] = end
        return 0

    def split_fields(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """Returns the line's fault."""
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

    def split_object(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """Returns whether the line is one JSON object. `at` is behind its opening brace."""
        key: cython.ulonglong
        while True:
            at = self.after_blanks(at, end)
            if self.data[at] != ord('"'):
                return False
            at += 1
            key = 0
            while at < end and self.data[at] != ord('"'):
                key = hash_key(key, self.data[at])
                at += 1
            at = self.after_blanks(min(at + 1, end), end)
            if self.data[at] != ord(":"):
                return False
            start = self.after_blanks(at + 1, end)
            column: cython.int = self.key_columns[self.key_slot(key)]
            if self.data[start] == ord('"'):
                at = self.string_end(start + 1, end)
                if column >= 0:
                    self.keep(column, start + 1, at)
                at = self.after_blanks(min(at + 1, end), end)
            else:
                at = self.value_end(start, end)
                if column >= 0 and self.data[start] != ord("n"):  # null
                    self.keep(column, start, at)
            if self.data[at] != ord(","):
                return self.data[at] == ord("}") and self.after_blanks(at + 1, end) == end
            at += 1

    def after_blanks(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while at < end and self.data[at] <= ord(" "):
            at += 1
        return at

    def string_end(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while at < end and self.data[at] != ord('"'):
            if self.data[at] == ord("\\"):
                at += 1
            at += 1
        return min(at, end)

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
