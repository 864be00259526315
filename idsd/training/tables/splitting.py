"""The compiled loop that finds the cells of rows that all have the same text between them."""

from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.training.tables.splitting import Positions, Spans
from cython.cimports.libc.string import memcmp


def split_rows(data: Bytes, gaps: Sequence[bytes], spans: Spans) -> int:
    """Fills all of `spans`, and returns the bytes that they took. -1 if a row has another form.

    The gaps stand before each cell, and one after the last. A cell ends at the first byte of the
    next gap, and holds no quote, backslash or control character.
    """
    letters: Bytes = b"".join(gaps)
    starts: Positions = np.cumsum([0, *map(len, gaps)])
    at: cython.Py_ssize_t = 0
    row: cython.Py_ssize_t
    gap: cython.Py_ssize_t
    for row in range(spans.shape[1]):
        for gap in range(len(starts) - 1):
            start, size = starts[gap], starts[gap + 1] - starts[gap]
            if gap:
                spans[gap - 1, row, 0] = at
                stop = letters[start]
                while at < len(data) and data[at] != stop:
                    if data[at] < ord(" ") or data[at] in (ord('"'), ord("\\")):
                        return -1
                    at += 1
                spans[gap - 1, row, 1] = at
            if at + size > len(data):
                return -1
            if size > (gap > 0) and memcmp(
                cython.address(data[at]), cython.address(letters[start]), size
            ):
                return -1
            at += size
    return at
