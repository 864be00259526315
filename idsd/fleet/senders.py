"""What a detector knows of each sensor: how far it has come, its clock's error and its losses."""

import logging
import math
from dataclasses import dataclass, field

from idsd.fleet.batches import Batch

log = logging.getLogger(__name__)

MAX_CLOCK_ERROR_SECONDS = 1.0  # a smaller one is left alone
CLOCK_SAMPLES = 5
REMEMBERED_RUNS = 8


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
    shares_name: bool = False  # another sensor has been heard under its name at the same time
    # Of its latest runs, the last one last: the next row's number, and the frames so far.
    runs: dict[int, tuple[int, int]] = field(default_factory=dict)
    clock_errors: list[float] = field(default_factory=list)

    def is_other_sensor(self, batch: Batch) -> bool:
        """A sensor never returns to an earlier run, so new rows from one mean a second sensor."""
        is_earlier = batch.run in self.runs and batch.run != next(reversed(self.runs))
        return is_earlier and batch.rows_before >= self.runs[batch.run][0] and batch.rows > 0

    def hear(self, batch: Batch, stored_at: float, sent_at: float | None) -> bool:
        """Returns False for a duplicate batch, such as a retry that the bus did not drop."""
        if batch.run not in self.runs:
            self.runs = dict([*self.runs.items()][1 - REMEMBERED_RUNS :])
            self.runs[batch.run] = batch.rows_before, 0
            self.clock_errors.clear()
        next_row, frames = self.runs[batch.run]
        if batch.rows_before < next_row:
            return False
        if missing := batch.rows_before - next_row:
            self.lost_rows += missing
            log.warning("%s observations of sensor %s never arrived", f"{missing:,}", self.name)
        if self.is_silent:
            log.info("sensor %s is back", self.name)
        self.runs[batch.run] = batch.rows_before + batch.rows, batch.frames
        self.rows += batch.rows
        self.frames += max(batch.frames - frames, 0)
        self.is_live, self.has_finished, self.is_silent = batch.is_live, batch.is_last, False
        self.heard_at = stored_at
        if batch.is_live and sent_at is not None:
            self._measure_clock(sent_at - stored_at)
        return True

    def _measure_clock(self, ahead: float) -> None:
        self.clock_errors = [*self.clock_errors, ahead][-CLOCK_SAMPLES:]
        error = max(self.clock_errors)  # network delay can only make a clock seem behind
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
