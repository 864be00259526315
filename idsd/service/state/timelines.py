"""Keeps a wrong date, or older traffic, from spoiling what a judge knows.

A judge needs time to run forward, but dates do not always do so: a clock is wrong for an hour,
one row is dated next year, last week's logs are replayed today. So each observation goes to the
timeline that its date continues, and one that continues none begins a new timeline with a judge of
its own. Nearly always there is just one.
"""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from idsd.common.saved import Arrays, group, nested, pack, unpack
from idsd.features.records import Records
from idsd.flows.observation import ObservationArray, Shows, take_rows
from idsd.service.judge import Judge
from idsd.service.state.replays import Replays
from idsd.service.state.timeline import (
    DAY,
    JUMP_SECONDS,
    LATE_SECONDS,
    LONGEST_YOUNG_GAP_SECONDS,
    Dates,
    Span,
    Timeline,
    Times,
)
from idsd.triage.alerts import Alert

log = logging.getLogger(__name__)

MAX_TIMELINES = 3
ROWS_PER_BACKUP = 1000  # sparse traffic has many gaps, and a copy at each would be slow
# A timeline is dropped when others have had so much traffic since its last, or as much as it had.
BACKUP_SECONDS, LEAST_KEPT_SECONDS = 2 * DAY, 30 * DAY
# Switching timelines splits the open incidents, so the other must have this much more traffic.
TAKEOVER_SECONDS = 3600.0
MAX_WARNINGS = 5


class _Saved(msgspec.Struct):
    spans: list[Span]  # the main one first
    replays: Replays


