"""Encodes numeric attributes. NumPy would need six passes over each, and as many calls."""

from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.idsd.common.views import Matrix
from cython.cimports.idsd.detect.runs import Attributes, Column, Positions

from idsd.detect.parts import Floats

# Its column in the attributes and its row in the result; then cap, edges, log, centre and scale.
Step = tuple[int, int, float, Floats | None, bool, float, float]


def encode_numbers(
    attributes: Attributes, rows: Positions, steps: Sequence[Step], result: Floats
) -> None:
    """Fills some rows of `result`, which has a column for each of `rows`."""
    out: Matrix = result
    if out.shape[1] != len(rows):
        raise ValueError("the result has another length than the rows")
    column: cython.Py_ssize_t
    place: cython.Py_ssize_t
    for column, place, cap, edges, log, centre, scale in steps if len(rows) else ():
        values = cython.address(out[place, 0])
        has_any = copy_capped(attributes[:, column], rows, cap, values)
        if edges is not None:
            result[place] = np.searchsorted(edges, result[place])
        if log and (has_any or edges is not None):
            rescale(values, len(rows), -1, 1)  # log is vectorised, and log1p is not
            np.log(result[place], out=result[place])
        rescale(values, len(rows), centre, scale)


def copy_capped(
    column: Column, rows: Positions, cap: cython.float, out: cython.p_float
) -> cython.int:
    """Returns whether any value is above 0."""
    least: cython.float = 0
    has_any: cython.bint = False
    at: cython.Py_ssize_t
    for at in range(len(rows)):
        value: cython.float = column[rows[at]]
        out[at] = min(max(value, least), cap)
        has_any |= value > 0
    return has_any


def rescale(
    values: cython.p_float, count: cython.Py_ssize_t, centre: cython.float, scale: cython.float
) -> cython.void:
    at: cython.Py_ssize_t
    for at in range(count):
        values[at] = (values[at] - centre) * scale
