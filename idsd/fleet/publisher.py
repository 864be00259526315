"""The sensor's side of the bus: batches wait in a bounded spool, and a thread publishes them."""

import logging
import secrets
import threading
import time
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from idsd.common.errors import IdsdError
from idsd.common.saved import Arrays
from idsd.fleet import batches
from idsd.fleet.batches import MAX_MESSAGE_BYTES, MAX_ROWS, MAX_TIME, Batch
from idsd.fleet.settings import MAX_NAME_CHARACTERS, is_sensor_name
from idsd.flows.observation import OBSERVATION, ObservationArray, join_rows

if TYPE_CHECKING:
    from idsd.fleet.bus import Bus

log = logging.getLogger(__name__)

SEND_SECONDS = 0.4  # between batches that are not full
RETRY_SECONDS = 0.25
GIVE_UP_SECONDS = 30.0  # a replay fails when the bus has taken nothing for so long
HEADER_BYTES = 1000


class Progress(NamedTuple):
    """How far the sensor has come. `Batch` explains the fields."""

    watermark: float
    clock_offset: float = 0.0
    frames: int = 0
    is_last: bool = False


class Batcher:
    """Numbers one run's observations, and cuts them into messages."""

    def __init__(self, sensor: str, *, is_live: bool) -> None:
        if not is_sensor_name(sensor):
            raise IdsdError(f"a sensor's name has 1 to {MAX_NAME_CHARACTERS} printable characters")
        self.sensor, self.run, self._is_live = sensor, secrets.randbits(48), is_live
        self._rows_before = 0

    def pack(self, rows: ObservationArray, progress: Progress) -> list[tuple[bytes, int]]:
        """Each message, with its number of rows."""
        for name in ("clock", "start_clock", "start", "last", "duration", "new_seconds"):
            np.clip(rows[name], 0, MAX_TIME, out=rows[name])  # a capture may claim any time
        columns = batches.pack_columns(rows) if len(rows) <= MAX_ROWS else None
        if columns is None or len(columns) > MAX_MESSAGE_BYTES - HEADER_BYTES:
            half = min(MAX_ROWS, len(rows) // 2)
            midway = progress._replace(watermark=0.0, is_last=False)
            return self.pack(rows[:half], midway) + self.pack(rows[half:], progress)
        watermark = min(max(progress.watermark, rows["clock"].max(initial=0).item()), MAX_TIME)
        batch = Batch(
            sensor=self.sensor,
            run=self.run,
            is_live=self._is_live,
            is_last=progress.is_last,
            frames=progress.frames,
            rows_before=self._rows_before,
            rows=len(rows),
            first=rows["clock"].item(0) if len(rows) else watermark,
            watermark=watermark,
            clock_offset=progress.clock_offset if self._is_live else 0.0,
            columns=columns,
        )
        self._rows_before += len(rows)
        return [(batches.encode(batch), len(rows))]


def fitted(content: bytes, most_bytes: int) -> list[bytes]:
    """A message as several that are small enough for a server with a low `max_payload`."""
    if len(content) <= most_bytes or (batch := batches.decode(content)).rows < 2:
        return [content]
    rows, half = batches.unpack_columns(batch), batch.rows // 2
    front = replace(batch, rows=half, watermark=rows["clock"].item(half - 1), is_last=False)
    back = replace(
        batch,
        rows=batch.rows - half,
        rows_before=batch.rows_before + half,
        first=rows["clock"].item(half),
    )
    return [
        piece
        for part, own in ((front, rows[:half]), (back, rows[half:]))
        for piece in fitted(
            batches.encode(replace(part, columns=batches.pack_columns(own))), most_bytes
        )
    ]


class _Spooled(NamedTuple):
    identity: str  # by which the bus drops a second copy
    content: NDArray[np.uint8]
    rows: int


class Publisher:
    """A live sensor never waits for the bus: a full spool loses its oldest. A replay does wait."""

    reads_older_layouts = True

    def __init__(self, bus: "Bus", sensor: str, spool_bytes: int, *, is_live: bool) -> None:
        self.bus, self.capacity, self._is_live = bus, spool_bytes, is_live
        self._batcher = Batcher(sensor, is_live=is_live)
        self.thread = threading.Thread(target=self._deliver, name="bus", daemon=True)
        self.fault = ""
        self.spooled_bytes = self.published_bytes = self.published_rows = self.lost_rows = 0
        self._gathered: list[ObservationArray] = []
        self._spool: deque[_Spooled] = deque()
        self._changed = threading.Condition()
        self._count = 0
        self._next_send = 0.0
        self._progress_at = time.monotonic()
        self.is_closed = False

    def add(self, rows: ObservationArray) -> None:
        if len(rows):
            self._gathered.append(rows)

    def send(self, progress: Progress) -> None:
        """Spools the added rows once they are many or due. An empty batch is a heartbeat."""
        gathered, now, is_last = self._gathered, time.monotonic(), progress.is_last
        if not is_last and now < self._next_send and 2 * sum(map(len, gathered)) < MAX_ROWS:
            return
        self._next_send = now + SEND_SECONDS
        if gathered or is_last or not self._spool:
            self._spool_batch(progress)

    def spool_gathered(self, progress: Progress) -> None:
        if self._gathered:
            self._spool_batch(progress)

    @property
    def spooled_rows(self) -> int:
        with self._changed:
            return sum(each.rows for each in self._spool)

    def save(self) -> Arrays:
        """The spool. Its messages have a format of their own, which outlasts an upgrade."""
        with self._changed:
            return {f"{each.identity} {each.rows}": each.content for each in self._spool}

    def restore(self, saved: Arrays) -> None:
        for name, content in saved.items():
            identity, rows = name.split()
            content.flags.writeable = False
            self._put(_Spooled(identity, content, int(rows)))

    def close(self, deadline: float | None = None) -> None:
        """Publishes until the `time.monotonic()` deadline. The rest stays in the spool."""
        with self._changed:
            while self._spool and self.thread.is_alive() and not self._is_stuck():
                if deadline is not None and time.monotonic() >= deadline:
                    break
                self._changed.wait(RETRY_SECONDS)
            self.is_closed = True
            self._changed.notify_all()

    def _spool_batch(self, progress: Progress) -> None:
        gathered, self._gathered = self._gathered, []
        rows = join_rows(gathered) if gathered else np.empty(0, OBSERVATION)
        for content, count in self._batcher.pack(rows, progress):
            self._count += 1
            identity = f"{self._batcher.run:x}-{self._count}"
            self._put(_Spooled(identity, np.frombuffer(content, np.uint8), count))

    def _put(self, spooled: _Spooled) -> None:
        with self._changed:
            if not self._spool:
                self._progress_at = time.monotonic()
            while self._spool and self.spooled_bytes + len(spooled.content) > self.capacity:
                if self._is_live:
                    if not self.lost_rows:
                        log.warning("the spool is full, so the oldest observations are lost")
                    self.lost_rows += self._pop().rows
                elif self._is_stuck():
                    raise IdsdError(self.fault or f"the bus at {self.bus.name} takes nothing")
                else:
                    self._changed.wait(RETRY_SECONDS)
            self._spool.append(spooled)
            self.spooled_bytes += len(spooled.content)
            self._changed.notify_all()

    def _pop(self) -> _Spooled:
        self.spooled_bytes -= len(self._spool[0].content)
        return self._spool.popleft()

    def _is_stuck(self) -> bool:
        return time.monotonic() > self._progress_at + GIVE_UP_SECONDS

    def _deliver(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._spool or self.is_closed)
                if self.is_closed:
                    break
                oldest = self._spool[0]
            if not self._publish(oldest):
                time.sleep(RETRY_SECONDS)
                continue
            with self._changed:
                if self._spool and self._spool[0] is oldest:
                    self._pop()
                else:  # it was given up while it was on its way
                    self.lost_rows -= oldest.rows
                self.published_rows += oldest.rows
                self.published_bytes += len(oldest.content)
                self._progress_at = time.monotonic()
                self._changed.notify_all()
        self.bus.close()

    def _publish(self, spooled: _Spooled) -> bool:
        try:
            pieces = fitted(spooled.content.tobytes(), self.bus.largest_message())
            for at, piece in enumerate(pieces):
                identity = f"{spooled.identity}-{at}/{len(pieces)}"
                self.bus.publish(self._batcher.sensor, identity, piece)
        except IdsdError as error:
            if not self.fault:
                log.warning("%s; observations wait in the spool", error)
            self.fault = str(error)
            return False
        if self.fault:
            log.info("the bus takes observations again")
        self.fault = ""
        return True
