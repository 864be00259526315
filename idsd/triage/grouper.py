"""The life of an incident: it reaches its threshold, settles, opens, lasts and ends.

Timers fire between the very alarms where they fall due, so the alerts are the same however the
records are cut into batches.
"""

import heapq
import itertools
import math
from collections import Counter

import msgspec

from idsd.detect.verdicts import CLASSES, DOS, PROBE, R2L
from idsd.features.records import Records
from idsd.triage.alarms import Alarms
from idsd.triage.alerts import Alert, Cause, Phase
from idsd.triage.cases import Case, Group, Sample
from idsd.triage.groups import Groups
from idsd.triage.polling import NEXT_ROUND_SECONDS, has_come_back, may_be_polling
from idsd.triage.reporter import Reporter
from idsd.triage.settings import THRESHOLDS
from idsd.triage.strays import COMPARED_SAMPLES, is_stray

SETTLE_SECONDS = 1.0  # lets class and ends become clear, since scripts act on the first alert
UPDATE_SECONDS = (10.0, 600.0)  # half the incident's age, within these bounds
REMINDER_SECONDS = (300.0, 86_400.0)  # three times its age, within these
DORMANT_SECONDS = 60.0  # after so long without an alarm, a full table may end an incident
MOST_NEIGHBOURS = 16
MOST_GUESSERS = 10_000  # whose past incidents are remembered
GUESSER_SECONDS = 86_400.0


