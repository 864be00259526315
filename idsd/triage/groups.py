"""Sorts alarms into groups, one by one, so that batch boundaries cannot matter. Compiled.

A group is PENDING until its alarms amount to a threshold. `add` then returns, and the grouper
holds the group, opens it as an incident or frees it. Only pending groups are ever evicted, and
each family has slots of its own, so a flood cannot push out a scan.

An aggregate is a second group that takes the alarms of many: all flooded targets, or all sources
that scan or guess at one target. While it is held or open, only a member that stands out gets its
own incident.
"""

# The fields of a C struct are Any to mypy.
# mypy: warn-return-any=False

from collections.abc import Sequence
from typing import Any

import cython
import numpy as np
from cython.cimports.idsd.triage.groups import (
    DECISIVE_BIT,
    FREE,
    HELD,
    LOGIN_BIT,
    NORMAL,
    OPEN,
    PENDING,
    REMEMBERED_FLOWS,
    SET_SLOTS,
    SLOTS_PER_FAMILY,
    STANDS_OUT,
)
from cython.cimports.idsd.triage.layout import (
    MAX_FAMILIES,
    MAX_FAMILY_KINDS,
    Alarm,
    AlarmRef,
    Alarms,
    Group,
    GroupRef,
    PolicyRef,
    Slot,
    SlotRef,
    TallyRef,
    WindowRef,
    Word,
    memory_of,
    mix,
)
from cython.cimports.idsd.triage.tallies import Tallies
from cython.cimports.libc.math import floor
from cython.cimports.libc.string import memset

from idsd.attacks.kind import Family

ENOUGH = cython.declare(cython.double, 0.9999)  # tolerance for rounding in the summed shares


