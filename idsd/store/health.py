"""When a sensor was watching, and how well. The time between periods is blind time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from idsd.flows.observation import ObservationArray, Topic
from idsd.triage.filtering.marks import Time

MAX_PERIOD_SECONDS = 600.0
STALL_SECONDS = 30.0  # a live sensor reports every second, so a longer pause is a gap
SLOT_SECONDS = 900.0  # of a replay's periods. A longer time without traffic is a hole in its input
MAX_WAITING_PERIODS = 50_000  # a replay gets through months between two writes


class Totals(NamedTuple):
    """Since the sensor started."""

    frames: int = 0
    connections: int = 0
    dropped: int = 0  # frames
    lost_alerts: int = 0


class Period(Struct, kw_only=True):
    """A stretch of time with the same warnings. A replay's periods are in its traffic's time."""

    sensor: str
    is_live: bool
    start: Time
    end: Time
    frames: int = 0
    connections: int = 0
    dropped: int = 0
    lost_alerts: int = 0
    warnings: dict[str, str] = {}  # sentences, by the name of the fault
    down: tuple[str, ...] = ()  # interfaces
    is_blind: bool = False  # all of its inputs were down
    last_traffic: Time | None = None  # of a live sensor; stores before version 3 lack it


class HealthLog:
    """Cuts a sensor's reports into periods, and holds those that are not yet stored."""

    def __init__(self, *, is_live: bool) -> None:
        self._is_live = is_live
        self._totals = Totals()
        self._current: Period | None = None
        self._slots: dict[int, Period] = {}  # of a replay, by their time over SLOT_SECONDS
        self.waiting: list[Period] = []

    def record(
        self,
        sensor: str,
        now: float,
        totals: Totals,
        warnings: Mapping[str, str],
        inputs_up: Mapping[str, bool],
    ) -> None:
        down = tuple(sorted(name for name, is_up in inputs_up.items() if not is_up))
        is_blind = bool(down) and len(down) == len(inputs_up)
        fresh = Period(
            sensor=sensor, is_live=self._is_live, start=now, end=now, down=down, is_blind=is_blind
        )
        period = self._current
        if period is None or (self._is_live and abs(now - period.end) > STALL_SECONDS):
            period = fresh
        period.end = max(period.end, now)
        if totals.frames > self._totals.frames or totals.connections > self._totals.connections:
            period.last_traffic = now
        for name, total, before in zip(Totals._fields, totals, self._totals, strict=True):
            setattr(period, name, getattr(period, name) + max(total - before, 0))
        self._hold(period)
        if period is not fresh and self._is_live and _is_over(period, sensor, warnings, down):
            self._hold(period := fresh)
        period.warnings |= warnings
        self._current, self._totals = period, totals

    def count_replayed(self, sensor: str, rows: ObservationArray) -> None:
        """Files a replay's traffic under its own times, so that a hole in the input shows."""
        is_connection = rows["topic"] == Topic.connection
        times, firsts, packets = (
            rows[it][is_connection] for it in ("last", "first", "new_packets")
        )
        slots = (times / SLOT_SECONDS).astype(np.int64)
        order = np.argsort(slots, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(slots[order])) + 1) if len(order) else ():
            slot, earliest = int(slots[own[0]]), float(times[own].min())
            period = self._slots.pop(slot, None) or Period(
                sensor=sensor, is_live=False, start=earliest, end=earliest
            )
            period.end = max(period.end, float(times[own].max()))
            period.connections += int(np.count_nonzero(firsts[own]))
            period.frames += int(packets[own].sum())
            self._slots[slot] = period
            self._hold(period)
            if len(self._slots) > MAX_WAITING_PERIODS:
                del self._slots[next(iter(self._slots))]

    def warn_of_replay(self, warnings: Mapping[str, str]) -> None:
        """A replay's warnings are known only at its end, so they go to all of its periods."""
        for period in self._slots.values() if warnings else ():
            period.warnings |= warnings
            self._hold(period)

    def _hold(self, period: Period) -> None:
        if not self.waiting or self.waiting[-1] is not period:
            self.waiting.append(period)
            del self.waiting[:-MAX_WAITING_PERIODS]


def _is_over(
    period: Period, sensor: str, warnings: Mapping[str, str], down: tuple[str, ...]
) -> bool:
    has_changed = (period.sensor, period.warnings.keys(), period.down) != (
        sensor,
        warnings.keys(),
        down,
    )
    return has_changed or period.end - period.start >= MAX_PERIOD_SECONDS
