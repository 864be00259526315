"""Buffers that are used again once nothing refers to them."""

import weakref
from collections import deque

import numpy as np

BUFFER_BYTES = 1 << 20

_spare: deque[bytearray] = deque(maxlen=32)


def borrow(size: int) -> memoryview:
    """A writable buffer of at least `size` bytes, valid while any view of it lives.

    Fresh memory costs a page fault every 4 kB, which is more than reading into it does.
    """
    if not BUFFER_BYTES // 16 <= size <= BUFFER_BYTES:
        return memoryview(bytearray(size))
    try:
        memory = _spare.pop()
    except IndexError:
        memory = bytearray(BUFFER_BYTES)
    lease = np.frombuffer(memory, np.uint8)
    weakref.finalize(lease, _spare.append, memory)
    return lease.data
