"""Judges a node's observations on this machine."""

import logging
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING, Any

from idsd.common.saved import Resumable
from idsd.config import Settings, state_folder
from idsd.detect.hunt import Lead, find_leads
from idsd.detect.model import Model
from idsd.flows.observation import ObservationArray
from idsd.outputs.metrics import ATTACK_CLASSES, LATEST_HOSTS, Snapshot, label
from idsd.service.handlers.handler import Handler
from idsd.service.handlers.judges import JudgeFactory
from idsd.service.handlers.thread import JudgeThread
from idsd.service.indicators import IndicatorWatch
from idsd.service.sinks import Sinks
from idsd.service.sources.source import Source, Tables
from idsd.service.state.ledger import Ledger
from idsd.service.state.timelines import Timelines
from idsd.triage.alerts import Alert
from idsd.triage.filtering.leads import SPARE_LEADS, reviewed
from idsd.triage.filtering.marks import Mark

if TYPE_CHECKING:
    from idsd.history.writer import HistoryWriter

log = logging.getLogger(__name__)


class LocalHandler(Handler):
    """Each observation goes to the judge of its date, and the alerts go to the sinks."""

    def __init__(
        self,
        model: Model,
        settings: Settings,
        source: Source[Any],
        sinks: Sinks,
        *,
        is_live: bool,
        seed: int,
        own_networks: Sequence[str] = (),
        has_thread: bool = True,
    ) -> None:
        self._source, self._sinks, self._is_live = source, sinks, is_live
        self._ledger = Ledger(sinks.store)
        self.history = _open_history(settings, is_live, seed)
        if self.history:
            source.prepare_history(self.history)
        self._lists = IndicatorWatch(settings, own_networks, self.history)
        # None of these refers back to the handler, so its tables are freed when it is dropped.
        self._factory = JudgeFactory(
            model=model,
            settings=settings,
            marks=sinks.marks(),
            source=source,
            ledger=self._ledger,
            lists=self._lists,
            history=self.history,
            own_networks=own_networks,
            seed=seed,
            is_live=is_live,
        )
        self.timelines = Timelines(self._factory.build, is_live=is_live)
        self._emit = partial(_emit, source, self._ledger, sinks)
        self._thread = JudgeThread(self.timelines.add, self._emit, has_thread)
        _warn_of(model)

    def start(self) -> list[Thread]:
        self._lists.tick()
        if not self._is_live:  # or the search would find this replay's own rows
            self._lists.wait_for_search()
        return []

    def tick(self) -> None:
        if self.history:
            self.history.tick()
        if self._is_live:
            self._lists.tick()
            for judge in self.timelines.judges():
                judge.listed.indicators = self._lists.indicators
            self._judge_past_contacts()

    def prepare_save(self) -> None:
        """A restart goes on from the checkpoint, so the history must have all rows up to it."""
        if self.history:
            written = self.history.flush()
            if not self._is_live:
                written.result()

    def hand_over(self, uid: int, gid: int) -> None:
        if self.history:
            import_module("idsd.history.listed")  # that user may be unable to read it
            self.history.hand_over(uid, gid)

    def warnings(self) -> dict[str, str]:
        fault = self.history and self.history.fault
        return self._lists.warnings() | ({"history": fault} if fault else {})

    def add(self, batch: ObservationArray) -> None:
        self._thread.add(batch)

    def advance(self) -> None:
        self._thread.settle()
        self._emit(self.timelines.advance(self._source.clock, self._source.date))

    def finish(self) -> None:
        """Ends the open incidents, or only interrupts them if a later run may continue."""
        self._thread.settle()
        self._judge_past_contacts()
        if self.history:
            self.history.close()
        if self._is_live or self._sinks.store:
            self._emit(self.timelines.interrupt())
        else:
            self._emit(self.timelines.end(self._source.clock))
        self._ledger.finish()

    def reload(self, model: Model, settings: Settings) -> None:
        if model.digest != self._factory.model.digest:
            _warn_of(model)
        self._factory.model, self._factory.settings = model, settings
        self._lists.reload(settings)
        for judge in self.timelines.judges():
            judge.reload(model, settings)

    def set_marks(self, marks: list[Mark]) -> None:
        self._factory.marks = marks
        for judge in self.timelines.judges():
            self._factory.apply_marks(judge)

    def close(self, deadline: float | None) -> None:
        self._thread.close()
        self._lists.close()
        if self.history:
            self.history.close()

    @property
    def is_busy(self) -> bool:
        return self._thread.is_busy

    def settle(self) -> None:
        self._thread.settle()

    def parts(self) -> dict[str, Resumable]:
        return {"ledger": self._ledger, "timelines": self.timelines, "indicators": self._lists}

    def tables(self) -> Tables:
        return self.timelines.judge.tables() | (self.history.tables() if self.history else {})

    def stats(self) -> dict[str, Any]:
        return self.timelines.stats()

    def leads(self, most: int, least_score: float) -> list[Lead]:
        found = find_leads(self.timelines.judge.profiles, SPARE_LEADS * most, least_score)
        leads = reviewed(found, self._factory.settings.triage.suppress, self._factory.marks)
        return [lead for lead in leads if not lead.silenced_by][:most]

    def snapshot(self) -> Snapshot:
        stats = self.stats()
        latest = self.timelines.judge.latest_hosts(LATEST_HOSTS)
        no_attacks = dict.fromkeys(ATTACK_CLASSES, 0)
        rule_hits: dict[str, float] = {}
        for reason, hits in stats["rule_hits"].items():
            rule_hits[label(reason)] = rule_hits.get(label(reason), 0) + hits
        return {
            "idsd_incidents_total": no_attacks | stats["incidents_by_class"],
            "idsd_alarms_total": no_attacks | stats["alarms_by_class"],
            "idsd_alarms_suppressed_total": stats["suppressed_by"],
            "idsd_suppression_hits_total": rule_hits,
            "idsd_hosts": {state: stats[f"hosts_{state}"] for state in ("learning", "known")},
            "idsd_host_change_time_seconds": {
                (address, label(name), change): time
                for (address, name, change), time in latest.items()
            },
            "idsd_model_info": {(label(self._factory.model.name), self._factory.model.digest): 1},
            **self._lists.snapshot(),
            **(_history_snapshot(self.history) if self.history else {}),
        }

    def _judge_past_contacts(self) -> None:
        """A replay does this last, so that a contact in both it and the history counts once."""
        if found := self._lists.take_found():
            self._emit(self.timelines.add_past(found))


def _emit(source: Source[Any], ledger: Ledger, sinks: Sinks, alerts: list[Alert]) -> None:
    sinks.emit(ledger.apply(source.annotate(alerts)))


def _open_history(settings: Settings, is_live: bool, seed: int) -> "HistoryWriter | None":
    if not (settings.history.enabled and (folder := state_folder(settings))):
        return None
    from idsd.history.writer import HistoryWriter  # a replay without a state needs no Arrow

    return HistoryWriter(folder, settings.history, settings.sensor_name, is_live=is_live, seed=seed)


def _history_snapshot(history: "HistoryWriter") -> Snapshot:
    counts = history.counters()
    return {
        "idsd_history_rows_total": {key: counts[key] for key in ("written", "summarised", "lost")},
        "idsd_history_errors_total": counts["errors"],
        "idsd_history_bytes": counts["bytes"],
    }


def _warn_of(model: Model) -> None:
    if model.is_trained_on_kdd:
        log.warning(
            "the model %s was trained on KDD 1999, and takes much of today's ordinary traffic for "
            "attacks, so its alerts all have low severity; the default model is the one to deploy",
            model.name,
        )
