"""A Bloom filter of a file's addresses and domains, so that a search opens few files.

Parquet's own filters know only whole values, and a search for a domain also wants the names under
it. An index that is missing or damaged only makes the search slower. Stored indexes rely on these
hashes: to change one, change VERSION too.
"""

import zlib
from collections.abc import Sequence
from pathlib import Path

import cython
import numpy as np
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.views import Bytes, be64
from cython.cimports.idsd.history.index import Offsets

VERSION = 1  # the checksum starts from it
BITS_PER_ROW = 12
CHECKSUM_BYTES = 8


class Index:
    """A name is held by its last two labels, and by its last three."""

    def __init__(self, rows: int) -> None:
        self.words = np.zeros(rows * BITS_PER_ROW // 64 + 1, np.ulonglong)

    def add(self, offsets: Offsets, letters: Bytes, are_names: cython.bint) -> None:
        at: cython.Py_ssize_t
        with cython.nogil:
            for at in range(len(offsets) - 1):
                start: cython.Py_ssize_t = offsets[at]
                end: cython.Py_ssize_t = offsets[at + 1]
                if not are_names:
                    self.put(key_of(letters, start, end))
                    continue
                dot = label_before(letters, start, label_before(letters, start, end))
                self.put(key_of(letters, dot + 1, end))
                if dot >= start:
                    self.put(key_of(letters, label_before(letters, start, dot) + 1, end))

    def to_bytes(self) -> bytes:
        content = np.asarray(self.words).tobytes()
        return content + zlib.crc32(content, VERSION).to_bytes(CHECKSUM_BYTES)

    def put(self, key: cython.ulonglong) -> cython.int:
        self.words[(key >> 32) * len(self.words) >> 32] |= bits_of(key)
        return 0

    def has(self, key: cython.ulonglong) -> cython.int:
        return not bits_of(key) & ~self.words[(key >> 32) * len(self.words) >> 32]


def may_hold(path: str, addresses: Sequence[str], name: str | None) -> bool:
    """False if the index at this path shows that its file lacks one of these."""
    labels = (name or "").split(".")
    domains = [".".join(labels[max(len(labels) - 3, 0) :])] if len(labels) > 1 else []
    if not (addresses or domains):
        return True
    try:
        stored = np.frombuffer(bytearray(Path(path).read_bytes()), np.ulonglong)
    except (OSError, ValueError):
        return True
    words, checksum = np.split(stored, [len(stored) - 1])
    if not len(words) or zlib.crc32(words.data, VERSION) != int.from_bytes(checksum):
        return True
    index: Index = Index(0)
    index.words = words
    for text in (*addresses, *domains):
        letters: Bytes = text.encode(errors="replace")
        if not index.has(key_of(letters, 0, len(letters))):
            return False
    return True


def key_of(letters: Bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.ulonglong:
    key: cython.ulonglong = end - start
    at: cython.Py_ssize_t = start
    if end - start < 8:
        for at in range(start, end):
            key = key << 8 | letters[at]
        return mix(0, key)
    while at + 8 < end:
        key = mix(key, be64(letters, at))
        at += 8
    return mix(key, be64(letters, end - 8))


def label_before(
    letters: Bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """The last dot before `end`, or else `start` - 1."""
    at: cython.Py_ssize_t = max(end, start) - 1
    while at >= start and letters[at] != ord("."):
        at -= 1
    return at


def bits_of(key: cython.ulonglong) -> cython.ulonglong:
    one: cython.ulonglong = 1
    return one << (key & 63) | one << (key >> 6 & 63) | one << (key >> 12 & 63)
