"""What a detector knows of each sensor: how far it has come, its clock's error and its losses."""

import logging
import math
from collections import deque
from dataclasses import dataclass, field

from idsd.fleet.batches import Batch

log = logging.getLogger(__name__)

MAX_CLOCK_ERROR_SECONDS = 1.0  # a smaller one is left alone
CLOCK_SAMPLES = 5


@dataclass(slots=True, eq=False)
class Sender:
    name: str
    number: int  # from 1; what its rows have as `sensor`
    is_live: bool = False
    has_finished: bool = False
    is_silent: bool = False
    heard_at: float = -math.inf  # by the bus's clock
    watermark: float = -math.inf  # on the fleet's clock
    clock_error: float = 0.0  # by how much its system clock is ahead of the bus's
    delay: float = 0.0  # how long after their own times its rows are judged, while it is late
    frames: int = 0
    rows: int = 0
    late_rows: int = 0
    lost_rows: int = 0
    _run: int = -1
    _next_row: int = 0
    _run_frames: int = 0
    _errors: deque[float] = field(default_factory=lambda: deque(maxlen=CLOCK_SAMPLES))

    def hear(self, batch: Batch, stored_at: float, sent_at: float | None) -> bool:
        """Returns false for a batch that came before, as after a retry that the bus let in."""
        if batch.run != self._run:
            self._run, self._next_row, self._run_frames = batch.run, batch.rows_before, 0
            self._errors.clear()
        if batch.rows_before < self._next_row:
            return False
        if missing := batch.rows_before - self._next_row:
            self.lost_rows += missing
            log.warning("%s observations of sensor %s never arrived", f"{missing:,}", self.name)
        if self.is_silent:
            log.info("sensor %s is back", self.name)
        self._next_row = batch.rows_before + batch.rows
        self.rows += batch.rows
        self.frames += max(batch.frames - self._run_frames, 0)
        self._run_frames = batch.frames
        self.is_live, self.has_finished, self.is_silent = batch.is_live, batch.is_last, False
        self.heard_at = stored_at
        if batch.is_live and sent_at is not None:
            self._measure_clock(sent_at - stored_at)
        return True

    def _measure_clock(self, ahead: float) -> None:
        self._errors.append(ahead)
        error = max(self._errors)  # time on the way only makes a clock seem behind
        if abs(error - self.clock_error) <= MAX_CLOCK_ERROR_SECONDS:
            return
        self.clock_error = error if abs(error) > MAX_CLOCK_ERROR_SECONDS else 0.0
        if self.clock_error:
            log.warning(
                "the clock of sensor %s differs from the bus's by %+.1f s, which is taken off its "
                "times; check NTP on both",
                self.name,
                error,
            )
