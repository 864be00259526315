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
CLOSE_SECONDS = 1.0


class Position(NamedTuple):
    """A place in the stream. A restored or new stream may use the same numbers again."""

    sequence: int = 0  # the next to read, or 0 for whichever is first
    stored_at: float = 0.0  # when the bus stored the one before it, or 0 if that is unknown


class Received(NamedTuple):
    messages: list[Message]
    # By `time.monotonic()`, when these messages were known to reach the stream's end; or None.
    complete_at: float | None = None
    ends_backlog: bool = False  # all that the stream held at the start has now been delivered


class Receiver:
    """Delivers every message from a position on, once and in order, even across outages."""

    def __init__(self, bus: Bus, marks: SharedMarks) -> None:
        self._bus, self._marks = bus, marks
        self._next, self._stored_at = 1, 0.0
        self._skips_until = 0.0  # in a replaced stream, messages up to this time were read
        self._lock = threading.Lock()  # of the bus
        self._queue: queue.Queue[Received] = queue.Queue(QUEUED_READS)
        self.thread = threading.Thread(target=self._receive, name="bus", daemon=True)
        self.fault = ""
        self.last = 0  # the stream's latest sequence number
        self._backlog_end = math.inf  # the latest at the start
        self.expired = 0  # messages that the stream dropped before they were read
        self._has_position = self._is_closed = False
        self._checked_at = self._read_at = -math.inf
        self._failing_since = math.inf

    def start(self, position: Position) -> None:
        self._next, self._stored_at = max(position.sequence, 1), position.stored_at
        self._has_position = position.sequence > 0
        self.thread.start()

    def close(self) -> None:
        """Deletes the consumer, which would count against the stream's limit for a while."""
        self._is_closed = True
        if not self.fault and self._lock.acquire(timeout=CLOSE_SECONDS):
            self._bus.close()
            self._lock.release()

    @property
    def has_given_up(self) -> bool:
        return time.monotonic() > self._failing_since + GIVE_UP_SECONDS

    def take(self, timeout: float) -> Received:
        try:
            return self._queue.get(timeout=timeout)
        except queue.Empty:
            return Received([])

    def message(self, sequence: int) -> bytes | None:
        """One message again, or None if it has expired."""
        while True:
            if found := self._attempt(lambda: [self._bus.message(sequence)]):
                return found[0]
            if self.has_given_up:
                raise IdsdError(self.fault)

    def _receive(self) -> None:
        while not self._is_closed:
            if received := self._attempt(self._read):
                self._queue.put(received)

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

    def _read(self) -> Received:
        now, complete_at = time.monotonic(), None
        if now >= self._checked_at + CHECK_SECONDS:
            self._check()
            self._checked_at = complete_at = now
        # A new consumer begins one message early, to see that the stream is still the same.
        messages = self._bus.read(max(self._next - 1, 1))
        if messages and messages[0].sequence < self._next:
            if self._stored_at in (0.0, messages.pop(0).stored_at):
                self._read_at = now
            else:
                self._start_over()
                return Received([])
        if messages:
            self._skip_to(messages[0].sequence)
            self._next, self._read_at = messages[-1].sequence + 1, now
            self._stored_at = messages[-1].stored_at
        if self._skips_until:
            messages = [each for each in messages if each.stored_at > self._skips_until]
            self._skips_until *= not messages
        is_complete = self._next > self.last
        return Received(
            messages, complete_at if is_complete else None, self._next > self._backlog_end
        )

    def _start_over(self) -> None:
        log.warning(
            "the stream has been restored or recreated, so it is read from its start, "
            "skipping the batches that were already judged"
        )
        self._skips_until = max(self._skips_until, self._stored_at)
        self._next, self._stored_at, self._has_position = 1, 0.0, False
        self._backlog_end, self._checked_at = math.inf, -math.inf
        self._bus.rewind()

    def _check(self) -> None:
        first, last = self._bus.extent()
        if last < self._next - 1:
            self._start_over()
        if self._next <= self.last and self._read_at < self._checked_at:
            self._bus.rewind()  # a consumer dies with its server, and says nothing
        self._skip_to(first)
        self.last = last
        self._marks.sync(self._bus)
        self._backlog_end = min(self._backlog_end, last)

    def _skip_to(self, sequence: int) -> None:
        if sequence > self._next:
            self._stored_at = 0.0
        if sequence > self._next and self._has_position:
            self.expired += sequence - self._next
            log.warning(
                "%s batches left the stream before they were judged; raise its limits",
                f"{sequence - self._next:,}",
            )
        self._next, self._has_position = max(self._next, sequence), True
