"""The triage stage: judged records go in, alerts come out. See docs/reference/incidents.md."""

import socket
from collections import Counter
from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np

from idsd.attacks.registry import FAMILIES
from idsd.common.home import Home
from idsd.common.saved import Arrays, Resumable, group, pack, save_parts, unpack
from idsd.detect.model import Model
from idsd.detect.rules import with_rules
from idsd.detect.verdicts import CLASSES, Verdicts
from idsd.features.records import Records
from idsd.flows.observation import ObservationArray
from idsd.triage.alarms import Alarms, select, to_alarms
from idsd.triage.alerts import Alert
from idsd.triage.filtering.feed_gaps import correct
from idsd.triage.filtering.intruders import Intruders
from idsd.triage.filtering.marks import Mark
from idsd.triage.filtering.review import Review
from idsd.triage.filtering.suppression import Suppressor
from idsd.triage.grouping.grouper import Grouper
from idsd.triage.reporting.hosts import HostNamer, OwnNames
from idsd.triage.reporting.open_ports import OpenPorts
from idsd.triage.reporting.reporter import Reporter
from idsd.triage.settings import TriageSettings

ATTACKS = CLASSES[1:]
SUPPRESSED = "suppressed"


class Triage:
    """`seed` keys the tables' hash: secret when live, and constant to make a replay repeatable."""

    def __init__(
        self,
        model: Model,
        settings: TriageSettings | None = None,
        marks: Sequence[Mark] = (),
        *,
        sensor: str | None = None,
        home: Home | None = None,
        own_names: OwnNames = lambda *_: "",
        seed: int = 0,
        annotate: Callable[[Alert], Alert] = lambda alert: alert,
    ) -> None:
        settings = settings or TriageSettings()
        self._alarms = np.zeros(len(CLASSES), np.int64)
        self._suppressor = Suppressor()
        self.intruders = Intruders()
        home = home or Home(settings.home_networks)
        self.open_ports = OpenPorts(seed)
        reporter = Reporter(
            model, settings, sensor or socket.gethostname(), home, self.open_ports, own_names
        )
        self._annotate, self._review = annotate, Review(self._suppressor)
        self._opened: Counter[str] = Counter()  # by class, or SUPPRESSED
        self._open: dict[str, str] = {}  # each open incident's key in `_opened`
        self._grouper = Grouper(reporter, self._suppressor.causes, seed)
        self._note_alarms: Callable[[Alarms, ObservationArray], None] = lambda *_: None
        self.reload(settings=settings, marks=marks, home=home)

    @property
    def host_namer(self) -> HostNamer:
        return self._grouper.reporter.hosts

    def join_fleet(
        self, owns: Callable[[bytes], bool], note_alarms: Callable[[Alarms, ObservationArray], None]
    ) -> None:
        """From now on, reports only the incidents whose owning end it `owns`."""
        self._grouper.owns, self._note_alarms = owns, note_alarms

    def end_incidents(self, ids: Container[str]) -> None:
        self._grouper.end_incidents(ids)

    def process(self, records: Records, verdicts: Verdicts) -> list[Alert]:
        if not len(records):
            return []
        self.open_ports.add(records.observations)
        flagged, verdicts = correct(*select(records, with_rules(verdicts, records)))
        if len(flagged):
            reporter = self._grouper.reporter
            self._alarms += np.bincount(verdicts.classes, minlength=len(CLASSES))
            alarms = to_alarms(flagged, verdicts, reporter.home)
            self._suppressor.apply(alarms, flagged, reporter.model.filter)
            is_rule = [
                cause is not None and cause.kind == "rule" for cause in self._suppressor.causes
            ]
            if any(is_rule):
                alarms["expected"] = np.take(is_rule, alarms["suppression_id"])
            self._note_alarms(alarms, flagged.observations)
            self._grouper.add(alarms, flagged)
        return self.advance(float(records.observations["clock"][-1]))

    def advance(self, clock: float) -> list[Alert]:
        """Lets time pass. All records up to `clock` must have been processed."""
        self._grouper.advance(clock)
        return self._take_alerts()

    def finish(self) -> list[Alert]:
        """Opens what has reached its threshold, and ends every incident."""
        self._grouper.finish()
        return self._take_alerts()

    def reload(
        self,
        *,
        model: Model | None = None,
        settings: TriageSettings | None = None,
        marks: Sequence[Mark] | None = None,
        sensor: str | None = None,
        home: Home | None = None,
    ) -> None:
        """Replaces what is given. Open incidents and counters carry on."""
        old = self._grouper.reporter
        home = home or (Home(settings.home_networks) if settings else old.home)
        self._grouper.reporter = Reporter(
            model or old.model,
            settings or old.settings,
            sensor or old.sensor,
            home,
            self.open_ports,
            old.own_names,
        )
        if settings is not None:
            self._suppressor.set_rules(settings.suppress)
        if marks is not None:
            self._suppressor.set_marks(marks)
            self._review.set_marks(marks)
            self.intruders.set_marks(marks)
            self._grouper.end_incidents({m.incident_id for m in marks if m.verdict == "false"})

    def interrupt(self) -> list[Alert]:
        """Opens what has reached its threshold, and says of every incident that the input stops."""
        self._grouper.interrupt()
        return self._take_alerts()

    def resume(self) -> list[Alert]:
        """Updates each restored incident, so that the store shows it as open again."""
        self._grouper.resume()
        return self._take_alerts()

    def open_ids(self) -> set[str]:
        return set(self._open)

    def parts(self) -> dict[str, Resumable]:
        guessers = self._grouper.groups.guessers
        return {"incidents": self, "guessers": guessers, "open_ports": self.open_ports}

    def save(self) -> Arrays:
        parts = save_parts(
            {"grouper": self._grouper, "causes": self._suppressor, "review": self._review}
        )
        return {"open": pack(self._open), **parts}

    def restore(self, saved: Arrays) -> None:
        self._grouper.restore(group(saved, "grouper"))
        self._suppressor.restore(group(saved, "causes"))
        self._review.restore(group(saved, "review"))
        self._open = unpack(saved["open"], dict[str, str])

    def counters(self) -> dict[str, int]:
        return {
            "alarms": sum(self.alarms_by_class().values()),
            "suppressed": sum(self._suppressor.counts.values()),
            "filtered": self._suppressor.counts["filter"],
            "strays": self._grouper.counts["strays"],
            "polls": self._grouper.counts["polls"],
            "incidents": sum(self.incidents_by_class().values()),
            "suppressed_incidents": self._opened[SUPPRESSED],
        }

    def alarms_by_class(self) -> dict[str, int]:
        return dict(zip(ATTACKS, self._alarms[1:].tolist(), strict=True))

    def incidents_by_class(self) -> dict[str, int]:
        return {name: self._opened[name] for name in ATTACKS}

    def open_incidents(self) -> dict[str, int]:
        counts = Counter(self._open.values())
        return {name: counts[name] for name in ATTACKS}

    def suppressed_by(self) -> dict[str, int]:
        """Alarms held back by the `filter`, a `mark` or a `rule`."""
        return dict(self._suppressor.counts)

    def rule_hits(self) -> dict[str, int]:
        """Alarms that each rule matched, by its reason."""
        return self._suppressor.rule_hits()

    def tables(self) -> dict[str, tuple[int, int, int]]:
        """Each table's entries in use, capacity and evictions."""
        grouper, groups = self._grouper, self._grouper.groups
        compiled: dict[str, Any] = {
            "alarm_groups": groups.slots.table,
            "incident_tallies": groups.counting.tallies,
            "guessers": groups.guessers.table,
            "open_ports": self.open_ports.table,
        }
        return {
            **{name: (each.used, each.capacity, each.evicted) for name, each in compiled.items()},
            "case_channels": grouper.cases.use(),
            "incidents": (
                len(grouper.states),
                grouper.reporter.settings.max_open_incidents * len(FAMILIES),
                groups.barred + grouper.counts["displaced"],
            ),
        }

    def _take_alerts(self) -> list[Alert]:
        alerts = list(self._review.apply([*map(self._annotate, self._grouper.take_alerts())]))
        for alert in alerts:
            incident = alert.incident
            if alert.phase == "opened":
                if self._open.get(incident.id) == SUPPRESSED:  # it has outgrown its mark
                    self._opened[SUPPRESSED] = max(self._opened[SUPPRESSED] - 1, 0)
                self._open[incident.id] = (
                    SUPPRESSED if incident.suppressed_by else incident.kdd_class
                )
                self._opened[self._open[incident.id]] += 1
            elif alert.phase == "ended":
                self._open.pop(incident.id, None)
        return alerts
