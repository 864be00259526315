"""Turns the state of the pipeline and its outputs into the values of the metrics."""

import heapq
import platform
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from idsd import __version__
from idsd.common.text import printable
from idsd.detect.verdicts import CLASSES
from idsd.outputs.delivery import OutputStatus
from idsd.outputs.metrics import LISTED_INCIDENTS, TOP_HOSTS, TOP_HOSTS_WINDOW_SECONDS, Snapshot
from idsd.service.pipeline import Pipeline
from idsd.triage.alerts import SEVERITIES, Alert, Host

ATTACK_CLASSES = CLASSES[1:]
FEED_WARNINGS = ("one_sided", "mid_stream", "short_snap_length", "duplicated")
REMEMBERED_INCIDENTS = 2000
MAX_LABEL_CHARACTERS = 100
# Blaming a whole flood on its busiest source would name an address that is probably forged.
MULTIPLE = ("multiple", "")


class _Seen(NamedTuple):
    severity: int
    kdd_class: str
    alarms: int
    source: tuple[str, str]  # address and name
    target: tuple[str, str]
    start: float
    updated: float  # time.monotonic()


class IncidentBoard:
    """What the alerts so far say about who is attacking whom."""

    def __init__(self, *, live: bool) -> None:
        self._live = live
        self._open: dict[str, _Seen] = {}
        self._ended: dict[str, _Seen] = {}  # oldest first
        self._reached = dict.fromkeys(_pairs(), 0)
        self._last_opened = 0.0

    def observe(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            incident = alert.incident
            before = self._open.pop(incident.id, None)
            if incident.suppressed_by:
                continue
            if before is None:
                self._last_opened = time.time()
            if before is None or incident.severity < before.severity:
                self._reached[incident.kdd_class, SEVERITIES[incident.severity]] += 1
            # A replay's incidents begin now, where a dashboard is looking.
            start = incident.start if self._live else before.start if before else time.time()
            (self._ended if alert.phase == "ended" else self._open)[incident.id] = _Seen(
                incident.severity,
                incident.kdd_class,
                incident.counts.alarms,
                _end(incident.attacker, incident.counts.sources),
                _end(incident.target, incident.counts.targets),
                start,
                time.monotonic(),
            )
            self._forget()

    def snapshot(self) -> Snapshot:
        self._forget()
        open_counts = Counter(dict.fromkeys(_pairs(), 0))
        open_counts.update((it.kdd_class, SEVERITIES[it.severity]) for it in self._open.values())
        worst = heapq.nsmallest(
            LISTED_INCIDENTS, self._open.items(), lambda item: (item[1].severity, -item[1].alarms)
        )
        listed = {
            (name, it.kdd_class, SEVERITIES[it.severity], it.source[0], it.target[0]): it
            for name, it in worst
        }
        sources: Counter[tuple[str, str]] = Counter()
        targets: Counter[tuple[str, str]] = Counter()
        for it in (*self._open.values(), *self._ended.values()):
            sources[it.source] += it.alarms
            targets[it.target] += it.alarms
        return {
            "idsd_incidents_by_severity_total": dict(self._reached),
            "idsd_open_incidents": open_counts,
            "idsd_incident_start_time_seconds": {key: it.start for key, it in listed.items()},
            "idsd_incident_alarms": {key: it.alarms for key, it in listed.items()},
            "idsd_last_incident_time_seconds": self._last_opened,
            "idsd_top_attacker_alarms": dict(sources.most_common(TOP_HOSTS)),
            "idsd_top_target_alarms": dict(targets.most_common(TOP_HOSTS)),
        }

    def _forget(self) -> None:
        too_old = time.monotonic() - TOP_HOSTS_WINDOW_SECONDS
        while self._ended:
            name, oldest = next(iter(self._ended.items()))
            if len(self._ended) <= REMEMBERED_INCIDENTS and oldest.updated > too_old:
                return
            del self._ended[name]


def pipeline_snapshot(pipeline: Pipeline) -> Snapshot:
    counters, tables = pipeline.extractor.counters(), pipeline.tables()
    no_attacks = dict.fromkeys(ATTACK_CLASSES, 0)
    warnings = dict.fromkeys(FEED_WARNINGS, 0) | dict.fromkeys(pipeline.extractor.warnings(), 1)
    rule_hits: Counter[str] = Counter()
    for reason, hits in pipeline.triage.rule_hits().items():
        rule_hits[_label(reason)] += hits
    return {
        "idsd_incidents_total": no_attacks | pipeline.triage.incidents_by_class(),
        "idsd_alarms_total": no_attacks | pipeline.triage.alarms_by_class(),
        "idsd_alarms_suppressed_total": pipeline.triage.suppressed_by(),
        "idsd_suppression_hits_total": rule_hits,
        "idsd_frames_total": counters["frames"],
        "idsd_frames_dropped_total": 0,
        "idsd_frames_skipped_total": pipeline.extractor.skipped(),
        "idsd_connections_total": counters["connections"],
        "idsd_connections_one_sided_total": counters["one_sided"],
        "idsd_connections_mid_stream_total": counters["mid_stream"],
        "idsd_feed_warning": warnings,
        "idsd_table_entries": {name: use[0] for name, use in tables.items()},
        "idsd_table_capacity_entries": {name: use[1] for name, use in tables.items()},
        "idsd_table_evictions_total": {name: use[2] for name, use in tables.items()},
        "idsd_heartbeat_time_seconds": time.time(),
        "idsd_model_info": {(_label(pipeline.model.name), pipeline.model.digest): 1},
        "idsd_build_info": {(__version__, platform.python_version(), _label(pipeline.sensor)): 1},
    }


def output_snapshot(outputs: Mapping[str, OutputStatus], blocks: tuple[int, int]) -> Snapshot:
    """`blocks` is the depth and the capacity of the queue in front of detection."""
    queues = {name: (it.waiting, it.capacity) for name, it in outputs.items() if it.capacity}
    queues["detection"] = blocks
    return {
        "idsd_queue_depth": {name: depth for name, (depth, _) in queues.items()},
        "idsd_queue_capacity": {name: capacity for name, (_, capacity) in queues.items()},
        "idsd_output_up": {name: it.up for name, it in outputs.items()},
        "idsd_output_alerts_total": {name: it.delivered for name, it in outputs.items()},
        "idsd_output_failures_total": {name: it.failures for name, it in outputs.items()},
        "idsd_output_lost_total": {name: it.lost for name, it in outputs.items()},
    }


def _pairs() -> list[tuple[str, str]]:
    return [(name, severity) for name in ATTACK_CLASSES for severity in SEVERITIES.values()]


def _end(host: Host, count: int) -> tuple[str, str]:
    return MULTIPLE if count > 1 else (host.address, _label(host.name or ""))


def _label(text: str) -> str:
    return printable(text)[:MAX_LABEL_CHARACTERS]
