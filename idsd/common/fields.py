"""Copies many fields of wide rows in one pass. NumPy would go through all rows for each field."""

from collections.abc import Mapping, Sequence
from typing import Any

import cython
import numpy as np
from cython.cimports.idsd.common.fields import BLOCK_ROWS, Copy, CopyRef, Cursor, cursor_of
from cython.cimports.idsd.common.views import Buffer
from cython.cimports.libc.string import memcpy
from numpy.typing import NDArray

Column = NDArray[Any]


def contiguous(fields: Mapping[str, Column]) -> dict[str, Column]:
    columns = {name: np.empty(field.shape, field.dtype) for name, field in fields.items()}
    copy_columns([*fields.values()], [*columns.values()])
    return columns


def copy_columns(sources: Sequence[Column], targets: Sequence[Column]) -> None:
    """All have one length, and each target has the type and shape of its source."""
    if not sources or not len(sources[0]):
        return
    count: cython.Py_ssize_t = len(sources[0])
    width: cython.Py_ssize_t = len(sources)
    memory: Buffer = np.empty(width * cython.sizeof(Copy), np.uint8)
    copies = cython.cast(CopyRef, cython.address(memory[0]))
    at: cython.Py_ssize_t
    for at, (source, target) in enumerate(zip(sources, targets, strict=True)):
        if (source.dtype, source.shape, len(source)) != (target.dtype, target.shape, count) or not (
            source.ndim == 1 or (source[0].flags.c_contiguous and target[0].flags.c_contiguous)
        ):
            raise ValueError("the columns do not match")
        size: cython.Py_ssize_t = source.nbytes // count
        copies[at] = Copy(cursor_of(source, False), cursor_of(target, True), size)
    with cython.nogil:
        while count > 0:
            for at in range(width):
                copy_block(copies + at, min(count, BLOCK_ROWS))
            count -= BLOCK_ROWS


def copy_block(copy: CopyRef, rows: cython.Py_ssize_t) -> cython.void:
    """A size that the compiler knows takes one instruction, and any other a call."""
    if copy.size == 1:
        copy_items(copy, rows, 1)
    elif copy.size == 2:
        copy_items(copy, rows, 2)
    elif copy.size == 4:
        copy_items(copy, rows, 4)
    elif copy.size == 8:
        copy_items(copy, rows, 8)
    elif copy.size == 16:
        copy_items(copy, rows, 16)
    else:
        copy_items(copy, rows, copy.size)


def copy_items(copy: CopyRef, rows: cython.Py_ssize_t, size: cython.Py_ssize_t) -> cython.void:
    source: Cursor = copy.source
    target: Cursor = copy.target
    for _ in range(rows):
        memcpy(target.at, source.at, size)
        source.at += source.step
        target.at += target.step
    copy.source, copy.target = source, target
