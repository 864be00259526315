"""A bounded queue and a thread in front of each output, so that no output can stall detection."""

import itertools
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from idsd.triage.alerts import Alert

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.1
BLOCKED_SECONDS = 5.0  # an output counts as down while a write has taken longer than this
MAX_FETCHED_ALERTS = 1000  # at once, since decoding them holds up detection
CLOSING_RETRIES = 3  # in a row, after `close`
CLOSING_SECONDS = 60.0  # the longest that `close` waits for one retry

# Takes an alert's number and a limit. Gives the alerts after it, or None if it cannot just now.
Backlog = Callable[[int, int], list[Alert] | None]


class Sink:
    """The open end of an output. `str()` names its destination in the log."""

    max_batch = 64  # alerts offered to one `write`
    longest_retry_seconds = 2.0

    def start(self) -> None:
        """Runs before the first write, when the daemon has given up root. May raise IdsdError."""

    def accepts(self, alert: Alert) -> bool:
        return True

    def write(self, alerts: Sequence[Alert]) -> int:
        """Delivers one or more alerts from the front and says how many, or raises OSError."""
        raise NotImplementedError

    def pause_seconds(self) -> float:
        """How long to wait before the next write, for a destination that limits the rate."""
        return 0.0

    def close(self) -> None:
        """Releases the sink's socket or file, if it has one."""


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
    """`send` queues alerts, and `thread` writes them to the sink in order.

    An alert stays queued until the sink has taken it, and a failed write is retried with
    exponential backoff. What a full queue cannot take is fetched from the backlog later, or without
    one is lost.
    """

    def __init__(self, name: str, sink: Sink, capacity: int) -> None:
        self.name = name
        self._sink = sink
        self._queue: deque[Alert] = deque()
        self._status = OutputStatus(capacity=capacity)
        self._changed = threading.Condition()
        self._closing = self._overflowing = False
        self._writing_since = math.inf
        self._backlog: Backlog | None = None
        self._on_progress: Callable[[int], None] = lambda position: None
        self._offered = 0  # the number of the latest alert that was queued or passed over
        self._is_behind = False  # the alerts after that one are only in the backlog
        self.thread = threading.Thread(target=self._deliver, name=name, daemon=True)

    def use_backlog(
        self, backlog: Backlog, position: int, on_progress: Callable[[int], None]
    ) -> None:
        """It begins with the alerts after `position`, which an earlier run left there.

        The thread gives the new position to `on_progress` after each write.
        """
        self._backlog, self._offered, self._on_progress = backlog, position, on_progress
        self._is_behind = bool(backlog(position, 1))

    @property
    def position(self) -> int:
        """The number of the alert up to which nothing remains to be delivered."""
        with self._changed:
            return self._queue[0].number - 1 if self._queue else self._offered

    def start(self) -> None:
        self._sink.start()
        self.thread.start()

    def send(self, alerts: Sequence[Alert], *, wait: bool = False) -> None:
        """With `wait`, a full queue blocks the caller for as long as the output works."""
        with self._changed:
            for alert in alerts:
                if self._is_behind:
                    return
                if not alert.is_quiet and self._sink.accepts(alert):
                    self._enqueue(alert, wait)
                if not self._is_behind:
                    self._offered = alert.number

    def catch_up(self) -> None:
        """Refills the queue from the backlog. Only the thread that calls `send` may call this."""
        room = min(self._status.capacity - len(self._queue), MAX_FETCHED_ALERTS)
        if not (self._is_behind and self._backlog and room):
            return
        if (alerts := self._backlog(self._offered, room)) is None:
            return
        if alerts and (missing := alerts[-1].number - self._offered - len(alerts)):
            self._status.lost += missing
            log.warning("%s: the store had no room for %d alerts that waited", self.name, missing)
        self._is_behind = False
        self.send(alerts)
        self._is_behind = len(alerts) == room

    def redirect(self, sink: Sink) -> None:
        """Sends the queued alerts, and all that follow, to another sink."""
        sink.start()
        with self._changed:
            self._sink = sink
            self._changed.notify_all()

    def status(self) -> OutputStatus:
        with self._changed:
            status = replace(self._status, waiting=len(self._queue))
        if time.monotonic() - self._writing_since > BLOCKED_SECONDS:
            status.up, status.error = False, status.error or "a write is blocked"
        return status

    def stop(self) -> None:
        """Tells the thread to end once the queue is empty, or the retries are used up."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def close(self, deadline: float | None = None) -> None:
        """Stops, and waits until `time.monotonic()` reaches the deadline.

        The rest stays in the backlog, or without one is lost.
        """
        self.stop()
        if self.thread.is_alive():
            self.thread.join(None if deadline is None else max(deadline - time.monotonic(), 0.2))
        with self._changed:
            if not self._backlog:
                self._status.lost += len(self._queue)
            elif self._queue:
                log.warning(
                    "%s: undelivered alerts stay in the store for the next start", self.name
                )
                self._offered = self.position
            self._queue.clear()

    def _enqueue(self, alert: Alert, wait: bool) -> None:
        while wait and self._full() and self._status.up and self.thread.is_alive():
            self._changed.wait(1)
        if not self._full():
            self._queue.append(alert)
            self._changed.notify_all()
            return
        if self._backlog:
            self._is_behind = True
        else:
            self._status.lost += 1
        if not self._overflowing:
            self._overflowing = True
            fate = "wait in the store" if self._backlog else "are dropped"
            log.warning("%s: the queue is full, so new alerts %s", self.name, fate)

    def _full(self) -> bool:
        return len(self._queue) >= self._status.capacity

    def _deliver(self) -> None:
        sink, backoff, retries_left = self._sink, FIRST_RETRY_SECONDS, CLOSING_RETRIES
        while batch := self._next_batch():
            if sink is not self._sink:
                sink.close()
                sink = self._sink
            if self._write(sink, batch):
                backoff, retries_left = FIRST_RETRY_SECONDS, CLOSING_RETRIES
                self._wait(sink, sink.pause_seconds())
                continue
            self._wait(sink, max(backoff, sink.pause_seconds()))
            backoff = min(2 * backoff, sink.longest_retry_seconds)
            if self._closing:
                if not retries_left or sink.pause_seconds() > CLOSING_SECONDS:
                    break
                retries_left -= 1
                time.sleep(max(FIRST_RETRY_SECONDS, sink.pause_seconds()))
        sink.close()

    def _next_batch(self) -> list[Alert]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            return list(itertools.islice(self._queue, self._sink.max_batch))

    def _wait(self, sink: Sink, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closing or sink is not self._sink, seconds)

    def _write(self, sink: Sink, batch: list[Alert]) -> bool:
        self._writing_since = time.monotonic()
        try:
            written = sink.write(batch)
        except OSError as error:
            self._note_failure(error)
            return False
        finally:
            self._writing_since = math.inf
        if not self._status.up:
            log.info("%s: %s works again", self.name, sink)
        with self._changed:
            self._status.up, self._status.error = True, ""
            self._status.delivered += self._dequeue(written)
        self._on_progress(self.position)
        return True

    def _note_failure(self, error: OSError) -> None:
        reason = error.strerror or str(error)
        if self._status.up:
            log.warning("%s: cannot write to %s: %s", self.name, self._sink, reason)
        with self._changed:
            self._status.up, self._status.error = False, reason
            self._status.failures += 1
            self._changed.notify_all()

    def _dequeue(self, count: int) -> int:
        count = min(count, len(self._queue))  # `close` may have emptied it
        for _ in range(count):
            self._queue.popleft()
        self._overflowing = self._overflowing and bool(self._queue)
        self._changed.notify_all()
        return count
