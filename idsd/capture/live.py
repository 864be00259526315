"""Network interfaces as one series of frame blocks."""

import math
import select
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from idsd.capture.blocks import FrameBlock
from idsd.capture.ring import Ring
from idsd.capture.settings import CaptureSettings
from idsd.capture.taps import ANY, InterfaceStatus, Tap
from idsd.capture.timeline import SLACK_SECONDS, Timeline
from idsd.common.errors import IdsdError

__all__ = ["CaptureSettings", "InterfaceStatus", "LiveSource"]

TICK_SECONDS = 0.2
CHECK_SECONDS = 0.5
SMALLEST_STEP_SECONDS = 0.05


class LiveSource:
    """The constructor opens the sockets; nothing after it needs a privilege with AF_PACKET.

    One thread iterates, and closes the source afterwards. Any thread may `stop` or ask `status`.
    """

    def __init__(self, interfaces: Sequence[str], settings: CaptureSettings) -> None:
        names = list(dict.fromkeys(interfaces))
        if not names:
            raise IdsdError("no interface to watch; name one with -i")
        if ANY in names and len(names) > 1:
            raise IdsdError(f"{ANY!r} includes the other interfaces; give it alone")
        self._stopped_at = math.inf
        self._clock_offset = _clock_offset()
        self._read_at = time.monotonic()
        self._timeline = Timeline(len(names), self._read_at + self._clock_offset)
        self._taps: list[Tap] = []
        with ExitStack() as stack:
            for position, name in enumerate(names):
                self._taps.append(_backend(settings)(name, position, settings))
                stack.callback(self._taps[-1].close)
            self._resources = stack.pop_all()

    def __iter__(self) -> Iterator[FrameBlock]:
        """Ends when every frame that arrived before `stop` has been delivered."""
        checked_at = -math.inf
        while self._timeline.complete_until < self._stopped_at + self._clock_offset:
            failed = self._wait()
            if failed or time.monotonic() >= checked_at + CHECK_SECONDS:
                checked_at = time.monotonic()
                for tap in self._taps:
                    tap.check()
            yield self._read()
        yield self._timeline.release(everything=True)

    def stop(self) -> None:
        self._stopped_at = min(self._stopped_at, time.monotonic())

    def status(self) -> list[InterfaceStatus]:
        return [tap.status() for tap in self._taps]

    def close(self) -> None:
        self._resources.close()

    def _wanted(self) -> list[tuple[int, Tap]]:
        return [(at, tap) for at, tap in enumerate(self._taps) if self._timeline.wants(at)]

    def _wait(self) -> bool:
        """Sleeps until frames can be read, or a tick is due. True if a socket has an error."""
        poll = select.poll()
        for _, tap in self._wanted():
            if (descriptor := tap.fileno()) is not None:
                poll.register(descriptor, select.POLLIN)
        is_urgent = self._timeline.is_holding or self._stopped_at < math.inf
        events = poll.poll(1000 * (SLACK_SECONDS if is_urgent else TICK_SECONDS))
        return any(event & select.POLLERR for _, event in events)

    def _read(self) -> FrameBlock:
        # The clock is read before the rings, so that a pause in between cannot hide a frame.
        began = time.monotonic()
        readings = [(position, tap.read()) for position, tap in self._wanted()]
        offset = _clock_offset()
        step, self._clock_offset = offset - self._clock_offset, offset
        if abs(step) < SMALLEST_STEP_SECONDS:
            step = 0.0
        else:
            self._timeline.step(step, after=self._read_at + offset)
        self._read_at = began
        for position, reading in readings:
            self._timeline.add(position, reading, began + offset, time.monotonic() + offset)
        return replace(self._timeline.release(), clock_step=step)


def _backend(settings: CaptureSettings) -> Callable[[str, int, CaptureSettings], Tap]:
    if settings.backend != "scapy" and hasattr(socket, "AF_PACKET"):
        return Ring
    if settings.backend == "af_packet":
        raise IdsdError("this system has no AF_PACKET; set the capture backend to auto")
    from idsd.capture.portable import ScapyTap

    return ScapyTap


def _clock_offset() -> float:
    """System time less monotonic time. Both are slewed alike, so only a step changes it."""
    while True:
        before, now, after = time.monotonic(), time.time(), time.monotonic()
        if after - before < 0.001:  # or the thread was interrupted between the readings
            return now - before
