"""The detector's side of the bus: a thread that reads the stream and keeps the marks in step."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from idsd.common.errors import IdsdError
from idsd.fleet.bus import Bus, BusError
from idsd.fleet.marks import SharedMarks
from idsd.fleet.merger import Message

log = logging.getLogger(__name__)

T = TypeVar("T")

QUEUED_READS = 4
RETRY_SECONDS = 0.25
CHECK_SECONDS = 1.0  # between looks at the stream's end and at the marks
GIVE_UP_SECONDS = 15.0


class Delivery(NamedTuple):
    messages: list[Message]
    stream: str
    # By `time.monotonic()`, when these messages were known to reach the stream's end; or None.
    complete_at: float | None = None
    ends_backlog: bool = False  # all that the stream held at the start has now been delivered


class Receiver:
    """Delivers every message from `sequence` on, once and in order, whatever befalls the bus."""

    def __init__(self, bus: Bus, marks: SharedMarks, stream: str, sequence: int) -> None:
        self._bus, self._marks, self._next = bus, marks, max(sequence, 1)
        self._lock = threading.Lock()  # of the bus
        self._queue: queue.Queue[Delivery] = queue.Queue(QUEUED_READS)
        self.thread = threading.Thread(target=self._receive, name="bus", daemon=True)
        self.fault = ""
        self.stream = stream  # its description, which tells it from another of its name
        self.last = 0  # the stream's latest sequence number
        self._backlog_end = math.inf  # the latest at the start
        self.expired = 0  # messages that the stream dropped before they were read
        self._has_position = sequence > 0
        self._checked_at = self._read_at = -math.inf
        self._failing_since = math.inf

    @property
    def has_given_up(self) -> bool:
        return time.monotonic() > self._failing_since + GIVE_UP_SECONDS

    def take(self, timeout: float) -> Delivery:
        try:
            return self._queue.get(timeout=timeout)
        except queue.Empty:
            return Delivery([], "")

    def message(self, sequence: int) -> bytes | None:
        """One message again, or None if it has expired."""
        while True:
            if found := self._attempt(lambda: [self._bus.message(sequence)]):
                return found[0]
            if self.has_given_up:
                raise IdsdError(self.fault)

    def _receive(self) -> None:
        while True:
            if delivery := self._attempt(self._read):
                self._queue.put(delivery)

    def _attempt(self, work: Callable[[], T]) -> T | None:
        try:
            with self._lock:
                result = work()
        except BusError as error:
            if not self.fault:
                log.warning("%s; trying again", error)
                self._failing_since = time.monotonic()
            self.fault, self._checked_at = str(error), -math.inf
            time.sleep(RETRY_SECONDS)
            return None
        if self.fault:
            log.info("the bus is back")
        self.fault, self._failing_since = "", math.inf
        return result

    def _read(self) -> Delivery:
        now, complete_at = time.monotonic(), None
        if now >= self._checked_at + CHECK_SECONDS:
            self._check()
            self._checked_at = complete_at = now
        messages = self._bus.read(self._next)
        if messages:
            self._skip_to(messages[0].sequence)
            self._next, self._read_at = messages[-1].sequence + 1, now
        is_complete = self._next > self.last
        return Delivery(
            messages,
            self.stream,
            complete_at if is_complete else None,
            self._next > self._backlog_end,
        )

    def _check(self) -> None:
        created, first, last = self._bus.extent()
        if created != self.stream:
            if self.stream:
                log.warning("the stream has been made anew, so it is read from its start")
                self._next, self._has_position, self._backlog_end = 1, False, math.inf
                self._bus.rewind()
            self.stream = created
        if self._next <= self.last and self._read_at < self._checked_at:
            self._bus.rewind()  # a consumer dies with its server, and says nothing
        self._skip_to(first)
        self.last = last
        self._marks.sync(self._bus)
        self._backlog_end = min(self._backlog_end, last)

    def _skip_to(self, sequence: int) -> None:
        if sequence > self._next and self._has_position:
            self.expired += sequence - self._next
            log.warning(
                "%s batches left the stream before they were judged; raise its limits",
                f"{sequence - self._next:,}",
            )
        self._next, self._has_position = max(self._next, sequence), True
