"""Finds runs of rows that are equal in what a model reads of them."""

import cython
import numpy as np
from cython.cimports.idsd.detect.runs import Attributes, Caps, Numbers, Positions

from idsd.detect.parts import Rows


def find_runs(
    attributes: Attributes, rows: Positions, columns: Positions, caps: Caps
) -> tuple[Rows, Rows]:
    """Where each run starts among `rows`, and the run of each. Values are compared up to `caps`."""
    first_array, run_array = np.empty((2, len(rows)), np.intp)
    firsts: Numbers = first_array
    runs: Numbers = run_array
    count: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    index: cython.Py_ssize_t
    with cython.nogil:
        for at in range(len(rows)):
            differs: cython.bint = at == 0
            index = 0
            while not differs and index < len(columns):
                value = min(attributes[rows[at], columns[index]], caps[index])
                differs = value != min(attributes[rows[at - 1], columns[index]], caps[index])
                index += 1
            if differs:
                firsts[count] = at
                count += 1
            runs[at] = count - 1
    return first_array[:count], run_array