class Timelines:
    """It is used like one judge. `new_judge` builds one from its saved arrays, if it has any."""

    reads_older_layouts = True  # each judge checks its own

    def __init__(
        self,
        new_judge: Callable[[Arrays], Judge],
        *,
        is_live: bool,
        longest_young_gap: float = LONGEST_YOUNG_GAP_SECONDS,
    ) -> None:
        self._longest_young_gap = longest_young_gap
        self._new_judge, self._is_live = new_judge, is_live
        self._current = Timeline(Span(0), {})
        self._all = [self._current]
        self._replays = Replays()
        self._has_begun = self._is_repeat = False
        self._rows_to_skip = self._warnings = 0
        self._rows_since_backup = ROWS_PER_BACKUP
        self._latest_start = -math.inf, 0.0  # a live connection's start_clock, and that less start
        self._alerts: list[Alert] = []
        self._counts: dict[str, Any] = {"resumed_incidents": 0}  # with those of dropped judges

    @property
    def judge(self) -> Judge:
        return self._judge_of(self._reported())

    @property
    def latest_date(self) -> float:
        """Of the traffic that `judge` has seen, or 0."""
        return self._reported().span.end or 0.0

    @property
    def has_parted(self) -> bool:
        """Whether another judge than `judge` has had some of this run's traffic."""
        return len(self._in_use()) > 1

    def judges(self) -> list[Judge]:
        return [each.judge for each in self._all if each.judge]

    def add(self, rows: ObservationArray) -> list[Alert]:
        rows = self._redated(rows) if self._is_live else self._not_yet_judged(rows)
        while len(rows):
            dates = Dates.of(rows)
            timeline = self._choose(rows, dates)
            own = timeline.select(dates, self._next_takeover(timeline))
            if not self._is_live:  # rows from after a jump back need `_enter` again
                own &= np.abs(dates.offsets - dates.offsets[0]) <= JUMP_SECONDS
            taken, rest = rows, rows[:0]
            if not own.all():
                taken, rest = (take_rows(rows, np.flatnonzero(each)) for each in (own, ~own))
            self._judge_rows(timeline, taken, dates.seen[own])
            rows = rest
        return self._take_alerts()

    def advance(self, clock: float, date: float) -> list[Alert]:
        """Lets time pass: live for every timeline, and in a replay only for the current one."""
        current = self._current
        is_quiet_start = self._is_live and current.shift is None and current.span.end is not None
        if is_quiet_start and clock and abs(current.gap_before(date)) <= JUMP_SECONDS:
            self._enter(current, clock, clock - date)
        for each in self._all if self._is_live else [current]:
            if each.judge and each.shift is not None:
                each.span.clock = max(each.span.clock, clock + each.shift)
                alerts = each.judge.advance(each.span.clock)
                self._alerts += self._unless_open_elsewhere(each, alerts)
        return self._take_alerts()

    def add_past(self, matches: Records) -> list[Alert]:
        """Contacts from the history go to the judge of the latest traffic, whatever their dates."""
        return self.judge.add_past(matches, self._current.span.clock)

    def end(self, clock: float) -> list[Alert]:
        """No traffic will ever follow."""
        for each in self._in_use():
            self._end(each, clock + (each.shift or 0.0) if each is self._current else 0.0)
        return self._take_alerts()

    def interrupt(self) -> list[Alert]:
        """The input stops, and a later run may go on with it."""
        for each in self._in_use():
            if self._is_followed_by_judged_traffic(each):
                self._end(each)
            else:
                self._alerts += self._unless_open_elsewhere(each, self._judge_of(each).interrupt())
        if not self._is_live:
            self._replays.finish()
        return self._take_alerts()

    def stats(self) -> dict[str, Any]:
        """Counts of all judges together, and the hosts of `judge`."""
        hosts = {
            key: count for key, count in self.judge.stats().items() if key.startswith("hosts_")
        }
        totals = self._counts
        for judge in self.judges():
            totals = _summed(totals, judge.stats())
        return totals | hosts

    def save(self) -> Arrays:
        main = self._main()
        others = [each for each in self._all if each is not main]
        judges = {"main": main.save()} | {str(each.span.number): each.save() for each in others}
        spans = [each.span for each in (main, *others)]
        return {"spans": pack(_Saved(spans, self._replays)), **nested(judges)}

    def restore(self, saved: Arrays) -> None:
        found = unpack(saved["spans"], _Saved) if "spans" in saved else _Saved([Span(0)], Replays())
        self._replays = found.replays
        self._all = [
            Timeline(span, group(saved, str(span.number) if at else "main"))
            for at, span in enumerate(found.spans)
        ]
        self._current = self._all[0]

    def _not_yet_judged(self, rows: ObservationArray) -> ObservationArray:
        """A replay that is repeated after a crash goes on from its last checkpoint."""
        if not self._has_begun:
            self._has_begun = True
            self._is_repeat, self._rows_to_skip = self._replays.begin(rows)
        skipped = min(self._rows_to_skip, len(rows))
        self._rows_to_skip -= skipped
        self._replays.judged += len(rows) - skipped
        return rows[skipped:]

    def _redated(self, rows: ObservationArray) -> ObservationArray:
        """Connections that were open when the system clock jumped get the date of newer ones."""
        own = np.flatnonzero((rows["shows"] & Shows.packets.value != 0) & (rows["sensor"] == 0))
        starts = np.append(self._latest_start[0], rows["start_clock"][own])
        offsets = np.append(self._latest_start[1], starts[1:] - rows["start"][own])
        is_latest = starts >= np.maximum.accumulate(starts)
        latest = np.maximum.accumulate(np.arange(len(starts)) * is_latest)
        self._latest_start = starts.item(latest[-1]), offsets.item(latest[-1])
        errors = (offsets - offsets[latest])[1:]
        if (is_wrong := np.abs(errors) > JUMP_SECONDS).any():
            for name in ("start", "last"):
                rows[name][own[is_wrong]] += errors[is_wrong]
        return rows

    def _choose(self, rows: ObservationArray, dates: Dates) -> Timeline:
        """The timeline of the first row. Where several fit, the one that knows most."""
        date, until = dates.seen.item(0), dates.until.item(0)

        def is_not_ahead(timeline: Timeline) -> bool:
            if timeline.span.end is None or date > timeline.span.end:
                return True
            is_start = self._current.shift is None
            if self._is_live or (
                not is_start and (timeline.shift is not None or timeline.span.is_backup)
            ):
                return until >= timeline.span.end - LATE_SECONDS
            return is_start and not self._is_repeat and timeline.is_continued_by(rows, dates)

        def rank(timeline: Timeline) -> tuple[bool, bool, float]:
            gap, is_current = timeline.gap_before(date), timeline is self._current
            is_next = gap > 0 or is_current or self._current.shift is None
            knows = timeline.span.watched + TAKEOVER_SECONDS * is_current
            return gap <= JUMP_SECONDS, is_next, knows

        possible = [
            each
            for each in self._all
            if is_not_ahead(each) and each.can_bridge(date, self._longest_young_gap)
        ]
        if not possible:
            return self._begin_timeline(date)
        chosen = max(possible, key=rank)
        if chosen.gap_before(date) > JUMP_SECONDS and self._rows_since_backup >= ROWS_PER_BACKUP:
            self._back_up(chosen)
        return chosen

    def _next_takeover(self, timeline: Timeline) -> float:
        """The date at which its traffic reaches the end of a timeline that knows more."""
        span = timeline.span
        least = span.watched + TAKEOVER_SECONDS
        ends = (it.span.end for it in self._all if it.span.watched > least)
        return min((end for end in ends if end and end >= (span.end or 0)), default=math.inf)

    def _judge_rows(self, timeline: Timeline, rows: ObservationArray, dates: Times) -> None:
        # In a recording, the source's clock jumps with the date. Live, it runs evenly.
        if timeline.shift is None or (timeline is not self._current and not self._is_live):
            self._enter(timeline, rows["clock"].item(0), (rows["clock"] - dates).min().item())
        self._current = timeline
        self._rows_since_backup += len(rows)
        added = timeline.note(dates.item(0), dates.max().item())
        timeline.to_own_clock(rows)
        timeline.span.offset = (rows["clock"] - dates).min().item()
        self._alerts += self._judge_of(timeline).add(rows)
        for other in [each for each in self._all if each is not timeline]:
            span = other.span
            span.unused += added
            kept = BACKUP_SECONDS if span.is_backup else max(LEAST_KEPT_SECONDS, span.watched)
            if span.unused > kept:
                self._drop(other)

    def _enter(self, timeline: Timeline, clock: float, source_offset: float) -> None:
        span = timeline.span
        shift = 0.0 if span.end is None else round(span.offset - source_offset, 3)
        if self._is_live:  # its clock may have run ahead while it waited for a log
            shift = max(shift, span.clock - clock)
        if timeline.shift is None:
            resumed = self._judge_of(timeline).resume()
            self._counts["resumed_incidents"] += len(resumed)
            self._alerts += resumed
        timeline.shift = shift

    def _begin_timeline(self, date: float) -> Timeline:
        span = self._main().span
        if span.watched >= JUMP_SECONDS and self._warnings < MAX_WARNINGS:
            self._warnings += 1
            log.warning(
                "traffic of %s does not follow on from what was judged up to %s, so it is judged "
                "apart, and its hosts are learned anew; if its date is wrong, check the clock",
                *(_date_text(each) for each in (date, span.end or 0.0)),
            )
        self._make_room(keep=self._current)
        return self._add_timeline(Span(0), {})

    def _back_up(self, timeline: Timeline) -> None:
        if self._make_room(keep=timeline):
            copies = {name: array.copy() for name, array in timeline.save().items()}
            self._add_timeline(msgspec.structs.replace(timeline.span, is_backup=True), copies)
            self._rows_since_backup = 0

    def _make_room(self, keep: Timeline) -> bool:
        spare = [each for each in self._all if each not in (keep, self._current, self._main())]
        if spare and len(self._all) == MAX_TIMELINES:
            self._drop(min(spare, key=lambda each: (not each.span.is_backup, each.span.watched)))
        return len(self._all) < MAX_TIMELINES

    def _add_timeline(self, span: Span, saved: Arrays) -> Timeline:
        span.number = max(each.span.number for each in self._all) + 1
        self._all.append(Timeline(span, saved))
        return self._all[-1]

    def _drop(self, timeline: Timeline) -> None:
        if timeline.shift is not None:
            self._end(timeline)
        if timeline.judge:
            self._counts = _summed(self._counts, timeline.judge.stats())
        self._all.remove(timeline)

    def _end(self, timeline: Timeline, clock: float = 0.0) -> None:
        alerts = self._judge_of(timeline).end(max(clock, timeline.span.clock))
        self._alerts += self._unless_open_elsewhere(timeline, alerts)

    def _unless_open_elsewhere(self, timeline: Timeline, alerts: list[Alert]) -> list[Alert]:
        """A timeline and its backup have the same incidents. Only the current one reports them."""
        if timeline is self._current:
            return alerts
        going_on = self._judge_of(self._current).triage.open_ids()
        return [alert for alert in alerts if alert.incident.id not in going_on]

    def _is_followed_by_judged_traffic(self, timeline: Timeline) -> bool:
        end = timeline.span.end or 0.0
        others = (each.span for each in self._all if each is not timeline)
        return any(
            it.since - JUMP_SECONDS <= end <= (it.end or 0.0)
            and not it.is_backup
            and (timeline is not self._current or end != it.end)
            for it in others
        )

    def _in_use(self) -> list[Timeline]:
        """The current one last."""
        used = [each for each in self._all if each.shift is not None]
        return sorted(used, key=lambda each: each is self._current)

    def _reported(self) -> Timeline:
        """Of those that have had traffic in this run, the one that has seen the most."""
        return max(self._in_use()[::-1] or [self._current], key=lambda each: each.span.watched)

    def _main(self) -> Timeline:
        """The one whose hosts people are shown."""
        if self._is_live and self._current.span.watched >= DAY:
            return self._current
        return max(self._all, key=lambda each: (each.span.watched, not each.span.is_backup))

    def _judge_of(self, timeline: Timeline) -> Judge:
        if timeline.judge is None:
            timeline.judge, timeline.saved = self._new_judge(timeline.saved), {}
        return timeline.judge

    def _take_alerts(self) -> list[Alert]:
        alerts, self._alerts = self._alerts, []
        return alerts


def _summed(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    return one | {
        key: _summed(one.get(key, {}), it) if isinstance(it, dict) else one.get(key, 0) + it
        for key, it in other.items()
    }


def _date_text(date: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(min(max(date, 0), 2**37)))
