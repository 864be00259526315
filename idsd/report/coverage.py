"""How much of a period a sensor watched, and how well."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from idsd.store.health import SLOT_SECONDS, Period

MIN_GAP_SECONDS = 1.0
QUIET_SECONDS = 300.0  # after so long without traffic, a live sensor counts as blind
UNSTORED_SECONDS = 60.0  # a running sensor's latest report may not be stored yet
# A period counts as fully watched within these shares of its time and of its packets.
MAX_UNWATCHED_SHARE, MAX_DROPPED_SHARE = 0.01, 0.001

Status = Literal["watching", "quiet", "stopped", "down", "missing", "unknown"]
STATUS_WORDS: dict[Status, str] = {
    "watching": "Watching",
    "quiet": "Running, but no traffic reached it",
    "stopped": "Not running, or stalled",
    "down": "Its inputs were down",
    "missing": "No traffic in the replayed files",
    "unknown": "No record",
}


@dataclass(slots=True)
class Stretch:
    start: float
    end: float
    status: Status

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, slots=True, kw_only=True)
class Coverage:
    sensor: str
    is_live: bool  # otherwise it only replayed files
    may_hide_gaps: bool  # an older idsd recorded only the two ends of a replay
    stretches: list[Stretch]  # the whole period, in order
    frames: int
    connections: int
    dropped: int
    lost_alerts: int
    warnings: list[tuple[str, float]]  # each with the seconds for which it held

    def seconds(self, *statuses: Status) -> float:
        return sum(each.seconds for each in self.stretches if each.status in statuses)

    @property
    def length(self) -> float:
        return self.stretches[-1].end - self.stretches[0].start

    @property
    def watched_share(self) -> float:
        return self.seconds("watching") / self.length

    @property
    def dropped_share(self) -> float:
        return self.dropped / max(self.frames + self.dropped, 1)

    @property
    def has_dropped(self) -> bool:
        return self.dropped_share >= MAX_DROPPED_SHARE

    @property
    def has_warnings(self) -> bool:
        """A live sensor's brief ones do not count: every start brings one."""
        least = MAX_UNWATCHED_SHARE * self.length if self.is_live else 0
        return any(seconds >= least for _, seconds in self.warnings)

    @property
    def is_whole(self) -> bool:
        """Whether an attack in this period would have been seen and reported."""
        faults = self.has_dropped, self.has_warnings, self.lost_alerts, self.may_hide_gaps
        return self.watched_share >= 1 - MAX_UNWATCHED_SHARE and not any(faults)

    @property
    def gaps(self) -> list[Stretch]:
        """The longest first."""
        gaps = [each for each in self.stretches if each.status != "watching"]
        return sorted(gaps, key=lambda gap: -gap.seconds)


def measure(sensor: str, periods: Sequence[Period], start: float, end: float) -> Coverage:
    """`periods` are all of one store's, oldest first. One that straddles an end counts in part."""
    inside = [each for each in periods if each.end >= start and each.start <= end]
    overlaps = [min(each.end, end) - max(each.start, start) for each in inside]
    shares = [
        overlap / (each.end - each.start) if each.end > each.start else 1
        for each, overlap in zip(inside, overlaps, strict=True)
    ]

    def total(name: str) -> int:
        return round(math.fsum(getattr(it, name) * n for it, n in zip(inside, shares, strict=True)))

    sentences: dict[str, str] = {}
    seconds: Counter[str] = Counter()
    for period, overlap in zip(inside, overlaps, strict=True):
        down = {f"down {name}": f"{name} was down" for name in period.down}
        for fault, sentence in (period.warnings | down).items():
            sentences[fault] = sentence
            seconds[fault] += round(overlap)
    stretches = _joined(_without_pauses(_joined(_stretches(periods, end))))
    return Coverage(
        sensor=periods[-1].sensor if periods else sensor,
        is_live=any(each.is_live for each in periods),
        may_hide_gaps=any(not it.is_live and it.end - it.start > SLOT_SECONDS for it in inside),
        stretches=[
            Stretch(max(each.start, start), min(each.end, end), each.status)
            for each in stretches
            if each.end > start and each.start < end
        ],
        frames=total("frames"),
        connections=total("connections"),
        dropped=total("dropped"),
        lost_alerts=sum(each.lost_alerts for each in inside),
        warnings=[(sentences[fault], length) for fault, length in seconds.most_common()],
    )


def last_traffic(period: Period) -> float | None:
    if period.last_traffic is None and (period.frames or period.connections):
        return period.end  # a replay's, or an older store's
    return period.last_traffic


def _stretches(periods: Sequence[Period], end: float) -> Iterator[Stretch]:
    """All of time, in order."""
    reached = -math.inf
    between: Status = "unknown"
    for period in periods:
        if period.start - reached >= (SLOT_SECONDS if between == "missing" else MIN_GAP_SECONDS):
            yield Stretch(reached, period.start, between)
            reached = period.start
        until = period.end
        if period is periods[-1] and period.is_live and 0 < end - until < UNSTORED_SECONDS:
            until = end
        parts: list[tuple[float, Status]] = [(until, "down" if period.is_blind else "quiet")]
        if not period.is_blind and (heard := last_traffic(period)) is not None:
            parts.insert(0, (heard, "watching"))
        for part_end, status in parts:
            if part_end > reached or (part_end == reached and status == "watching"):
                yield Stretch(reached, part_end, status)
                reached = part_end
        between = "stopped" if period.is_live else "missing"
    yield Stretch(reached, math.inf, between)


def _without_pauses(stretches: Sequence[Stretch]) -> Iterator[Stretch]:
    """A short silence after traffic is not a fault."""
    for before, stretch in zip([None, *stretches], stretches, strict=False):
        is_pause = stretch.status == "quiet" and stretch.seconds < QUIET_SECONDS
        if is_pause and before and before.status == "watching":
            stretch.status = "watching"
        yield stretch


def _joined(stretches: Iterable[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for stretch in stretches:
        if joined and joined[-1].status == stretch.status:
            joined[-1].end = stretch.end
        else:
            joined.append(stretch)
    return joined
