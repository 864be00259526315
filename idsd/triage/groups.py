"""Sorts alarms into groups, one by one, so that batch boundaries cannot matter. Compiled.

A group is PENDING until its alarms amount to a threshold. `add` then returns, and the grouper
holds the group, opens it as an incident or frees it. Only pending groups are ever evicted, and
each class has seats of its own, so a flood cannot push out a scan.

A crowd is a second group that takes the alarms of many: all flooded targets, or all sources that
scan or guess at one target. While it is held or open, only a member that stands out gets its own
incident.
"""

# The fields of a C struct are Any to mypy.
# mypy: warn-return-any=False

from typing import Any

import cython
import numpy as np
from cython.cimports.idsd.triage.groups import (
    DOS,
    FREE,
    HELD,
    KINDS,
    NORMAL,
    OPEN,
    PENDING,
    PROBE,
    R2L,
    REMEMBERED_FLOWS,
    SEATS_PER_KIND,
    SET_SEATS,
    STANDS_OUT,
    U2R,
)
from cython.cimports.idsd.triage.layout import (
    AlarmRef,
    Alarms,
    Group,
    GroupRef,
    LimitRef,
    Seat,
    SeatRef,
    TallyRef,
    WindowRef,
    Word,
    memory_of,
    mix,
)
from cython.cimports.idsd.triage.tallies import Tallies
from cython.cimports.libc.math import floor
from cython.cimports.libc.string import memset

from idsd.detect.verdicts import CLASSES
from idsd.triage.settings import Threshold

ENOUGH = cython.declare(cython.double, 0.9999)  # fifty fiftieths may fall short of 1
FEW_PORTS = cython.declare(cython.double, 5)  # a sweep would start a crowd at every host


