"""The life of an incident: it reaches its threshold, settles, opens, lasts and ends.

Timers fire between the very alarms where they fall due, so the alerts are the same however the
records are cut into batches.
"""

from collections import Counter
from collections.abc import Callable, Container
from dataclasses import replace

import msgspec
import numpy as np

from idsd.attacks.kind import Family, Grace
from idsd.attacks.registry import FAMILIES, KINDS
from idsd.attacks.severity import RETURNS
from idsd.attacks.summary import Sample, Totals
from idsd.common.saved import LAYOUT, Arrays, group, nested, pack, unpack
from idsd.features.records import Records
from idsd.triage.alarms import ALARM, Alarms, News, to_sample
from idsd.triage.alerts import Alert, Cause, Phase
from idsd.triage.filtering.background import DAY_SECONDS, Exposure
from idsd.triage.grouping.anchors import Anchors
from idsd.triage.grouping.break_ins import BreakIns
from idsd.triage.grouping.cases import Cases
from idsd.triage.grouping.eviction import Room, rank_of
from idsd.triage.grouping.groups import Groups
from idsd.triage.grouping.newcomers import is_second_attack
from idsd.triage.grouping.returns import Returns
from idsd.triage.grouping.saving import StateSaver, layout, restore_states
from idsd.triage.grouping.side_effects import (
    is_absorbed_by,
    is_part_of_flood,
    is_reply_to,
)
from idsd.triage.grouping.state import BACKGROUND, IncidentState
from idsd.triage.grouping.timers import Timers
from idsd.triage.reporting.reporter import Reporter

# An incident waits this long before its first alert, until its class and its hosts are clear.
# Scripts act on the first alert.
SETTLE_SECONDS = 1.0
SUBNET_SETTLE_SECONDS = 10.0  # the slowest flood over a subnet takes this long to show as one
# The time between an incident's updates is half its age, within these bounds.
UPDATE_SECONDS = (10.0, 600.0)
# The time between its reminders is three times its age, within these bounds.
REMINDER_SECONDS = (300.0, 86_400.0)
DORMANT_SECONDS = 60.0  # after so long without an alarm, a full table may end an incident
LONG_PAUSE_SECONDS = 6 * 3600.0  # ends background noise, or a source that keeps coming back

# For sweeps that are only a flood over the subnet. While they wait as one incident, their sources
# open none of their own.
PART_OF_FLOOD = Grace(
    SUBNET_SETTLE_SECONDS, counted_as="strays", recheck_seconds=SUBNET_SETTLE_SECONDS
)


class _Saved(msgspec.Struct):
    slots: list[int]  # of the states, oldest first
    by_activity: list[int]
    timers: list[tuple[float, int]]  # in their order
    returns: dict[bytes, tuple[int, float]]


