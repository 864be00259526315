"""Gives rows that arrive late, out of order or in bursts their true spacing again."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import LOG_MESSAGE, LOG_ROW, LogBlock
from idsd.capture.sorting import sorted_rows
from idsd.common.ordering import Merge, in_order
from idsd.common.rows import Rows, take_rows

LONGEST_WAIT_SECONDS = 300.0
MAX_HELD_BYTES = 64 << 20


class DelayLine:
    """Holds each row until a fixed delay after its start. It reads no clock.

    A logger reports a connection after its end and a timeout. Judged on arrival, an hour's rows
    that come at once would look like a flood. So a row gets the shortest of `delays` that has not
    yet passed: with (10, 75), one that comes 6 s after its start is judged 10 s after it, and one
    that comes after 61 s at 75 s. Equally late rows thus keep their spacing exactly. Past the
    last of `delays`, the delay is a multiple of LONGEST_WAIT_SECONDS.

    All times are on the logger's clock.
    """

    def __init__(self, delays: Sequence[float]) -> None:
        self.now = -math.inf
        self._delays = np.array(delays, float)
        self._held = {LOG_ROW: Merge(), LOG_MESSAGE: Merge()}

    @property
    def is_full(self) -> bool:
        return sum(rows.nbytes for rows in self.held()) > MAX_HELD_BYTES

    def add(self, rows: Rows, arrivals: NDArray[np.float64] | float = -math.inf) -> None:
        """Takes LOG_ROW or LOG_MESSAGE rows that arrive now, or at the later times `arrivals`."""
        ages = np.maximum(arrivals, self.now) - rows["start"]
        steps = np.minimum(self._delays.searchsorted(ages), len(self._delays) - 1)
        fits = (ages <= self._delays[-1]) & (ages >= -LONGEST_WAIT_SECONDS)
        multiples = np.ceil(ages / LONGEST_WAIT_SECONDS) * LONGEST_WAIT_SECONDS
        delays = np.where(fits, self._delays[steps], multiples)
        # A message that describes a connection is not held, since it must come before that.
        rows["delay"] = np.where(rows["delay"] < 0, ages, delays)
        self.hold(rows)

    def hold(self, rows: Rows) -> None:
        """Takes rows that have their delays."""
        # Split by delay, or a few late rows would keep their whole batch in memory.
        steps = np.where(np.isin(rows["delay"], self._delays), rows["delay"], np.inf)
        for step in np.unique(steps):
            batch = take_rows(rows, np.flatnonzero(steps == step))
            self._held[rows.dtype].add([sorted_rows([batch])])

    def held(self) -> list[Rows]:
        """Arrays that are never changed afterwards."""
        return [head.rows for batches in self._held.values() for head in batches.heads()]

    def advance(self, time: float) -> None:
        self.now = max(self.now, time)

    def release(self, *, everything: bool = False) -> LogBlock:
        """The rows that are due. When too many wait, the clock runs ahead to make room."""
        for batches in self._held.values():
            if everything or self.is_full:
                times = np.concatenate([[self.now], *(head.times for head in batches.heads())])
                self.advance(float(np.sort(times)[-1 if everything else len(times) // 4]))
        complete_until = self.now if math.isfinite(self.now) else math.nan
        return LogBlock(self._take_due(LOG_ROW), self._take_due(LOG_MESSAGE), complete_until)

    def _take_due(self, row_type: np.dtype[np.void]) -> Rows:
        due = self._held[row_type].take(self.now)
        return in_order(due).rows if due else np.empty(0, row_type)