class Groups:
    def __init__(self, thresholds: dict[str, Threshold], seed: Word) -> None:
        self.capacity = (KINDS - 1) * SEATS_PER_KIND
        self.used = self.evicted = self.barred = self._serial = 0
        self.noticed = self.noticed_crowd = -1
        self._seed = seed
        self._memory = [
            np.zeros(self.capacity * size, np.uint8)
            for size in (cython.sizeof(Seat), cython.sizeof(Group))
        ]
        self._seats = cython.cast(SeatRef, memory_of(self._memory[0]))
        self._groups = cython.cast(GroupRef, memory_of(self._memory[1]))
        self._counted = np.zeros(REMEMBERED_FLOWS, np.uint32)
        self.tallies = Tallies()
        self._limits: Any
        for name, threshold in thresholds.items():
            limit: LimitRef = cython.address(self._limits[CLASSES.index(name)])
            limit.per_connection = threshold.connections and 1 / float(threshold.connections)
            limit.per_probe = threshold.probes and 1 / float(threshold.probes)
            limit.per_packet = threshold.packets and 1 / float(threshold.packets)
            limit.per_failed_login = threshold.failed_logins and 1 / float(threshold.failed_logins)
            limit.within, limit.crowd = threshold.within_seconds, threshold.crowd

    def add(self, alarms: Alarms, row: cython.Py_ssize_t, until: cython.double) -> int:
        """Takes alarms from `row` on that came before `until`, and returns the next row.

        It stops after an alarm whose group wants a look: `noticed` or `noticed_crowd` is its slot.
        """
        self.noticed = self.noticed_crowd = -1
        with cython.nogil:
            while row < alarms.shape[0] and alarms[row].clock < until:
                self._add(cython.address(alarms[row]))
                row += 1
                if self.noticed >= 0 or self.noticed_crowd >= 0:
                    break
        return row

    def read(self, slot: cython.Py_ssize_t) -> Any:
        return self._at(slot)[0]

    def hold(self, slot: cython.Py_ssize_t) -> None:
        self._at(slot).next_sample = self._at(slot).alarms + 1
        self._seats[slot].state = HELD

    def open(self, slot: cython.Py_ssize_t) -> None:
        self._at(slot)
        self._seats[slot].state = OPEN

    def release(self, slot: cython.Py_ssize_t) -> None:
        """Makes a held group pending again."""
        self._at(slot)
        self._seats[slot].state = PENDING

    def bar(self, slot: cython.Py_ssize_t, alarms: Word, until: cython.double) -> None:
        """Passes over new groups of this one's class that have fewer alarms, for a time."""
        limit: LimitRef = cython.address(self._limits[self._at(slot).kind])
        limit.bar_alarms, limit.bar_until = alarms, until

    def free(self, slot: cython.Py_ssize_t) -> None:
        self._at(slot)
        self._seats[slot].state = FREE
        self.used -= 1

    def is_lost_in_crowd(self, slot: cython.Py_ssize_t, sample: Alarms) -> bool:
        group: GroupRef = self._at(slot)
        key: Word = self._key(cython.address(sample[0]), group.kind, True)
        return bool(
            not group.crowd and self._is_lost_in(group, self._find(key, group.kind, group.clock))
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
        if alarm.kind == NORMAL:
            return self._note_login(alarm)
        limit: LimitRef = cython.address(self._limits[alarm.kind])
        period: cython.double = floor(alarm.clock / limit.within)
        is_new: cython.bint = self._is_new(alarm, alarm.kind)
        slot: cython.Py_ssize_t = self._seat(alarm, False, -1)
        if slot < 0:
            return 0
        group: GroupRef = self._groups + slot
        weight: cython.double = self._count(slot, alarm, is_new)
        amount: cython.double = slide(cython.address(group.amount), period, weight)
        self._seats[slot].worth = amount

        crowd: cython.Py_ssize_t = -1
        is_sweep: cython.bint = alarm.kind == PROBE and alarm.ports_tried < FEW_PORTS
        if limit.crowd and self._seats[slot].state != OPEN and not is_sweep:
            crowd = self._seat(alarm, True, slot)
        if crowd >= 0:
            whole: GroupRef = self._groups + crowd
            self._count(crowd, alarm, is_new)
            self._seats[crowd].worth = slide(cython.address(whole.amount), period, weight)
            # However heavy, a member counts as one.
            share: cython.double = min(amount, 1.0) - min(amount - weight, 1.0)
            members: cython.double = slide(cython.address(whole.members), period, share)
            is_ordinary: cython.bint = self._seats[slot].state == PENDING
            if is_ordinary and self._wants_look(crowd, members >= limit.crowd * ENOUGH):
                self.noticed_crowd = crowd
        if self._wants_look(slot, amount >= ENOUGH and not self._is_lost_in(group, crowd)):
            self.noticed = slot
        return self._note_login(alarm)

    def _note_login(self, alarm: AlarmRef) -> cython.int:
        """Tells a guesser's group that one of its targets let it in, even in a normal record."""
        if not alarm.accepted or not self._is_new(alarm, NORMAL):
            return 0
        slot: cython.Py_ssize_t = self._find(self._key(alarm, R2L, False), R2L, alarm.clock)
        if slot < 0:
            return 0
        group: GroupRef = self._groups + slot
        is_ripe: cython.bint = (
            self._seats[slot].state != PENDING or self._seats[slot].worth >= ENOUGH
        )
        packets: Word = self.tallies.count(
            cython.address(group.targets), group.serial + 1, alarm.target_high, alarm.target_low
        )
        if is_ripe and packets and alarm.start >= group.start:
            group.accepted_logins += 1
            # A flood's alarm may need the notice itself; the next look then finds the login.
            if self.noticed < 0:
                self.noticed = slot
        return 0

    def _is_new(self, alarm: AlarmRef, kind: cython.int) -> cython.int:
        """Whether this is a connection's first alarm of a kind, on whichever record."""
        at: cython.Py_ssize_t = alarm.id % REMEMBERED_FLOWS
        lap: cython.uint = alarm.id // REMEMBERED_FLOWS & 0xFFFFFF
        if self._counted[at] >> 8 > lap:
            # Forgotten. Scans and floods must not count twice; the rest must not be missed.
            return alarm.first != 0 or kind > DOS
        kinds: cython.uint = self._counted[at] & 0xFF if self._counted[at] >> 8 == lap else 0
        self._counted[at] = lap << 8 | kinds | 1 << kind
        return alarm.first != 0 or kinds & 1 << kind == 0

    def _count(
        self, slot: cython.Py_ssize_t, alarm: AlarmRef, is_new: cython.bint
    ) -> cython.double:
        """Adds an alarm to a group's counts, and returns its share of the threshold."""
        group: GroupRef = self._groups + slot
        limit: LimitRef = cython.address(self._limits[group.kind])
        self._seats[slot].expires = alarm.clock + limit.within
        group.clock = alarm.clock
        group.start, group.last = min(group.start, alarm.start), max(group.last, alarm.last)
        group.alarms += 1
        group.connections += is_new
        group.failed += is_new * alarm.failed
        group.packets += alarm.packets
        group.failed_logins += alarm.new_failed_logins
        group.confidence += alarm.confidence
        group.ports_tried = max(group.ports_tried, alarm.ports_tried)
        group.hosts_tried = max(group.hosts_tried, alarm.hosts_tried)
        group.context_logins = max(group.context_logins, alarm.failed_logins)

        owner: Word = group.serial
        count: Word = alarm.packets + (alarm.packets == 0)
        sources: TallyRef = cython.address(group.sources)
        targets: TallyRef = cython.address(group.targets)
        ports: TallyRef = cython.address(group.ports)
        probes: TallyRef = cython.address(group.probes)
        target: Word = mix(alarm.target_high, alarm.target_low)
        self.tallies.expect(targets, owner + 1, alarm.target_high, alarm.target_low)
        self.tallies.expect(ports, owner + 2, 0, alarm.port)
        self.tallies.expect(probes, owner + 3, target, alarm.port)
        self.tallies.add(sources, owner, alarm.source_high, alarm.source_low, count)
        self.tallies.add(targets, owner + 1, alarm.target_high, alarm.target_low, count)
        self.tallies.add(ports, owner + 2, 0, alarm.port, count)
        is_new_probe: cython.bint = self.tallies.add(probes, owner + 3, target, alarm.port, count)
        if (group.kind == DOS and alarm.malformed and is_new) or (
            group.kind == R2L and alarm.tampered
        ):
            return 1
        return max(
            is_new * limit.per_connection,
            is_new_probe * limit.per_probe,
            alarm.packets * limit.per_packet,
            alarm.new_failed_logins * limit.per_failed_login,
        )

    def _wants_look(self, slot: cython.Py_ssize_t, is_ripe: cython.bint) -> cython.bint:
        """When a group reaches its threshold, and then for samples at growing intervals."""
        group: GroupRef = self._groups + slot
        if self._seats[slot].state == PENDING:
            limit: LimitRef = cython.address(self._limits[group.kind])
            if is_ripe and group.alarms < limit.bar_alarms and group.clock < limit.bar_until:
                self.barred += 1
                return False
            return is_ripe
        if group.alarms < group.next_sample:
            return False
        group.next_sample = group.alarms + 1 + group.alarms // 8
        return True

    def _is_lost_in(self, group: GroupRef, crowd: cython.Py_ssize_t) -> cython.bint:
        if crowd < 0 or self._seats[crowd].state == PENDING or group.accepted_logins:
            return False
        amount: cython.double = group.amount.current + group.amount.previous
        return amount * STANDS_OUT < self._seats[crowd].worth

    def _key(self, alarm: AlarmRef, kind: cython.int, crowd: cython.bint) -> Word:
        key: Word = mix(mix(self._seed, alarm.lane), kind * 2 + crowd)
        if kind != DOS and not crowd:
            key = mix(mix(key, alarm.source_high), alarm.source_low)
        if kind == U2R or (kind == DOS) != crowd:
            key = mix(mix(key, alarm.target_high), alarm.target_low)
        if kind != DOS and crowd:
            key = mix(key, alarm.inside)  # an insider cannot hide among the Internet's guessers
        return key

    def _find(self, key: Word, kind: cython.int, clock: cython.double) -> cython.Py_ssize_t:
        first: cython.Py_ssize_t = first_seat(key, kind)
        for slot in range(first, first + SET_SEATS):
            seat: SeatRef = self._seats + slot
            if seat.key == key and seat.state != FREE:
                if seat.state != PENDING or clock <= seat.expires:
                    return slot
                seat.state = FREE
                self.used -= 1
        return -1

    def _seat(
        self, alarm: AlarmRef, crowd: cython.bint, member: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Finds an alarm's group, or starts it in place of the pending one that is worth least."""
        key: Word = self._key(alarm, alarm.kind, crowd)
        chosen: cython.Py_ssize_t = self._find(key, alarm.kind, alarm.clock)
        if chosen >= 0:
            return chosen
        first: cython.Py_ssize_t = first_seat(key, alarm.kind)
        for slot in range(first, first + SET_SEATS):
            seat: SeatRef = self._seats + slot
            if seat.state == FREE or (seat.state == PENDING and seat.expires < alarm.clock):
                self.used += seat.state == FREE
                chosen = slot
                break
            is_spare: cython.bint = seat.state == PENDING and slot != member
            if is_spare and (chosen < 0 or is_worth_less(seat, self._seats + chosen)):
                chosen = slot
        else:
            self.evicted += 1
        if chosen < 0:
            return -1
        self._seats[chosen].key, self._seats[chosen].state = key, PENDING
        group: GroupRef = self._groups + chosen
        memset(group, 0, cython.sizeof(Group))
        self._serial += 1
        group.serial = mix(self._seed, self._serial)
        group.kind, group.lane, group.crowd = alarm.kind, alarm.lane, crowd
        group.start, group.last = alarm.start, alarm.last
        return chosen

    def _at(self, slot: cython.Py_ssize_t) -> GroupRef:
        if not 0 <= cython.cast(Word, slot) < self.capacity:
            raise IndexError(slot)
        return self._groups + slot


def first_seat(key: Word, kind: cython.int) -> cython.Py_ssize_t:
    return (kind - 1) * SEATS_PER_KIND + key % (SEATS_PER_KIND // SET_SEATS) * SET_SEATS


def is_worth_less(seat: SeatRef, other: SeatRef) -> cython.bint:
    return seat.worth < other.worth or (seat.worth == other.worth and seat.expires < other.expires)


def slide(window: WindowRef, period: cython.double, amount: cython.double) -> cython.double:
    """Adds to a window and returns its sum."""
    if period != window.period:
        window.previous = window.current if period == window.period + 1 else 0
        window.period, window.current = period, 0
    window.current += amount
    return window.current + window.previous
