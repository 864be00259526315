"""How much of a period a sensor watched, and how well."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from idsd.store.health import MAX_PERIOD_SECONDS, Period

MIN_GAP_SECONDS = 1.0
UNSTORED_SECONDS = 60.0  # a running sensor's latest report may not be stored yet

# "quiet" is watching a link that carries nothing, and "unknown" is before the first record.
Status = Literal["watching", "quiet", "stopped", "down", "unknown"]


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
    stretches: list[Stretch]  # the whole period, in order
    frames: int
    connections: int
    dropped: int
    lost_alerts: int
    warnings: list[tuple[str, float]]  # each with the seconds for which it held

    def seconds(self, *statuses: Status) -> float:
        return sum(each.seconds for each in self.stretches if each.status in statuses)

    @property
    def blind_seconds(self) -> float:
        return self.seconds("stopped", "down")

    @property
    def watched_share(self) -> float:
        return self.seconds("watching", "quiet") / sum(each.seconds for each in self.stretches)

    @property
    def dropped_share(self) -> float:
        return self.dropped / max(self.frames + self.dropped, 1)

    @property
    def gaps(self) -> list[Stretch]:
        """The longest first."""
        gaps = [each for each in self.stretches if each.status not in ("watching", "unknown")]
        return sorted(gaps, key=lambda gap: -gap.seconds)


def measure(sensor: str, periods: Sequence[Period], start: float, end: float) -> Coverage:
    """`periods` are all of one store's, oldest first. One that straddles an end counts whole."""
    inside = [each for each in periods if each.end >= start and each.start <= end]
    sentences: dict[str, str] = {}
    seconds: Counter[str] = Counter()
    for period in inside:
        down = {f"down {name}": f"{name} was down" for name in period.down}
        for fault, sentence in (period.warnings | down).items():
            sentences[fault] = sentence
            seconds[fault] += round(min(period.end, end) - max(period.start, start))
    return Coverage(
        sensor=periods[-1].sensor if periods else sensor,
        is_live=any(each.is_live for each in periods),
        stretches=_joined(_stretches(periods, start, end)),
        frames=sum(each.frames for each in inside),
        connections=sum(each.connections for each in inside),
        dropped=sum(each.dropped for each in inside),
        lost_alerts=sum(each.lost_alerts for each in inside),
        warnings=[(sentences[fault], length) for fault, length in seconds.most_common()],
    )


def _stretches(periods: Sequence[Period], start: float, end: float) -> Iterator[Stretch]:
    reached = start
    between: Status = "unknown"
    for period in periods:
        if period.start >= end:
            break
        if period.start - reached >= MIN_GAP_SECONDS:
            yield Stretch(reached, period.start, between)
            reached = period.start
        until = min(period.end, end)
        if period is periods[-1] and end - until < UNSTORED_SECONDS:
            until = end
        if until > reached:
            yield Stretch(reached, until, _status(period))
            reached = until
        between = "stopped" if period.is_live else "unknown"
    if end > reached:
        yield Stretch(reached, end, between)


def _status(period: Period) -> Status:
    if period.is_blind:
        return "down"
    is_whole = period.end - period.start >= MAX_PERIOD_SECONDS
    return "quiet" if is_whole and not (period.frames or period.connections) else "watching"


def _joined(stretches: Iterable[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for stretch in stretches:
        if joined and joined[-1].status == stretch.status:
            joined[-1].end = stretch.end
        else:
            joined.append(stretch)
    return joined
