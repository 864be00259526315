"""Sockets with a chosen source address, and loops that run at a chosen pace."""

import asyncio
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate
from typing import TypeVar

from lab.scene import Dice

T = TypeVar("T")
Endpoint = tuple[str, int]
IP_BIND_ADDRESS_NO_PORT = 24


def family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def bound(address: str, port: int = 0, kind: int = socket.SOCK_STREAM) -> socket.socket:
    made = socket.socket(family(address), kind)
    if port:
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    elif kind == socket.SOCK_STREAM:
        made.setsockopt(socket.IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1)
    made.bind((address, port))
    return made


def connect(source: str, target: Endpoint, timeout: float = 90, window: int = 0) -> socket.socket:
    connection = bound(source)
    connection.settimeout(timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if window:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
    try:
        connection.connect(target)
    except OSError:
        connection.close()
        raise
    return connection


def reset_on_close(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def knock(
    source: str, target: Endpoint, timeout: float, reset: bool = False, says: bytes = b""
) -> None:
    """Connects, perhaps exchanges a line, and leaves. A closed or silent port is no fault."""
    with suppress(OSError), connect(source, target, timeout) as connection:
        if says:
            connection.sendall(says)
            connection.recv(4096)
        if reset:
            reset_on_close(connection)


def ask(source: str, target: Endpoint, request: bytes, timeout: float = 1, tries: int = 1) -> bool:
    """Sends a datagram from a fresh port, and tells whether an answer came."""
    with bound(source, kind=socket.SOCK_DGRAM) as asker:
        asker.settimeout(timeout)
        asker.connect(target)
        for _ in range(tries):
            with suppress(OSError):
                asker.send(request)
                asker.recv(65536)
                return True
    return False


def paced(items: Iterable[T], rate: float, dice: Dice | None = None) -> Iterator[T]:
    """Yields `rate` items a second: evenly or, given dice, as independent arrivals."""
    due = time.monotonic()
    for item in items:
        if (early := due - time.monotonic()) > 0.0005:
            time.sleep(early)
        yield item
        due += dice.expovariate(rate) if dice else 1 / rate


def each(
    items: Iterable[T],
    rate: float,
    dice: Dice,
    action: Callable[[T, Dice], object],
    even: bool = False,
    at_once: int = 300,
) -> None:
    """Starts `action` for each item in a thread of its own, and waits for them all.

    Arrivals wait while `at_once` are under way, so that a server can catch up.
    """
    places = threading.Semaphore(at_once)

    def act(item: T, dice: Dice) -> None:
        action(item, dice)
        places.release()

    for item in paced(items, rate, None if even else dice):
        places.acquire()
        threading.Thread(target=act, args=(item, dice.fork()), daemon=True).start()
    for _ in range(at_once):
        places.acquire()


def each_pausing(
    count: int, rate: float, dice: Dice, client: Callable[[Dice], Iterator[float]], workers: int
) -> None:
    """Like `each`, for clients that yield the seconds of a pause and hold no thread during it."""

    async def play(steps: Iterator[float], pause: float | None) -> None:
        while pause is not None:
            await asyncio.sleep(pause)
            pause = await asyncio.to_thread(lambda: next(steps, None))

    async def play_all() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(workers))
        starts = accumulate(dice.expovariate(rate) for _ in range(count))
        await asyncio.gather(*(play(client(dice.fork()), start) for start in starts))

    asyncio.run(play_all())