class Grouper:
    def __init__(self, reporter: Reporter, causes: list[Cause | None], seed: int) -> None:
        self.reporter = reporter
        self.groups = Groups(THRESHOLDS, seed)
        self.counts: Counter[str] = Counter()
        self._causes = causes  # by lane
        self._cases: dict[int, Case] = {}  # by slot
        self._by_kind: list[dict[int, Case]] = [{} for _ in CLASSES]  # the least active first
        self._by_anchor: dict[bytes, dict[int, Case]] = {}
        self._timers: list[tuple[float, int, Case]] = []
        self._turns = itertools.count()
        self._alerts: list[Alert] = []
        self._guessers: dict[
            bytes, tuple[int, float]
        ] = {}  # incidents so far, and the last's clock

    @property
    def cases(self) -> list[Case]:
        return list(self._cases.values())

    def add(self, alarms: Alarms, records: Records) -> None:
        row = 0
        while row < len(alarms):
            self.advance(float(alarms["clock"][row]))
            row = self.groups.add(alarms, row, self._timers[0][0] if self._timers else math.inf)
            for slot in (self.groups.noticed_crowd, self.groups.noticed):
                if slot >= 0:
                    self._look(slot, alarms[row - 1 : row], records[row - 1 : row])

    def advance(self, clock: float) -> None:
        while self._timers and self._timers[0][0] <= clock:
            due, _, case = heapq.heappop(self._timers)
            if self._cases.get(case.slot) is case:
                (self._revisit if case.is_open else self._settle)(case, due)

    def finish(self) -> None:
        for case in self.cases:
            if not case.is_open:
                self._settle(case, case.active, can_wait=False)
        for case in self.cases:
            self._end(case)
        self._timers.clear()

    def take_alerts(self) -> list[Alert]:
        alerts, self._alerts = self._alerts, []
        return alerts

    def _look(self, slot: int, alarm: Alarms, record: Records) -> None:
        flow = record.flows.copy()[0]
        source, target = flow["src"].tobytes(), flow["dst"].tobytes()
        if flow["reversed"]:
            source, target = target, source
        sample = Sample(alarm.copy(), flow, record.attributes[0].copy(), source, target)
        clock = float(flow["clock"])
        case = self._cases.get(slot) or self._admit(slot, sample, clock)
        if case is None:
            return
        kind = self._read(case).kind
        self._by_kind[kind][slot] = self._by_kind[kind].pop(slot)
        if alarm["kind"][0] == kind or not case.samples:
            case.keep(sample)
        else:
            case.login = sample
        if case.is_open and self._is_worse(case):
            self._report(case, "ongoing")

    def _admit(self, slot: int, sample: Sample, clock: float) -> Case | None:
        group = msgspec.convert(self.groups.read(slot), Group)
        rivals = self._by_kind[group.kind]
        if len(rivals) >= self.reporter.settings.max_open_incidents:
            rival = next(iter(rivals.values()))
            heavier, dormant = 2 * self._read(rival).alarms, rival.active + DORMANT_SECONDS
            if group.alarms < heavier and clock < dormant:
                self.groups.bar(slot, heavier, dormant)
                return None
            self.counts["displaced"] += 1
            if rival.is_open:
                self._end(rival)
            else:
                self._forget(rival)
                self.groups.release(rival.slot)
        if group.kind == DOS:
            anchor = b"" if group.crowd else sample.target
        else:
            anchor = sample.target if group.crowd else sample.source
        case = Case(slot, anchor, self._causes[group.lane], group)
        self._cases[slot] = rivals[slot] = self._by_anchor.setdefault(anchor, {})[slot] = case
        self.groups.hold(slot)
        self._wake(case, clock + SETTLE_SECONDS)
        return case

    def _settle(self, case: Case, clock: float, can_wait: bool = True) -> None:
        group = self._read(case)
        for other in self._neighbours(case):
            self._read(other)
            if is_stray(case, other, self.groups.packets_between):
                if (group.kind, other.group.kind) == (DOS, PROBE):  # the scan goes on in disguise
                    other.strays += group.connections
                    other.strays_clock = max(other.strays_clock, group.clock)
                    other.strays_last = max(other.strays_last, group.last)
                self._drop(case, "strays")
                return
        if may_be_polling(case):
            if can_wait and clock < case.active + NEXT_ROUND_SECONDS:
                self._wake(case, clock + SETTLE_SECONDS)
                return
            if has_come_back(case):
                self._drop(case, "polls")
                return
        if self.groups.is_lost_in_crowd(case.slot, case.samples[-1].alarm):
            self._forget(case)
            self.groups.release(case.slot)
            return
        self.groups.open(case.slot)
        self.counts["suppressed_incidents" if case.cause else CLASSES[group.kind]] += 1
        if group.kind == R2L and not case.cause:
            case.earlier = self._count_return(case.anchor, clock)
        case.opened, case.next_reminder = clock, clock + REMINDER_SECONDS[0]
        self._report(case, "opened")
        self._wake(case, clock + UPDATE_SECONDS[0])

    def _count_return(self, source: bytes, clock: float) -> int:
        """How many incidents this source has had before, none more than a day after the last."""
        earlier, last = self._guessers.pop(source, (0, clock))
        if clock - last > GUESSER_SECONDS:
            earlier = 0
        if len(self._guessers) >= MOST_GUESSERS:
            del self._guessers[next(iter(self._guessers))]
        self._guessers[source] = earlier + 1, clock
        return earlier

    def _revisit(self, case: Case, clock: float) -> None:
        group = self._read(case)
        end = case.active + THRESHOLDS[CLASSES[group.kind]].pause_seconds
        if clock >= end:
            self._end(case)
            return
        age = clock - case.opened
        if group.alarms > case.reported_alarms:
            is_due = clock >= case.next_reminder
            if is_due:
                case.next_reminder = clock + _within(REMINDER_SECONDS, 3 * age)
            self._report(case, "ongoing" if is_due or self._is_worse(case) else "updated")
        self._wake(case, min(end, clock + _within(UPDATE_SECONDS, age / 2)))

    def _is_worse(self, case: Case) -> bool:
        return self.reporter.rate(case) < case.severity or _has_widened(case)

    def _neighbours(self, case: Case) -> list[Case]:
        """The latest cases that may share an end with this one."""
        samples = case.spread_samples(COMPARED_SAMPLES)
        anchors = dict.fromkeys(end for each in samples for end in (each.source, each.target, b""))
        return [
            other
            for anchor in anchors
            for other in itertools.islice(
                reversed(self._by_anchor.get(anchor, {}).values()), MOST_NEIGHBOURS
            )
            if other is not case
        ]

    def _read(self, case: Case) -> Group:
        case.group = msgspec.convert(self.groups.read(case.slot), Group)
        return case.group

    def _report(self, case: Case, phase: Phase) -> None:
        case.reported_alarms = case.group.alarms
        if phase != "updated":
            case.announced = case.group
        self._alerts.append(self.reporter.report(case, phase, self.groups.packets_between))

    def _wake(self, case: Case, clock: float) -> None:
        if len(self._timers) > 2 * len(self._cases) + 100:  # those of incidents that ended early
            self._timers = sorted(t for t in self._timers if self._cases.get(t[2].slot) is t[2])
        heapq.heappush(self._timers, (clock, next(self._turns), case))

    def _end(self, case: Case) -> None:
        self._read(case)
        self._report(case, "ended")
        self._forget(case)
        self.groups.free(case.slot)

    def _drop(self, case: Case, counter: str) -> None:
        self.counts[counter] += case.group.alarms
        self._forget(case)
        self.groups.free(case.slot)

    def _forget(self, case: Case) -> None:
        self.groups.bar(case.slot, 0, 0.0)  # there is room again
        del self._cases[case.slot], self._by_kind[case.group.kind][case.slot]
        del self._by_anchor[case.anchor][case.slot]
        if not self._by_anchor[case.anchor]:
            del self._by_anchor[case.anchor]


def _has_widened(case: Case) -> bool:
    """Guessing that moves on to a second host, or a sweep that turns into a port scan, is news."""
    now, then = case.group, case.announced or case.group
    if now.kind == R2L:
        return then.targets.distinct == 1 < now.targets.distinct
    return now.kind == PROBE and now.is_port_scan and not then.is_port_scan


def _within(bounds: tuple[float, float], value: float) -> float:
    return min(max(value, bounds[0]), bounds[1])
