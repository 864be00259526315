"""Merges the sensors' batches into one sequence of observations, in the order of their times.

No I/O and no clock of its own: messages and the bus's time go in, observations come out.
"""

import heapq
import logging
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from idsd.common.ordering import Merge, Timed, in_order, sort
from idsd.common.saved import Arrays, pack, unpack
from idsd.fleet import batches
from idsd.fleet.batches import MAX_TIME, BadMessageError, Batch
from idsd.fleet.overlap import Overlap
from idsd.fleet.senders import Sender
from idsd.fleet.shards import Shard
from idsd.flows.observation import (
    OBSERVATION,
    ObservationArray,
    join_rows,
)

log = logging.getLogger(__name__)

MAX_SENSORS = 1000
MAX_HELD_BYTES = 256 << 20  # further batches are dropped, and fetched again when they are due
MAX_WAITING_BATCHES = 1_000_000  # with more, it stops waiting for slow sensors
LATE_SECONDS = 2.0  # rows that are less late than this are simply judged at the current time
OVERLAP_SECONDS = 1.5  # how long a row waits for another sensor's view of its connection
LAST_SECONDS = 1.5  # the clock runs this far past the last row, so that its incident opens
STEP_ROWS = 8192
INTERFACES_PER_SENSOR = 64


class Message(NamedTuple):
    sequence: int  # in the stream
    stored_at: float  # by the bus's clock
    content: bytes
    sent_at: float | None = None  # by the sensor's system clock


@dataclass(order=True, slots=True)
class _Waiting:
    first: float  # on the fleet's clock
    sequence: int
    batch: Batch = field(compare=False)
    sender: Sender = field(compare=False)
    shift: float = field(compare=False)  # from the sensor's clock to the fleet's
    clock_error: float = field(compare=False)


class _Saved(msgspec.Struct):
    clocks: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    senders: list[Sender] = []
    waiting: list[tuple[float, int, Batch, str, float, float]] = []  # as in _Waiting


