"""A cable with a delay, between two tap devices, for kernels without netem."""

import fcntl
import os
import select
import struct
import threading
import time
from collections import deque
from contextlib import suppress

TUNSETIFF = 0x400454CA
IFF_TAP = 0x0002
IFF_NO_PI = 0x1000
MAX_FRAME = 2048


def open_tap(name: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return tap


def connect(left: int, right: int, round_trip: float) -> None:
    threading.Thread(target=_carry, args=(left, right, round_trip / 2), daemon=True).start()


def _carry(left: int, right: int, delay: float) -> None:
    other_end = {left: right, right: left}
    in_flight: deque[tuple[float, int, bytes]] = deque()
    while True:
        wait = max(in_flight[0][0] - time.monotonic(), 0) if in_flight else None
        for tap in select.select([left, right], [], [], wait)[0]:
            in_flight.append((time.monotonic() + delay, other_end[tap], os.read(tap, MAX_FRAME)))
        while in_flight and in_flight[0][0] <= time.monotonic():
            _, tap, frame = in_flight.popleft()
            with suppress(OSError):  # The far end is not up yet.
                os.write(tap, frame)
