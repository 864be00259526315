"""One stretch of dates, and the judge that has seen its traffic."""

import math
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from idsd.common.fields import contiguous
from idsd.common.saved import Arrays, save_parts
from idsd.flows.observation import ObservationArray, Shows
from idsd.service.judge import Judge

HOUR, DAY = 3600.0, 86_400.0
JUMP_SECONDS = HOUR  # a longer gap in all traffic may be a wrong date
LATE_SECONDS = 2 * HOUR  # what ended longer before a timeline's end is not part of it
# Traffic after a longer gap begins a new timeline. A young one has under a day of traffic.
LONGEST_GAP_SECONDS, LONGEST_YOUNG_GAP_SECONDS = 90 * DAY, 7 * DAY
# How far the start of a recording may overlap the end of the one before. A log's row is written
# only after its connection's timeout, so it may be in the next file.
PACKET_OVERLAP_SECONDS, LOG_OVERLAP_SECONDS = 5.0, 120.0

Times = NDArray[np.float64]


class Dates(NamedTuple):
    """Of each observation, in seconds since the epoch."""

    seen: Times  # when it was made. A log's row counts as seen at its connection's start
    until: Times  # the same, or its connection's end if that is later
    offsets: Times  # its clock less `seen`

    @classmethod
    def of(cls, rows: ObservationArray) -> "Dates":
        times = contiguous({name: rows[name] for name in ("clock", "start_clock", "start", "last")})
        seen = times["start"] + (times["clock"] - times["start_clock"])
        return cls(seen, np.maximum(seen, times["last"]), times["clock"] - seen)


class Span(msgspec.Struct):
    """What is saved of a timeline, beside its judge."""

    number: int
    end: float | None = None  # the latest date; without one, any date may follow
    since: float = 0.0  # the first date after its latest gap
    watched: float = 0.0  # seconds of traffic, without the gaps
    clock: float = 0.0  # the judge's
    offset: float = 0.0  # the judge's clock less the date
    is_backup: bool = False  # a copy from before a gap, in case the date after it was wrong
    unused: float = 0.0  # seconds of traffic that have gone to other timelines since its last


class Timeline:
    """Its judge is built only when traffic comes for it. Until then it keeps the saved arrays."""

    def __init__(self, span: Span, saved: Arrays) -> None:
        self.span, self.saved = span, saved
        self.judge: Judge | None = None
        self.shift: float | None = None  # from the source's clock to the judge's, once in use
        for array in saved.values():
            array.flags.writeable = False

    def save(self) -> Arrays:
        return save_parts(self.judge.parts()) if self.judge else self.saved

    def gap_before(self, date: float) -> float:
        return 0.0 if self.span.end is None else date - self.span.end

    def can_bridge(self, date: float, longest_young_gap: float) -> bool:
        is_young = self.span.watched < DAY
        longest = longest_young_gap if is_young else LONGEST_GAP_SECONDS
        return self.gap_before(date) <= longest

    def is_continued_by(self, rows: ObservationArray, dates: Dates) -> bool:
        """Whether a recording that begins with these rows follows on, or else is older."""
        if self.span.end is None or not len(early := dates.until[dates.seen < self.span.end]):
            return True
        is_log = not (rows["shows"] & Shows.packets.value).any()
        allowed = LOG_OVERLAP_SECONDS if is_log else PACKET_OVERLAP_SECONDS
        return bool(self.span.end - np.sort(early)[len(early) // 2] <= allowed)

    def select(self, dates: Dates, limit: float) -> NDArray[np.bool_]:
        """The first row, and the others up to `limit` that follow it without a jump."""
        end = max(self.span.end or -math.inf, dates.seen.item(0))
        ends = np.maximum.accumulate(np.maximum(dates.seen, end))
        if len(jumps := np.flatnonzero(np.diff(ends) > JUMP_SECONDS)):
            limit = min(limit, ends.item(jumps[0]) + JUMP_SECONDS)
        own = dates.seen <= limit
        if not own.all():
            ends = np.maximum.accumulate(np.where(own, np.maximum(dates.seen, end), end))
        own &= dates.until >= ends - LATE_SECONDS
        own[0] = True
        return own

    def note(self, first: float, last: float) -> float:
        """Extends it to these dates. Returns the seconds of traffic that this adds."""
        span = self.span
        if span.end is None or first > span.end + JUMP_SECONDS:
            span.since = span.end = first
        added = max(last - span.end, 0.0)
        span.end += added
        span.watched += added
        span.unused, span.is_backup = 0.0, False
        return added

    def to_own_clock(self, rows: ObservationArray) -> None:
        """Moves the rows to the judge's clock, which never steps back."""
        if self.shift or rows["clock"].item(0) < self.span.clock:
            clocks = np.maximum(rows["clock"] + (self.shift or 0.0), self.span.clock)
            rows["start_clock"] += clocks - rows["clock"]
            rows["clock"] = clocks
        self.span.clock = rows["clock"].item(-1)