class Merger:
    """`add` takes the stream's messages, and `release` gives the rows whose time has come.

    The fleet's `clock` moves to a time once every live sensor has passed it, and at the latest
    `wait_seconds` after the first of them did. A sensor that comes later than that keeps the
    spacing of its rows: they are judged from now on, beside its newer ones, since judging them all
    at once would make a flood of any traffic.
    """

    def __init__(
        self,
        shard: Shard,
        wait_seconds: float,
        connections: int,
        fetch: Callable[[int], bytes | None] = lambda sequence: None,
    ) -> None:
        self.senders: dict[str, Sender] = {}
        self.overlap = Overlap(connections)
        self.refused = 0  # messages
        self.clock = 0.0  # all rows up to here have been released
        self._shard, self._wait, self._fetch = shard, wait_seconds, fetch
        self._merged = 0.0  # `overlap` has noted the rows up to this time
        self._due = 0.0  # rows up to this time need wait for no sensor
        self._deadlines: deque[tuple[float, float]] = deque()  # the bus's time, the fleet's
        self._latest = 0.0  # the highest watermark of any sensor
        self._backlog_end = 0.0  # the highest of the replays that were on the bus at the start
        self._is_backlog, self._has_finished = True, False
        self._heard_at = 0.0
        self._waiting: list[_Waiting] = []
        self._held_bytes = 0
        self._unpacked = Merge()
        self._noted = np.empty(0, OBSERVATION)
        self._slots: NDArray[np.intc] = np.empty(0, np.intc)

    def add(self, message: Message) -> None:
        try:
            batch = batches.decode(message.content)
            sender = self._sender_of(batch)
        except BadMessageError as error:
            self._refuse(message.sequence, error)
            return
        self._excuse_outage(message.stored_at)
        if not sender.hear(batch, message.stored_at, message.sent_at):
            return
        shift = self._shift(batch, sender, message.stored_at)
        sender.watermark = end = min(batch.watermark + shift, MAX_TIME)
        self._latest = max(self._latest, end)
        if self._is_backlog and not batch.is_live:
            self._backlog_end = max(self._backlog_end, end)
        elif not (sender.delay and self._has_live_senders):
            self._deadlines.append((message.stored_at + self._wait, end))
        if batch.rows:
            if self._held_bytes >= MAX_HELD_BYTES:
                batch = replace(batch, columns=b"")
            self._held_bytes += len(batch.columns)
            first = min(batch.first + shift, MAX_TIME)
            heapq.heappush(
                self._waiting,
                _Waiting(first, message.sequence, batch, sender, shift, sender.clock_error),
            )

    def end_backlog(self, now: float) -> None:
        """Replays wait until the backlog is read, since a later one may cover the same times."""
        self._is_backlog = False
        self._deadlines.append((now + self._wait, self._backlog_end))

    def release(self, now: float, *, everything: bool = False) -> Iterator[ObservationArray]:
        """`now` is the bus's time, as far as its messages have been added."""
        self._advance(now)
        if everything or len(self._waiting) > MAX_WAITING_BATCHES:
            self._due = max(self._due, self._latest)
        is_done = False
        while not is_done:
            parts, is_done = self._next_parts()
            is_quiet = is_done and (everything or self._due > self._latest)
            hold = 0.0 if is_quiet or len(self.senders) == 1 else OVERLAP_SECONDS
            if len(rows := self._resolve(parts, self._merged - hold)):
                yield rows

    def finish(self, now: float) -> Iterator[ObservationArray]:
        self._has_finished = True
        return self.release(now, everything=True)

    def save(self) -> Arrays:
        """What has been read but not released. Waiting batches are fetched from the bus again."""
        waiting = [
            (
                it.first,
                it.sequence,
                replace(it.batch, columns=b""),
                it.sender.name,
                it.shift,
                it.clock_error,
            )
            for it in self._waiting
        ]
        clocks = self.clock, self._merged, self._due, self._latest
        saved = _Saved(clocks, [*self.senders.values()], waiting)
        return {
            "saved": pack(_Saved() if self._has_finished else saved),
            "rows": join_rows([self._noted, *(each.rows for each in self._unpacked.heads())]),
        }

    def restore(self, saved: Arrays) -> None:
        found, rows = unpack(saved["saved"], _Saved), saved["rows"].view(OBSERVATION)
        self.clock, self._merged, self._due, self._latest = found.clocks
        self._backlog_end = self._latest
        self.senders = {each.name: each for each in found.senders}
        self._waiting = [
            _Waiting(first, sequence, batch, self.senders[name], *shifts)
            for first, sequence, batch, name, *shifts in found.waiting
        ]
        self._unpacked = Merge([[sort(rows["clock"], [rows])]])

    @property
    def _has_live_senders(self) -> bool:
        return any(each.is_live for each in self._awaited())

    def _awaited(self) -> list[Sender]:
        return [it for it in self.senders.values() if not (it.has_finished or it.is_silent)]

    def _sender_of(self, batch: Batch) -> Sender:
        """Two sensors with one name are kept apart, or each would seem late to the other."""
        twins = (each for each in self.senders.values() if each.shares_name)
        if twin := next((each for each in twins if batch.run in each.runs), None):
            return twin
        sender = self._sender(batch.sensor)
        if not sender.is_other_sensor(batch):
            return sender
        twin = self._sender(f"{batch.sensor} ({len(self.senders) + 1})")
        twin.runs[batch.run], twin.shares_name = sender.runs.pop(batch.run), True
        log.warning(
            "two sensors are called %s, so one is shown as %s; give each its own with --sensor",
            batch.sensor,
            twin.name,
        )
        return twin

    def _sender(self, name: str) -> Sender:
        if name not in self.senders:
            if len(self.senders) >= MAX_SENSORS:
                raise BadMessageError(f"it is from a sensor beyond the first {MAX_SENSORS:,}")
            self.senders[name] = Sender(name, len(self.senders) + 1)
        return self.senders[name]

    def _shift(self, batch: Batch, sender: Sender, stored_at: float) -> float:
        shift = -batch.clock_offset - sender.clock_error if batch.is_live else 0.0
        first, was_late = batch.first + shift, sender.delay > 0
        # A time from the future would make every other sensor late.
        if (ahead := batch.watermark + shift - stored_at) > LATE_SECONDS and (
            batch.is_live or self._has_live_senders
        ):
            shift, first = shift - ahead, first - ahead
        if first >= self._due - LATE_SECONDS:
            sender.delay = 0.0
            return shift
        if first + sender.delay < self._due - LATE_SECONDS:
            sender.delay = self._due - first
        sender.late_rows += batch.rows
        if not was_late:
            log.warning(
                "sensor %s is %.0f s late, so its observations are judged that long after their "
                "time, and not together with the others'",
                sender.name,
                sender.delay,
            )
        return shift + sender.delay

    def _advance(self, now: float) -> None:
        while self._deadlines and self._deadlines[0][0] <= now:
            self._due = max(self._due, self._deadlines.popleft()[1])
        for sender in self._awaited():
            if now > sender.heard_at + self._wait:
                sender.is_silent = True
                log.warning("sensor %s is silent, and is no longer waited for", sender.name)
        punctual = [each for each in self._awaited() if not each.delay]
        if any(each.is_live for each in punctual):
            self._due = max(self._due, min(each.watermark for each in punctual))
        elif not (self._deadlines or self._is_backlog):  # no row could overtake another
            watermarks = (each.watermark for each in self._awaited())
            self._due = max(self._due, min(watermarks, default=self._latest + LAST_SECONDS))

    def _excuse_outage(self, now: float) -> None:
        """If no sensor was heard, the bus was down, so all get time to deliver their spools."""
        if now > self._heard_at + self._wait / 2:
            for sender in self.senders.values():
                if sender.is_live and sender.heard_at >= self._heard_at - self._wait:
                    sender.heard_at, sender.is_silent = now, False
        self._heard_at = now

    def _next_parts(self) -> tuple[list[Timed], bool]:
        """The next rows of each batch, and whether they are the last that are due."""
        waiting, count = self._waiting, 0
        while waiting and waiting[0].first <= self._due and count < STEP_ROWS:
            if len(rows := self._unpack(heapq.heappop(waiting))):
                self._unpacked.add([Timed(rows["clock"], rows)])
                count += len(rows)
        is_done = not waiting or waiting[0].first > self._due
        self._merged = max(self._merged, self._due if is_done else waiting[0].first)
        return self._unpacked.take(self._merged), is_done

    def _unpack(self, waiting: _Waiting) -> ObservationArray:
        batch, sender = waiting.batch, waiting.sender
        self._held_bytes -= len(batch.columns)
        try:
            if not batch.columns and (content := self._fetch(waiting.sequence)):
                fetched = batches.decode(content)  # another, if the stream has been replaced
                batch = fetched if replace(fetched, columns=b"") == batch else batch
            rows = batches.unpack_columns(
                batch, self._shard.select if self._shard.count > 1 else None
            )
        except BadMessageError as error:
            self._refuse(waiting.sequence, error)
            sender.lost_rows += batch.rows
            return self._noted[:0]
        earliest = max(self._merged, math.ulp(1.0))  # later stages take 0 for "never"
        clocks = np.clip(rows["clock"] + waiting.shift, earliest, MAX_TIME)
        rows["start_clock"] = np.minimum(rows["start_clock"] + (clocks - rows["clock"]), clocks)
        rows["clock"], rows["sensor"] = clocks, sender.number
        if waiting.clock_error:
            for name in ("start", "last"):
                rows[name] = np.clip(rows[name] - waiting.clock_error, 0, MAX_TIME)
        # Keeps the sensors' links apart, or their DHCP servers would look like rivals.
        rows["interface"] %= INTERFACES_PER_SENSOR
        rows["interface"] += sender.number * INTERFACES_PER_SENSOR
        return rows

    def _resolve(self, parts: list[Timed], until: float) -> ObservationArray:
        noted = len(self._noted)
        waiting = [Timed(self._noted["clock"], self._noted)] if noted or not parts else []
        rows = in_order(waiting + parts).rows
        slots = np.resize(self._slots, len(rows))
        self.overlap.note(rows[noted:], slots[noted:])
        cut = int(np.searchsorted(rows["clock"], until, "right"))
        self._noted, self._slots = rows[cut:], slots[cut:]
        self.clock = max(self.clock, until)
        return rows[: self.overlap.resolve(rows[:cut], slots[:cut])]

    def _refuse(self, sequence: int, error: BadMessageError) -> None:
        self.refused += 1
        if self.refused.bit_count() == 1:  # the 1st, 2nd, 4th, 8th ...
            log.warning("message %d on the bus is refused: %s", sequence, error)
