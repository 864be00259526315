"""A bounded queue and a thread in front of each output, so that no output can stall detection."""

import itertools
import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from idsd.triage.alerts import Alert

log = logging.getLogger(__name__)

BATCH = 64
FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 2.0


class Sink(Protocol):
    def write(self, alerts: Sequence[Alert]) -> int:
        """Delivers one or more alerts from the front and says how many, or raises OSError."""

    def close(self) -> None: ...


@dataclass(slots=True)
class OutputStatus:
    up: bool = True
    delivered: int = 0
    failures: int = 0
    lost: int = 0
    waiting: int = 0
    capacity: int = 0
    error: str = ""


class Delivery:
    """Alerts stay queued until the sink has taken them. A full queue refuses the newest."""

    def __init__(self, name: str, sink: Sink, capacity: int) -> None:
        self.name = name
        self._sink = sink
        self._queue: deque[Alert] = deque()
        self._status = OutputStatus(capacity=capacity)
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._overflowing = False
        self.thread = threading.Thread(target=self._deliver, name=name, daemon=True)

    def send(self, alerts: Sequence[Alert], *, wait: bool = False) -> None:
        """With `wait`, an output that works is given time to make room. Files can wait."""
        with self._changed:
            for alert in alerts:
                while wait and self._full() and self._status.up and self.thread.is_alive():
                    self._changed.wait(1)
                if not self._full():
                    self._queue.append(alert)
                    self._changed.notify_all()
                    continue
                self._status.lost += 1
                if not self._overflowing:
                    self._overflowing = True
                    log.warning("%s: the queue is full, so new alerts are lost to it", self.name)

    def redirect(self, sink: Sink) -> None:
        """Sends what waits, and all that follows, to another sink."""
        self._sink = sink

    def status(self) -> OutputStatus:
        with self._changed:
            return replace(self._status, waiting=len(self._queue))

    def close(self, deadline: float | None = None) -> None:
        """Delivers what waits, until a write fails or `time.monotonic()` reaches the deadline."""
        self._closing.set()
        with self._changed:
            self._changed.notify_all()
        if self.thread.is_alive():
            self.thread.join(None if deadline is None else max(deadline - time.monotonic(), 0.2))
        with self._changed:
            self._status.lost += len(self._queue)
            self._queue.clear()

    def _full(self) -> bool:
        return len(self._queue) >= self._status.capacity

    def _deliver(self) -> None:
        sink, pause = self._sink, FIRST_RETRY_SECONDS
        while batch := self._next_batch():
            if sink is not self._sink:
                sink.close()
                sink = self._sink
            last_try = self._closing.is_set()
            try:
                written = sink.write(batch)
            except OSError as error:
                self._note_failure(error)
                if last_try:
                    break
                self._closing.wait(pause)
                pause = min(2 * pause, LONGEST_RETRY_SECONDS)
            else:
                self._note_success(written)
                pause = FIRST_RETRY_SECONDS
        sink.close()

    def _next_batch(self) -> list[Alert]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing.is_set())
            return list(itertools.islice(self._queue, BATCH))

    def _note_failure(self, error: OSError) -> None:
        reason = error.strerror or str(error)
        if self._status.up:
            log.warning("%s: cannot write to %s: %s", self.name, self._sink, reason)
        with self._changed:
            self._status.up, self._status.error = False, reason
            self._status.failures += 1
            self._changed.notify_all()

    def _note_success(self, written: int) -> None:
        if not self._status.up:
            log.info("%s: %s works again", self.name, self._sink)
        with self._changed:
            for _ in range(min(written, len(self._queue))):
                self._queue.popleft()
            self._status.up, self._status.error = True, ""
            self._status.delivered += written
            self._overflowing = self._overflowing and bool(self._queue)
            self._changed.notify_all()
