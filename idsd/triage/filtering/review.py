"""Makes the final decision on silencing an incident, once its kind and size are known."""

import base64
import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from idsd.common.saved import Arrays, pack, unpack
from idsd.triage.alerts import Alert, Cause, Incident
from idsd.triage.filtering.conditions import LATER_SECONDS, Condition, extent_of, is_original
from idsd.triage.filtering.marks import Mark
from idsd.triage.filtering.patterns import includes
from idsd.triage.filtering.suppression import Suppressor


@dataclass(slots=True)
class _Ruling:
    id: str
    cause: Cause | None  # None once it has alerted
    before: Incident | None = None  # the snapshot from which its amounts count
    remark: str = ""  # why it alerts after all


class Review:
    """Checks each alert of a suppressed incident against its rule or mark.

    If the incident has outgrown that, and no other rule or mark covers it, it opens as a new one
    would, and is not silenced again. A marked incident is always silent in a replay of its own
    traffic, even if its mark could not cover a recurrence.
    """

    def __init__(self, suppressor: Suppressor) -> None:
        self._suppressor = suppressor
        self._rulings: dict[str, _Ruling] = {}  # of open incidents, by the grouper's ID
        self.set_marks(())

    def set_marks(self, marks: Sequence[Mark]) -> None:
        self._false_marks = [mark for mark in marks if mark.verdict == "false"]
        self._last_marked = max((it.original.last for it in self._false_marks), default=-math.inf)

    def save(self) -> Arrays:
        return {"rulings": pack(self._rulings)}

    def restore(self, saved: Arrays) -> None:
        self._rulings = unpack(saved["rulings"], dict[str, _Ruling])

    def apply(self, alerts: Sequence[Alert]) -> Iterator[Alert]:
        for alert in alerts:
            incident = alert.incident
            if alert.phase == "opened":
                self._admit(incident)
            if (ruling := self._rulings.get(incident.id)) is None:
                yield alert
                continue
            if alert.phase == "ended":
                del self._rulings[incident.id]
            was_silent = ruling.cause is not None
            if was_silent:
                self._rule_on(incident, ruling)
            incident = msgspec.structs.replace(
                incident,
                id=ruling.id,
                suppressed_by=ruling.cause,
                sentence=incident.sentence + ruling.remark,
            )
            opens = was_silent and ruling.cause is None
            if opens:
                yield replace(alert, phase="opened", incident=incident, is_quiet=False)
            if not opens or alert.is_last:
                yield replace(alert, incident=incident)

    def _admit(self, incident: Incident) -> None:
        if incident.suppressed_by:
            self._rulings[incident.id] = _Ruling(incident.id, incident.suppressed_by)
        elif cause := self._as_original(incident):
            # Under its own ID it would replace the marked incident in the store.
            digest = hashlib.sha256(f"{incident.id} {cause}".encode()).digest()
            other_id = base64.b32encode(digest).decode().lower()[: len(incident.id)]
            self._rulings[incident.id] = _Ruling(other_id, cause)

    def _rule_on(self, incident: Incident, ruling: _Ruling) -> None:
        conditions = self._suppressor.conditions
        if incident.suppressed_by is None:
            ruling.cause = self._as_original(incident)
            return
        if incident.suppressed_by not in conditions:
            return  # removed or expired, so later alarms form an incident of their own
        own = conditions[incident.suppressed_by]
        if condition := self._covering(incident, ruling.before, own):
            ruling.cause = condition.cause
            stretch = condition.mark.scope.limit_seconds if condition.mark else math.inf
            if incident.last - (ruling.before.last if ruling.before else incident.start) >= stretch:
                ruling.before = incident
            return
        ruling.cause = self._as_original(incident)
        if ruling.cause is None and own[0].mark:
            objection = own[-1].objection(incident, ruling.before)
            ruling.remark = f"; {own[0].cause} does not cover it, since {objection}"

    def _covering(
        self, incident: Incident, before: Incident | None, own: Sequence[Condition]
    ) -> Condition | None:
        """A condition that covers the incident. Its `own`, which its alarms matched, come first."""
        for condition in own:
            if not condition.objection(incident, before):
                return condition
        extent = extent_of(incident, own[0].pattern if len(own) == 1 else {})
        for condition in itertools.chain(*self._suppressor.conditions.values()):
            fits = not condition.filter and includes(condition.pattern, extent)
            if fits and not condition.objection(incident, before):
                return condition
        return None

    def _as_original(self, incident: Incident) -> Cause | None:
        if incident.last <= self._last_marked + LATER_SECONDS:
            for mark in self._false_marks:
                if is_original(mark, incident) and not mark.has_expired:
                    return Cause("mark", mark.incident_id)
        return None
