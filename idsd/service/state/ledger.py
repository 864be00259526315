"""Keeps a crash from announcing an incident twice.

After a crash the judge goes on from its last checkpoint, and finds again what it had announced
since. Those alerts are in the store, so the incidents keep their IDs, and only news is announced.
"""

import dataclasses
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from idsd.attacks.registry import FAMILY_OF, KIND_BY_NAME
from idsd.common.saved import Arrays, pack, unpack
from idsd.triage.alerts import Alert, Incident, Phase

if TYPE_CHECKING:
    from idsd.store.writer import StoreWriter

MAX_KNOWN_INCIDENTS = 10_000
MANY = ""  # in place of an address, since the busiest of many hosts may change


class _Known(msgspec.Struct):
    """An incident as people were last told of it."""

    id: str
    key: str
    source: str
    target: str
    start: float
    last: float
    severity: int
    has_ended: bool
    is_lost: bool  # it opened after the checkpoint, so no judge has it


class _Saved(msgspec.Struct):
    latest_alert: int = 0  # the number of the last one before the checkpoint
    known: list[_Known] = []
    told_ids: dict[str, str] = {}


class Ledger:
    def __init__(self, store: "StoreWriter | None") -> None:
        self._store = store
        self._known: dict[str, _Known] = {}
        self._told_ids: dict[str, str] = {}  # by the ID that the judge now gives the incident
        self._add_told_since(0)

    def apply(self, alerts: list[Alert]) -> list[Alert]:
        return [*filter(None, map(self._translate, alerts))] if self._known else alerts

    def own_ids(self, told_ids: set[str]) -> set[str]:
        """The judge's own IDs for the incidents that were announced under these IDs."""
        return {own for own, told in self._told_ids.items() if told in told_ids}

    def finish(self) -> None:
        """Forgets the announced incidents that the judge has not found again."""
        self._known = {told: self._known[told] for told in self._told_ids.values()}

    def save(self) -> Arrays:
        latest = self._store.outbox.latest if self._store else 0
        return {"saved": pack(_Saved(latest, [*self._known.values()], self._told_ids))}

    def restore(self, saved: Arrays) -> None:
        found = unpack(saved["saved"], _Saved)
        self._known, self._told_ids = {each.id: each for each in found.known}, found.told_ids
        if self._store:
            self._store.outbox.resume(found.latest_alert)
        self._add_told_since(found.latest_alert)

    def _add_told_since(self, number: int) -> None:
        if not self._store:
            return
        for alert in self._store.announced_after(number, MAX_KNOWN_INCIDENTS) or ():
            it, before = alert.incident, self._known.get(alert.incident.id)
            if it.kind in KIND_BY_NAME:
                is_lost = before.is_lost if before else alert.phase == "opened"
                source, target = _ends(it)
                facts = it.start, it.last, it.severity, alert.phase == "ended", is_lost
                self._known[it.id] = _Known(it.id, _key(it), source, target, *facts)

    def _translate(self, alert: Alert) -> Alert | None:
        incident, phase = alert.incident, alert.phase
        known = self._known.get(self._told_ids.get(incident.id, incident.id))
        if known is None and phase == "opened" and (known := self._find(incident)):
            self._told_ids[incident.id] = known.id
        if known is None:
            return alert
        known.is_lost = False
        if phase == "ended":
            del self._known[known.id]
            self._told_ids.pop(incident.id, None)
        is_later, is_worse = incident.last > known.last, incident.severity < known.severity
        if known.has_ended and not is_later:
            return None
        told: Phase = phase
        if phase in ("opened", "ongoing", "updated"):
            is_news = known.has_ended or is_worse or (phase == "ongoing" and is_later)
            told = "ongoing" if is_news else "updated"
        known.has_ended, known.severity = False, min(incident.severity, known.severity)
        start = min(incident.start, known.start)
        incident = replace(incident, id=known.id, start=start, severity=known.severity)
        return dataclasses.replace(alert, phase=told, incident=incident)

    def _find(self, incident: Incident) -> _Known | None:
        """Packets that came while the sensor was down are gone, so the first alarm may differ."""
        kind, key, ends = KIND_BY_NAME[incident.kind], _key(incident), _ends(incident)
        pause = max(FAMILY_OF[kind].grouping.pause_seconds, kind.pause_seconds)
        for known in self._known.values():
            if not known.is_lost or known.key != key:
                continue
            pairs = [*zip(ends, (known.source, known.target), strict=True)]
            has_same_ends = all(one == other or MANY in (one, other) for one, other in pairs)
            shares_an_end = any(one == other for one, other in pairs)
            is_close = incident.start <= known.last + pause and known.start <= incident.last
            if has_same_ends and shares_an_end and is_close:
                return known
        return None


def _key(incident: Incident) -> str:
    family = FAMILY_OF[KIND_BY_NAME[incident.kind]]
    return f"{family.name} {incident.subject} {incident.suppressed_by}"


def _ends(incident: Incident) -> tuple[str, str]:
    return (
        incident.attacker.address if incident.counts.sources == 1 else MANY,
        incident.target.address if incident.counts.targets == 1 else MANY,
    )