class Groups:
    def __init__(self, families: Sequence[Family], seed: Word) -> None:
        if len(families) > MAX_FAMILIES or max(len(f.kinds) for f in families) > MAX_FAMILY_KINDS:
            raise ValueError("too many families, or kinds in one; see layout.pxd")
        self._families = len(families)
        self.capacity = self._families * SLOTS_PER_FAMILY
        self.used = self.evicted = self.barred = self._serial = 0
        self.noticed = self.noticed_aggregate = -1
        self._seed = seed
        self._memory = [
            np.zeros(self.capacity * size, np.uint8)
            for size in (cython.sizeof(Slot), cython.sizeof(Group))
        ]
        self._slots = cython.cast(SlotRef, memory_of(self._memory[0]))
        self._groups = cython.cast(GroupRef, memory_of(self._memory[1]))
        self._counted = np.zeros(REMEMBERED_FLOWS, np.ulonglong)
        self.tallies = Tallies()
        self._policies: Any
        for at, family in enumerate(families):
            grouping = family.grouping
            policy: PolicyRef = cython.address(self._policies[at])
            policy.per_alarm = _share(grouping.alarms)
            policy.per_connection = _share(grouping.connections)
            policy.per_probe = _share(grouping.probes)
            policy.per_packet = _share(grouping.packets)
            policy.per_failed_login = _share(grouping.failed_logins)
            policy.within = grouping.within_seconds
            policy.aggregate_at = grouping.aggregate_at
            policy.aggregate_min_ports = grouping.aggregate_min_ports
            policy.by_source = grouping.owner != "target"
            policy.by_target = grouping.owner != "source"
            policy.follows_logins = grouping.follows_logins
            policy.recounts_old_connections = grouping.recounts_old_connections
            policy.first_kind = sum(map(len, [each.kinds for each in families[:at]]))

    def add(self, alarms: Alarms, row: cython.Py_ssize_t, until: cython.double) -> int:
        """Takes alarms from `row` on that came before `until`, and returns the next row.

        It stops after an alarm that the grouper must see. `noticed` or `noticed_aggregate` is the
        slot of its group.
        """
        self.noticed = self.noticed_aggregate = -1
        with cython.nogil:
            while row < alarms.shape[0] and alarms[row].clock < until:
                self._add(cython.address(alarms[row]))
                row += 1
                if self.noticed >= 0 or self.noticed_aggregate >= 0:
                    break
        return row

    def read(self, slot: cython.Py_ssize_t) -> Any:
        return self._at(slot)[0]

    def hold(self, slot: cython.Py_ssize_t) -> None:
        self._at(slot).next_sample = self._at(slot).alarms + 1
        self._slots[slot].state = HELD

    def open(self, slot: cython.Py_ssize_t) -> None:
        self._at(slot)
        self._slots[slot].state = OPEN

    def release(self, slot: cython.Py_ssize_t) -> None:
        """Makes a held group pending again."""
        self._at(slot)
        self._slots[slot].state = PENDING

    def bar(self, slot: cython.Py_ssize_t, alarms: Word, until: cython.double) -> None:
        """Passes over new groups of this one's family that have fewer alarms, for a time."""
        policy: PolicyRef = cython.address(self._policies[self._at(slot).family])
        policy.bar_alarms, policy.bar_until = alarms, until

    def free(self, slot: cython.Py_ssize_t) -> None:
        self._at(slot)
        self._slots[slot].state = FREE
        self.used -= 1

    def is_part_of_aggregate(self, slot: cython.Py_ssize_t, sample: Alarms) -> bool:
        group: GroupRef = self._at(slot)
        key: Word = self._key(cython.address(sample[0]), group.family, True)
        return bool(
            not group.is_aggregate
            and self._is_part_of(group, self._find(key, group.family, group.clock))
        )

    def packets_between(self, slot: cython.Py_ssize_t, source: bytes, target: bytes) -> int:
        """At most how many of a group's packets lie between two hosts: 0 if it lacks either."""
        group: GroupRef = self._at(slot)
        ends = np.frombuffer(source + target, np.uint64).tolist()
        sent: Word = self.tallies.count(
            cython.address(group.sources), group.serial, ends[0], ends[1]
        )
        received: Word = self.tallies.count(
            cython.address(group.targets), group.serial + 1, ends[2], ends[3]
        )
        return int(min(sent, received))

    def _add(self, alarm: AlarmRef) -> cython.int:
        if alarm.attack_class == NORMAL:
            return self._note_login(alarm)
        policy: PolicyRef = cython.address(self._policies[alarm.family])
        period: cython.double = floor(alarm.clock / policy.within)
        is_new: cython.bint = self._is_new(alarm, alarm.family, policy.recounts_old_connections)
        slot: cython.Py_ssize_t = self._claim(alarm, False, -1)
        if slot < 0:
            return 0
        group: GroupRef = self._groups + slot
        weight: cython.double = self._count(slot, alarm, is_new)
        if alarm.decisive and self._is_new(alarm, DECISIVE_BIT, policy.recounts_old_connections):
            weight = 1
        amount: cython.double = slide(cython.address(group.amount), period, weight)
        self._slots[slot].worth = amount

        aggregate: cython.Py_ssize_t = -1
        may_join: cython.bint = alarm.ports_tried >= policy.aggregate_min_ports
        if policy.aggregate_at and self._slots[slot].state != OPEN and may_join:
            aggregate = self._claim(alarm, True, slot)
        if aggregate >= 0:
            whole: GroupRef = self._groups + aggregate
            self._count(aggregate, alarm, is_new)
            self._slots[aggregate].worth = slide(cython.address(whole.amount), period, weight)
            # However heavy, a member counts as one.
            share: cython.double = min(amount, 1.0) - min(amount - weight, 1.0)
            members: cython.double = slide(cython.address(whole.members), period, share)
            is_ordinary: cython.bint = self._slots[slot].state == PENDING
            if is_ordinary and self._wants_notice(
                aggregate, members >= policy.aggregate_at * ENOUGH
            ):
                self.noticed_aggregate = aggregate
        if self._wants_notice(slot, amount >= ENOUGH and not self._is_part_of(group, aggregate)):
            self.noticed = slot
        return self._note_login(alarm)

    def _note_login(self, alarm: AlarmRef) -> cython.int:
        """Tells a guesser's group that one of its targets let it in, even in a normal record."""
        if alarm.accepted and self._is_new(alarm, LOGIN_BIT, False):
            for family in range(self._families):
                if self._policies[family].follows_logins:
                    self._count_login(alarm, family)
        return 0

    def _count_login(self, alarm: AlarmRef, family: cython.int) -> cython.void:
        slot: cython.Py_ssize_t = self._find(self._key(alarm, family, False), family, alarm.clock)
        if slot < 0:
            return
        group: GroupRef = self._groups + slot
        is_at_threshold: cython.bint = (
            self._slots[slot].state != PENDING or self._slots[slot].worth >= ENOUGH
        )
        packets: Word = self.tallies.count(
            cython.address(group.targets), group.serial + 1, alarm.target_high, alarm.target_low
        )
        if is_at_threshold and packets and alarm.start >= group.start:
            group.accepted_logins += 1
            # A flood's alarm may need the notice itself; the next one then finds the login.
            if self.noticed < 0:
                self.noticed = slot

    def _is_new(self, alarm: AlarmRef, bit: cython.int, recounts: cython.bint) -> cython.int:
        """Whether this is the first of a connection's records to set this bit."""
        at: cython.Py_ssize_t = alarm.id % REMEMBERED_FLOWS
        lap: Word = alarm.id // REMEMBERED_FLOWS & 0xFFFFFF
        if self._counted[at] >> 32 > lap:  # a later connection has taken its place
            return alarm.first != 0 or recounts
        bits: Word = cython.cast(cython.uint, self._counted[at]) * (self._counted[at] >> 32 == lap)
        mask: Word = cython.cast(Word, 1) << bit
        self._counted[at] = lap << 32 | bits | mask
        return alarm.first != 0 or bits & mask == 0

    def _count(
        self, slot: cython.Py_ssize_t, alarm: AlarmRef, is_new: cython.bint
    ) -> cython.double:
        """Adds an alarm to a group's counts, and returns its share of the threshold."""
        group: GroupRef = self._groups + slot
        policy: PolicyRef = cython.address(self._policies[group.family])
        self._slots[slot].expires = alarm.clock + policy.within
        group.clock = alarm.clock
        group.start, group.last = min(group.start, alarm.start), max(group.last, alarm.last)
        group.alarms += 1
        group.decisive += alarm.decisive
        group.alarms_by_kind[alarm.kind_id - policy.first_kind] += 1
        group.connections += is_new
        group.failed += is_new * alarm.failed
        group.packets += alarm.packets
        group.failed_logins += alarm.new_failed_logins
        group.confidence += alarm.confidence
        group.ports_tried = max(group.ports_tried, alarm.ports_tried)
        group.hosts_tried = max(group.hosts_tried, alarm.hosts_tried)
        group.recent_failed_logins = max(group.recent_failed_logins, alarm.failed_logins)

        owner: Word = group.serial
        count: Word = alarm.packets + (alarm.packets == 0)
        sources: TallyRef = cython.address(group.sources)
        targets: TallyRef = cython.address(group.targets)
        ports: TallyRef = cython.address(group.ports)
        probes: TallyRef = cython.address(group.probes)
        target: Word = mix(alarm.target_high, alarm.target_low)
        self.tallies.prefetch(targets, owner + 1, alarm.target_high, alarm.target_low)
        self.tallies.prefetch(ports, owner + 2, 0, alarm.port)
        self.tallies.prefetch(probes, owner + 3, target, alarm.port)
        self.tallies.add(sources, owner, alarm.source_high, alarm.source_low, count)
        self.tallies.add(targets, owner + 1, alarm.target_high, alarm.target_low, count)
        self.tallies.add(ports, owner + 2, 0, alarm.port, count)
        is_new_probe: cython.bint = self.tallies.add(probes, owner + 3, target, alarm.port, count)
        return max(
            policy.per_alarm,
            is_new * policy.per_connection,
            is_new_probe * policy.per_probe,
            alarm.packets * policy.per_packet,
            alarm.new_failed_logins * policy.per_failed_login,
        )

    def _wants_notice(self, slot: cython.Py_ssize_t, is_at_threshold: cython.bint) -> cython.bint:
        """When a group reaches its threshold, and then for samples at growing intervals."""
        group: GroupRef = self._groups + slot
        if self._slots[slot].state == PENDING:
            policy: PolicyRef = cython.address(self._policies[group.family])
            if (
                is_at_threshold
                and group.alarms < policy.bar_alarms
                and group.clock < policy.bar_until
            ):
                self.barred += 1
                return False
            return is_at_threshold
        if group.alarms < group.next_sample:
            return False
        group.next_sample = group.alarms + 1 + group.alarms // 8
        return True

    def _is_part_of(self, group: GroupRef, aggregate: cython.Py_ssize_t) -> cython.bint:
        if aggregate < 0 or self._slots[aggregate].state == PENDING or group.accepted_logins:
            return False
        amount: cython.double = group.amount.current + group.amount.previous
        return amount * STANDS_OUT < self._slots[aggregate].worth

    def _key(self, alarm: AlarmRef, family: cython.int, aggregate: cython.bint) -> Word:
        policy: PolicyRef = cython.address(self._policies[family])
        key: Word = mix(mix(self._seed, alarm.suppression_id), 2 * (family + 1) + aggregate)
        if policy.by_source and not aggregate:
            key = mix(mix(key, alarm.source_high), alarm.source_low)
        if policy.by_source if aggregate else policy.by_target:
            key = mix(mix(key, alarm.target_high), alarm.target_low)
        if policy.by_source and aggregate:
            key = mix(key, alarm.inside)  # an insider cannot hide among the Internet's guessers
        if alarm.subject and not aggregate:
            key = mix(key, alarm.subject)
        return key

    def _find(self, key: Word, family: cython.int, clock: cython.double) -> cython.Py_ssize_t:
        first: cython.Py_ssize_t = first_slot(key, family)
        for slot in range(first, first + SET_SLOTS):
            entry: SlotRef = self._slots + slot
            if entry.key == key and entry.state != FREE:
                if entry.state != PENDING or clock <= entry.expires:
                    return slot
                entry.state = FREE
                self.used -= 1
        return -1

    def _claim(
        self, alarm: AlarmRef, aggregate: cython.bint, member: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Finds an alarm's group, or starts it in place of the pending one that is worth least."""
        key: Word = self._key(alarm, alarm.family, aggregate)
        chosen: cython.Py_ssize_t = self._find(key, alarm.family, alarm.clock)
        if chosen >= 0:
            return chosen
        first: cython.Py_ssize_t = first_slot(key, alarm.family)
        for slot in range(first, first + SET_SLOTS):
            entry: SlotRef = self._slots + slot
            if entry.state == FREE or (entry.state == PENDING and entry.expires < alarm.clock):
                self.used += entry.state == FREE
                chosen = slot
                break
            is_spare: cython.bint = entry.state == PENDING and slot != member
            if is_spare and (chosen < 0 or is_worth_less(entry, self._slots + chosen)):
                chosen = slot
        else:
            self.evicted += 1
        if chosen < 0:
            return -1
        self._slots[chosen].key, self._slots[chosen].state = key, PENDING
        group: GroupRef = self._groups + chosen
        memset(group, 0, cython.sizeof(Group))
        self._serial += 1
        group.serial = mix(self._seed, self._serial)
        group.family, group.suppression_id, group.is_aggregate = (
            alarm.family,
            alarm.suppression_id,
            aggregate,
        )
        group.start, group.last = alarm.start, alarm.last
        return chosen

    def _at(self, slot: cython.Py_ssize_t) -> GroupRef:
        if not 0 <= cython.cast(Word, slot) < self.capacity:
            raise IndexError(slot)
        return self._groups + slot


def alarm_fields(alarms: Alarms) -> Any:
    """The first alarm as the compiled code reads it, for a comparison with its dtype."""
    alarm: Alarm = alarms[0]
    return alarm


def _share(threshold: int) -> float:
    return 1 / float(threshold) if threshold else 0.0


def first_slot(key: Word, family: cython.int) -> cython.Py_ssize_t:
    return family * SLOTS_PER_FAMILY + key % (SLOTS_PER_FAMILY // SET_SLOTS) * SET_SLOTS


def is_worth_less(entry: SlotRef, other: SlotRef) -> cython.bint:
    return entry.worth < other.worth or (
        entry.worth == other.worth and entry.expires < other.expires
    )


def slide(window: WindowRef, period: cython.double, amount: cython.double) -> cython.double:
    """Adds to a window and returns its sum."""
    if period != window.period:
        window.previous = window.current if period == window.period + 1 else 0
        window.period, window.current = period, 0
    window.current += amount
    return window.current + window.previous
