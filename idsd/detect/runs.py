"""Finds runs of rows that are equal in what a model reads of them."""

import cython
import numpy as np
from cython.cimports.idsd.detect.runs import Attributes, Caps, Column, Flags, Positions
from numpy.typing import NDArray


def run_starts(
    attributes: Attributes, rows: Positions, columns: Positions, caps: Caps
) -> NDArray[np.bool_] | None:
    """Which of `rows` differ from the one before, with values compared up to `caps`.

    Where most do, it gives None, since looking further would cost more than it saves.
    """
    is_start = np.zeros(len(rows), np.bool_)
    starts: Flags = is_start.view(np.uint8)
    at: cython.Py_ssize_t
    for at in range(len(columns) if len(rows) else 0):
        if mark_changes(attributes[:, columns[at]], rows, caps[at], starts) > len(rows) * 7 // 8:
            return None
    return is_start


def mark_changes(
    column: Column, rows: Positions, cap: cython.float, starts: Flags
) -> cython.Py_ssize_t:
    """Returns how many are marked now."""
    before: cython.float = min(column[rows[0]], cap)
    starts[0] = True
    marked: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    for at in range(len(rows)):
        value: cython.float = min(column[rows[at]], cap)
        starts[at] |= value != before
        marked += starts[at]
        before = value
    return marked
