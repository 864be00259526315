"""What lets a detector that was killed go on: its place in the stream, and its incidents.

Counts and groups live in memory. A restarted detector rebuilds them by judging the last minutes
again, and knows the incidents that it then finds a second time.
"""

import dataclasses
import logging
from collections import deque

import msgspec
from msgspec.structs import replace

from idsd.attacks.registry import FAMILY_OF, KIND_BY_NAME
from idsd.fleet.marks import Marks
from idsd.triage.alerts import Alert, Incident, Phase

log = logging.getLogger(__name__)

REWIND_SECONDS = 600.0  # twice the time over which most counts decay
MAX_KNOWN_INCIDENTS = 10_000
MAX_WAIT_SECONDS = 2 * 86_400.0  # after its traffic's end, an open incident is forgotten


class Known(msgspec.Struct, array_like=True):
    """An incident of which people have been told."""

    id: str
    key: str  # another incident with this key, at the same time, is the same
    start: float
    last: float
    severity: int
    has_ended: bool
    clock: float  # the fleet's, at its latest alert


class Checkpoint(msgspec.Struct):
    shard: str = ""
    stream: str = ""
    sequence: int = 0  # where reading starts again
    sensors: dict[str, int] = {}  # likewise for each sensor, since replays differ in their times
    incidents: list[Known] = []
    marks: Marks = {}


def read_checkpoint(stored: bytes | None) -> Checkpoint:
    try:
        return msgspec.msgpack.decode(stored, type=Checkpoint) if stored else Checkpoint()
    except msgspec.DecodeError as error:
        log.warning("the stored position is damaged (%s), so the whole stream is judged", error)
        return Checkpoint()


class Position:
    """Follows the oldest batch of each sensor that a restart would need."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.stream = checkpoint.stream
        self._starts = dict(checkpoint.sensors)
        self._next = checkpoint.sequence
        self._recent: dict[str, deque[tuple[int, float]]] = {}

    def is_past(self, sensor: str, sequence: int) -> bool:
        return sequence < self._starts.get(sensor, 0)

    def note(self, sequence: int, sensor: str | None = None, end: float = 0.0) -> None:
        """Of every message that is read. Only a batch that is to be judged has a sensor."""
        self._next = sequence + 1
        if sensor is not None:
            self._recent.setdefault(sensor, deque()).append((sequence, end))

    def advance(self, clock: float) -> tuple[int, dict[str, int]]:
        for sensor, recent in self._recent.items():
            while recent and recent[0][1] < clock - REWIND_SECONDS:
                self._starts[sensor] = recent.popleft()[0] + 1
        needed = (recent[0][0] for recent in self._recent.values() if recent)
        return min(needed, default=self._next), self._starts


class Ledger:
    """Gives an incident that is found again its old ID, and holds back what was said before."""

    def __init__(self, earlier: list[Known]) -> None:
        self._known = {each.id: each for each in earlier}
        self._earlier: dict[str, list[Known]] = {}
        for each in earlier:
            self._earlier.setdefault(each.key, []).append(each)
        self._resumed: dict[str, Known] = {}  # by the ID that the incident has in this run
        self._old = {each.id: each for each in earlier}

    def apply(self, alerts: list[Alert], clock: float) -> list[Alert]:
        passed = [found for alert in alerts if (found := self._translate(alert))]
        for alert in passed:
            it = alert.incident
            before = self._known.pop(it.id, None)
            last = max(it.last, before.last if before else it.last)
            has_ended = alert.phase == "ended"
            self._known[it.id] = Known(
                it.id, _key(it), it.start, last, it.severity, has_ended, clock
            )
        return passed

    def own_ids(self, told: set[str]) -> set[str]:
        """The IDs in this run of those resumed incidents that people know by one of `told`."""
        return {own for own, known in self._resumed.items() if known.id in told}

    def incidents(self, clock: float) -> list[Known]:
        """Those that a restart could find again."""
        kept = [
            each
            for each in self._known.values()
            if each.clock >= clock - (2 * REWIND_SECONDS if each.has_ended else MAX_WAIT_SECONDS)
        ][-MAX_KNOWN_INCIDENTS:]
        self._known = {each.id: each for each in kept}
        return kept

    def _translate(self, alert: Alert) -> Alert | None:
        incident, phase = alert.incident, alert.phase
        if phase == "opened" and incident.id not in self._resumed and (old := self._find(incident)):
            self._resumed[incident.id] = old
        old = (self._resumed.pop if phase == "ended" else self._resumed.get)(incident.id, None)
        if old is None:
            return alert
        is_news = incident.last > old.last
        if old.has_ended and not is_news:
            return None
        told: Phase = phase
        if old.has_ended or incident.severity < old.severity:
            told = "ongoing" if phase != "ended" else phase
            old.has_ended, old.severity = False, min(incident.severity, old.severity)
        elif phase == "opened" or (phase == "ongoing" and not is_news):
            told = "updated"
        start = min(incident.start, old.start)
        incident = replace(incident, id=old.id, start=start, severity=old.severity)
        return dataclasses.replace(alert, phase=told, incident=incident)

    def _find(self, incident: Incident) -> Known | None:
        if same := self._old.get(incident.id):
            return same
        kind = KIND_BY_NAME[incident.kind]
        pause = max(FAMILY_OF[kind].grouping.pause_seconds, kind.pause_seconds)
        for old in self._earlier.get(_key(incident), ()):
            if incident.start <= old.last + pause and old.start <= incident.last:
                return old
        return None


def _key(incident: Incident) -> str:
    """As its alarms are grouped. The busiest member of an aggregate may change."""
    family, counts = FAMILY_OF[KIND_BY_NAME[incident.kind]], incident.counts
    source, target = incident.attacker.address, incident.target.address
    ends = {
        "source": f"from {source}" if counts.sources == 1 else f"to {target}",
        "target": f"to {target}" if counts.targets == 1 else "to many",
        "pair": f"from {source} to {target}",
    }[family.grouping.owner]
    return f"{family.name} {incident.subject} {incident.suppressed_by} {ends}"
