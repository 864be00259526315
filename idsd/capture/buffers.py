"""Buffers that are used again once nothing refers to them, and the joining of blocks in one."""

import weakref
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import FrameBlock
from idsd.common.rows import join_rows

BUFFER_BYTES = 1 << 20
# For a file that is read alone. Each block costs some Python, and two switches between threads.
LARGE_BUFFER_BYTES = 4 << 20
UNPOOLED_BYTES = 128 << 10  # buffers up to this size are made afresh

_spares: dict[int, deque[NDArray[np.uint8]]] = {
    BUFFER_BYTES: deque(maxlen=32),
    LARGE_BUFFER_BYTES: deque(maxlen=8),
}


def borrow(size: int) -> memoryview:
    """A writable buffer of at least `size` bytes, valid while any view of it lives.

    Fresh memory costs a page fault every 4 kB, which is more than reading into it does.
    """
    if not UNPOOLED_BYTES < size <= LARGE_BUFFER_BYTES:
        return memoryview(bytearray(size))
    size = BUFFER_BYTES if size <= BUFFER_BYTES else LARGE_BUFFER_BYTES
    try:
        memory = _spares[size].pop()
    except IndexError:
        memory = np.empty(size, np.uint8)
    lease = np.frombuffer(memory.data, np.uint8)
    weakref.finalize(lease, _spares[size].append, memory)
    return lease.data


def join_frames(parts: Sequence[FrameBlock]) -> FrameBlock:
    """Copies the frames of several blocks into one, block after block."""
    frames = join_rows([part.frames for part in parts])
    firsts = np.cumsum([0, *(len(part.frames) for part in parts[:-1])])
    starts = np.minimum.reduceat(frames["offset"], firsts).tolist()
    ends = np.maximum.reduceat(frames["offset"] + frames["captured"], firsts).tolist()
    data = borrow(sum(ends) - sum(starts))
    at, shifts = 0, []
    for part, start, end in zip(parts, starts, ends, strict=True):
        data[at : at + end - start] = memoryview(part.data)[start:end]
        shifts.append(at - start)
        at += end - start
    frames["offset"] = frames["offset"] + np.repeat(shifts, [len(part.frames) for part in parts])
    return FrameBlock(data[:at], frames)