class Grouper:
    """Turns groups of alarms into incidents. Alerts collect until `take_alerts`.

    The compiled `Groups` counts the alarms, and returns to this class only when a group reaches its
    threshold, or has a new sample. The group then gets an `IncidentState` and a timer. At the first
    timer it opens, or is dropped as a side effect; at later ones it is updated or ends. Background
    noise is tracked in the same way but not announced, unless it comes to stand out.
    """

    def __init__(self, reporter: Reporter, causes: list[Cause | None], seed: int) -> None:
        self.reporter = reporter
        self.groups = Groups(FAMILIES, seed)
        self.counts: Counter[str] = Counter()
        self.owns: Callable[[bytes], bool] = lambda address: True
        self._causes = causes  # by suppression_id
        self._states: dict[int, IncidentState] = {}  # by slot
        self._rooms = {family: Room() for family in FAMILIES}
        self._anchors, self._timers = Anchors(), Timers(self._states)
        self._alerts: list[Alert] = []
        self._returns = Returns()
        self._exposure = Exposure()
        self.cases, self._break_ins = Cases(), BreakIns()
        self._saver = StateSaver()

    @property
    def states(self) -> list[IncidentState]:
        return list(self._states.values())

    def add(self, alarms: Alarms, records: Records) -> None:
        row, groups, clocks = 0, self.groups, alarms["clock"]
        self.cases.assign(alarms, records.observations)
        groups.load(alarms)
        while row < len(alarms):
            self.advance(clocks.item(row))
            row = groups.add(row, self._timers.next_due)
            slots, login = (groups.noticed_aggregate, groups.noticed), groups.noticed_login
            if max(*slots, login) < 0:
                continue
            sample = to_sample(alarms, records, row - 1)
            for slot in slots:
                if slot >= 0:
                    self._notice(slot, sample, groups.newcomers if slot == groups.noticed else 0)
            if login >= 0:
                self._notice_login(login, sample)

    def advance(self, clock: float) -> None:
        for due, state in self._timers.take_due(clock):
            (self._revisit if state.has_settled else self._settle)(state, due)

    def finish(self) -> None:
        self._settle_all()
        for state in self.states:
            if state.is_open:
                self._end(state)
        self._timers = Timers(self._states)

    def interrupt(self) -> None:
        """Reports each open incident as it stands. It may go on after a restart."""
        self._settle_all()
        for state in self.states:
            if state.is_open:
                self._read(state)
                self._report(state, "interrupted")

    def resume(self) -> None:
        for state in self.states:
            if state.is_open:
                self._report(state, "updated")

    def save(self) -> Arrays:
        timers, returns = self._timers.pending(), self._returns.by_source
        by_activity = [state.slot for room in self._rooms.values() for state in room]
        return {
            LAYOUT: layout(),
            "saved": pack(_Saved([*self._states], by_activity, timers, returns)),
            **nested(
                {
                    "groups": self.groups.save(),
                    "states": self._saver.save(self.states),
                    "exposure": self._exposure.save(),
                    "cases": self.cases.save(),
                    "break_ins": self._break_ins.save(),
                }
            ),
        }

    def restore(self, saved: Arrays) -> None:
        found = unpack(saved["saved"], _Saved)
        self._states = restore_states(group(saved, "states"), found.slots)
        self._timers = Timers(self._states)
        self.groups.restore(group(saved, "groups"))
        self._exposure.restore(group(saved, "exposure"))
        self.cases.restore(group(saved, "cases"))
        self._break_ins.restore(group(saved, "break_ins"))
        self._returns.by_source = found.returns
        for state in self._states.values():
            self._anchors.add(state)
        for state in map(self._states.__getitem__, found.by_activity):
            self._rooms[state.family].touch(state)
        for due, slot in found.timers:
            self._timers.set(self._states[slot], due)

    def end_incidents(self, ids: Container[str]) -> None:
        for state in self.states:
            if state.is_open and state.id in ids:
                self._end(state)
                if state.is_case:
                    self.cases.forget(state.samples[0].alarm["subject"].item())
        self._break_ins.forget(ids)

    def take_alerts(self) -> list[Alert]:
        alerts, self._alerts = self._alerts, []
        return alerts

    def _settle_all(self) -> None:
        """Opens or drops what has reached its threshold, without waiting for more alarms."""
        self._timers.cancel_unsettled()
        for state in self.states:
            if self._states.get(state.slot) is state and not state.has_settled:
                self._settle(state, state.last_active, can_wait=False)

    def _notice(self, slot: int, sample: Sample, newcomers: int) -> None:
        state = self._states.get(slot)
        if state is None:
            self._admit(slot, sample)
            return
        self._read(state)
        state.keep(sample)
        state.participants.note_local(sample)
        if state.background:
            state.background.keep(sample)
            self._open_unless_noise(state)
        elif state.is_open:
            if newcomers and is_second_attack(state, sample, newcomers):
                state.newcomers += 1
                self._report(state, "ongoing", sample)
            elif sample.alarm["news"].item() == News.announced or _has_widened(state):
                self._report(state, "ongoing", sample)
            elif self.reporter.rate(state):
                self._report(state, "ongoing")
            elif state.cause and state.totals.alarms >= 2 * state.reported_alarms:
                self._report(state, "updated")  # it may have outgrown its mark
        self._rooms[state.family].touch(state)

    def _notice_login(self, slot: int, login: Sample) -> None:
        state = self._states.get(slot) or self._admit(slot, login)
        if state is None:
            return
        is_first_there = state.login is None or state.login.target != login.target
        state.login = login
        self._read(state)
        if state.background:
            self._open_unless_noise(state)
        elif (self.reporter.rate(state) or is_first_there) and state.is_open:
            self._report(state, "ongoing")
        self._rooms[state.family].touch(state)

    def _admit(self, slot: int, sample: Sample, is_noise: bool = False) -> IncidentState | None:
        totals = msgspec.convert(self.groups.read(slot), Totals)
        family = FAMILIES[totals.family]
        if is_noise:
            anchor = BACKGROUND
        elif family.grouping.owner == "target":
            anchor = b"" if totals.is_aggregate else sample.target
        elif totals.is_aggregate:
            anchor = b"" if _is_sweep(family, sample) else sample.target
        else:
            anchor = sample.source
        cause = self._causes[totals.suppression_id]
        state = IncidentState(
            slot, family, family.kinds[0], anchor, cause, totals, samples=[sample]
        )
        state.participants.note_local(sample)
        if not (is_noise or self._make_room(state)):
            return None
        self._states[slot] = state
        self._anchors.add(state)
        self._rooms[family].touch(state)
        self.groups.hold(slot)
        is_wide = not anchor and _is_sweep(family, sample)
        self._timers.set(
            state, totals.clock + (SUBNET_SETTLE_SECONDS if is_wide else SETTLE_SECONDS)
        )
        return state

    def _make_room(self, state: IncidentState) -> bool:
        """Whether there is room for it, if need be by ending the weakest incident.

        It displaces one of lower rank. It displaces one of equal rank only if it has twice as many
        alarms, or the other has gone quiet.
        """
        room, totals = self._rooms[state.family], state.totals
        self.reporter.rate(state)
        if len(room) < self.reporter.settings.max_open_incidents:
            return True
        rival = room.weakest()
        heavier, dormant = 2 * self._read(rival).alarms, rival.last_active + DORMANT_SECONDS
        if rank_of(state) < rank_of(rival):
            self.groups.bar(state.slot, 2 * totals.alarms, totals.clock + DORMANT_SECONDS)
            return False
        if rank_of(state) == rank_of(rival) and totals.alarms < heavier and totals.clock < dormant:
            self.groups.bar(state.slot, heavier, dormant)
            return False
        self.counts["displaced"] += 1
        if rival.is_open:
            self._end(rival)
        else:
            self._forget(rival)
            self.groups.leave_background(rival.slot)
            self.groups.release(rival.slot)
        return True

    def _settle(self, state: IncidentState, clock: float, can_wait: bool = True) -> None:
        self._read(state)
        if state.is_background:
            self._open(state, clock)
            self._timers.set(state, clock + UPDATE_SECONDS[0])
            return
        if self._is_side_effect(state):
            self._drop(state, "strays")
            return
        grace = PART_OF_FLOOD if self._is_part_of_flood(state) else state.family.grace
        if grace and grace.applies(state.totals, state.samples):
            if can_wait and clock < state.last_active + grace.seconds:
                self._timers.set(state, clock + grace.recheck_seconds)
                return
            if grace.was_harmless(state.totals, state.samples):
                self._drop(state, grace.counted_as)
                return
        if self.groups.is_part_of_aggregate(state.slot, state.samples[-1].alarm):
            self._forget(state)
            self.groups.release(state.slot)
            return
        owners = [state.anchor] if state.anchor else [each.target for each in state.samples]
        state.is_owned = any(map(self.owns, owners))
        if state.family.grouping.follows_logins and not state.cause:
            state.earlier_incidents = self._returns.add(state.anchor, clock)
        if state.anchor == state.samples[0].source:
            state.break_in = self._break_ins.before(state.anchor, state.totals.last)
        self.reporter.rate(state)
        if not (self._exposure.is_noise(state, clock) and self._join_background(state)):
            self._open(state, clock)
        self._exposure.note(state, clock)
        self._timers.set(state, clock + UPDATE_SECONDS[0])

    def _open(self, state: IncidentState, clock: float) -> None:
        self.groups.open(state.slot)
        state.opened, state.next_reminder = clock, clock + REMINDER_SECONDS[0]
        self._report(state, "opened")
        self._rooms[state.family].touch(state)

    def _join_background(self, state: IncidentState) -> bool:
        alarms = np.concatenate([each.alarm for each in state.samples]).astype(ALARM)
        failed_today = round(state.samples[-1]["failed_logins_today"])
        slot = self.groups.join_background(state.slot, alarms, failed_today)
        if slot < 0:
            return False
        state.background = self._states.get(slot) or self._admit(slot, state.samples[-1], True)
        if state.background:
            state.background.keep(state.samples[-1])
        self.groups.open(state.slot)
        state.opened = state.last_active
        return True

    def _open_unless_noise(self, state: IncidentState) -> None:
        self.reporter.rate(state)
        if not self._exposure.is_noise(state, state.last_active):
            state.background = None
            self.groups.leave_background(state.slot)
            self._open(state, state.last_active)
        self._exposure.note(state, state.last_active)

    def _is_side_effect(self, state: IncidentState) -> bool:
        self.reporter.rate(state)
        for other in self._anchors.neighbours(state):
            self._read(other)
            if not other.is_open:
                self.reporter.rate(other)
            if is_reply_to(state, other, self.groups.packets_between):
                return True
            if is_absorbed_by(state, other, self.groups.packets_between):
                other.absorb(state)
                return True
        return False

    def _is_part_of_flood(self, state: IncidentState) -> bool:
        if state.anchor or not _is_sweep(state.family, state.samples[0]):
            return False
        between = self.groups.packets_between
        return any(
            is_part_of_flood(state, other, between) for other in self._anchors.neighbours(state)
        )

    def _revisit(self, state: IncidentState, clock: float) -> None:
        totals = self._read(state)
        latest = KINDS[state.samples[-1].kind_id]
        pause = max(state.family.grouping.pause_seconds, latest.pause_seconds)
        if state.is_background or state.earlier_incidents >= RETURNS:
            pause = LONG_PAUSE_SECONDS
        end = state.last_active + pause
        if state.is_background:
            end = min(end, state.opened + DAY_SECONDS)
        if state.background:
            self._open_unless_noise(state)
        if clock >= end:
            self._end(state)
            return
        age = clock - state.opened
        if state.is_open and totals.alarms > state.reported_alarms:
            self._exposure.note(state, state.last_active)
            is_due = clock >= state.next_reminder
            if is_due:
                state.next_reminder = clock + _within(REMINDER_SECONDS, 3 * age)
            self._report(state, "ongoing" if is_due or self._is_worse(state) else "updated")
        self._timers.set(state, min(end, clock + _within(UPDATE_SECONDS, age / 2)))

    def _is_worse(self, state: IncidentState) -> bool:
        return self.reporter.rate(state) or _has_widened(state)

    def _read(self, state: IncidentState) -> Totals:
        if (packed := self.groups.read_packed(state.slot)) != state.packed_totals:
            state.totals = msgspec.convert(self.groups.read(state.slot), Totals)
            state.packed_totals = packed
        return state.totals

    def _report(self, state: IncidentState, phase: Phase, news: Sample | None = None) -> None:
        state.participants.add_logged(self.groups.take_participants(state.slot))
        state.reported_alarms = state.totals.alarms
        if phase not in ("updated", "interrupted"):
            state.announced = state.totals
        alert = self.reporter.report(state, phase, self.groups.packets_between, news)
        self._break_ins.note(alert.incident)
        told = alert.incident.sentence, alert.incident.severity
        if phase == "ongoing" and told == state.told:
            alert = replace(alert, phase="updated")
        elif phase == "interrupted":
            alert, state.was_interrupted = replace(alert, is_quiet=state.was_interrupted), True
            state.alarms_at_stop = state.totals.alarms
        elif phase == "ended":
            alert = replace(alert, is_late_end=state.totals.alarms == state.alarms_at_stop)
        elif phase != "updated":
            state.told, state.was_interrupted = told, False
        if state.is_owned:
            self._alerts.append(alert)

    def _end(self, state: IncidentState) -> None:
        if state.is_open:
            self._read(state)
            self._report(state, "ended")
        self._forget(state)
        self.groups.free(state.slot)

    def _drop(self, state: IncidentState, counter: str) -> None:
        self.counts[counter] += state.totals.alarms
        self._forget(state)
        self.groups.free(state.slot)

    def _forget(self, state: IncidentState) -> None:
        if state.is_background:
            for member in self.states:
                if member.background is state:
                    self._end(member)
        self.groups.bar(state.slot, 0, 0.0)  # there is room again
        self._rooms[state.family].remove(state)
        del self._states[state.slot]
        self._anchors.remove(state)


def _is_sweep(family: Family, sample: Sample) -> bool:
    return sample["ports_tried"] < family.grouping.aggregate_min_ports


def _has_widened(state: IncidentState) -> bool:
    return state.family.has_widened(state.totals, state.announced or state.totals)


def _within(bounds: tuple[float, float], value: float) -> float:
    return min(max(value, bounds[0]), bounds[1])
