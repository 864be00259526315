"""Every metric, declared once. docs/reference/metrics.md is made from this.

Labels take their values from fixed lists, from the operator's interfaces, or from the capped
lists below, so no traffic can make a scrape grow past a fixed size.
"""

import bisect
import itertools
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, field

from idsd.common.text import printable
from idsd.detect.verdicts import CLASSES

ATTACK_CLASSES = CLASSES[1:]
MAX_LABEL_CHARACTERS = 250
TOP_HOSTS = 10
LATEST_HOSTS = 10  # that are new, and as many that changed
TOP_HOSTS_WINDOW_SECONDS = 3600
TOP_INCIDENTS = 20
MAX_LISTED_INCIDENTS = 100
ENDED_LISTED_SECONDS = 150  # over two scrapes at Prometheus's default interval
DELAY_BUCKETS_SECONDS = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0)


class Metric(Struct, frozen=True):
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    meaning: str
    labels: tuple[str, ...] = ()


class Histogram(Struct):
    counts: list[int] = field(default_factory=lambda: [0] * (len(DELAY_BUCKETS_SECONDS) + 1))
    total: float = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect.bisect_left(DELAY_BUCKETS_SECONDS, seconds)] += 1
        self.total += seconds

    def cumulative(self) -> list[tuple[str, int]]:
        bounds = [*map(str, DELAY_BUCKETS_SECONDS), "+Inf"]
        return list(zip(bounds, itertools.accumulate(self.counts), strict=True))


# By metric name: a number, or numbers by label value (a tuple where there are several labels).
Snapshot = dict[str, float | Mapping[Any, float] | Histogram]


def label(text: str) -> str:
    return printable(text)[:MAX_LABEL_CHARACTERS]


_INCIDENT = ("incident_id", "class", "severity", "source", "target")

ATTACKS = (
    Metric(
        "idsd_incidents_total",
        "counter",
        "Incidents opened, without the suppressed ones. Every class is present from the start.",
        ("class",),
    ),
    Metric(
        "idsd_incidents_by_severity_total",
        "counter",
        "Incidents that opened at a severity or rose to it. Every pair is present from the start.",
        ("class", "severity"),
    ),
    Metric("idsd_open_incidents", "gauge", "Incidents that have not ended.", ("class", "severity")),
    Metric(
        "idsd_incident_start_time_seconds",
        "gauge",
        f"When an open incident began, for the {TOP_INCIDENTS} most severe.",
        _INCIDENT,
    ),
    Metric("idsd_incident_alarms", "gauge", "Alarms so far in those same incidents.", _INCIDENT),
    Metric(
        "idsd_incident_firing_time_seconds",
        "gauge",
        f"When an open incident reached each severity. Up to {MAX_LISTED_INCIDENTS} incidents are "
        "listed, and their labels never change, so alert on this one.",
        _INCIDENT,
    ),
    Metric("idsd_unlisted_incidents", "gauge", "Open incidents beyond that list.", ("class",)),
    Metric(
        "idsd_incident_first_seen_time_seconds",
        "gauge",
        f"When a listed incident began. It stays for {ENDED_LISTED_SECONDS} s after its end.",
        ("incident_id", "kind", "source", "target"),
    ),
    Metric(
        "idsd_incident_update_time_seconds",
        "gauge",
        "When a listed incident got these labels. `state` is `open`, `ended` or `suppressed`.",
        ("incident_id", "state", "severity", "kind", "attacker", "victim", "summary"),
    ),
    Metric(
        "idsd_last_incident_time_seconds",
        "gauge",
        "When the latest incident was opened, or 0 before the first.",
    ),
    Metric(
        "idsd_top_attacker_alarms",
        "gauge",
        f"Alarms in the incidents of the last hour, for the {TOP_HOSTS} sources with the most.",
        ("address", "name"),
    ),
    Metric(
        "idsd_top_target_alarms",
        "gauge",
        f"Alarms in the incidents of the last hour, for the {TOP_HOSTS} targets with the most.",
        ("address", "name"),
    ),
    Metric("idsd_alarms_total", "counter", "Records that the model flagged.", ("class",)),
    Metric(
        "idsd_alarms_suppressed_total",
        "counter",
        "Alarms suppressed by the model's `filter`, an operator's `mark` or a `rule`.",
        ("by",),
    ),
    Metric(
        "idsd_suppression_hits_total",
        "counter",
        "Alarms that each rule in the settings suppressed; `rule` is its reason.",
        ("rule",),
    ),
)

FEED = (
    Metric("idsd_frames_total", "counter", "Frames read, including those skipped."),
    Metric("idsd_frames_dropped_total", "counter", "Frames that the kernel dropped unread."),
    Metric("idsd_frames_skipped_total", "counter", "Frames that joined no flow.", ("reason",)),
    Metric("idsd_log_bad_lines_total", "counter", "Lines of followed logs that were skipped."),
    Metric("idsd_interface_up", "gauge", "1 while the interface can be read.", ("interface",)),
    Metric("idsd_interface_frames_total", "counter", "Frames from an interface.", ("interface",)),
    Metric(
        "idsd_interface_frames_dropped_total",
        "counter",
        "Frames that the kernel dropped on an interface.",
        ("interface",),
    ),
    Metric("idsd_connections_total", "counter", "Connections seen."),
    Metric(
        "idsd_connections_one_sided_total",
        "counter",
        "Working connections of which only one direction was visible.",
    ),
    Metric(
        "idsd_connections_mid_stream_total", "counter", "Connections whose start was not visible."
    ),
    Metric(
        "idsd_feed_warning",
        "gauge",
        "1 while the feed is `one_sided`, `mid_stream`, `short_snap_length` or `duplicated`.",
        ("kind",),
    ),
)

_EXPORTER = ("exporter",)

EXPORTS = (
    Metric("idsd_exporter_records_total", "counter", "Data records decoded.", _EXPORTER),
    Metric(
        "idsd_exporter_sequence_gaps_total", "counter", "Times that datagrams were lost.", _EXPORTER
    ),
    Metric(
        "idsd_exporter_missing_templates_total",
        "counter",
        "Sets of records that were skipped for want of a template.",
        _EXPORTER,
    ),
    Metric(
        "idsd_exporter_limitation",
        "gauge",
        "1 for `no_flows`, `no_tcp_flags`, `first_tcp_flags`, `no_times`, `no_packets`, `sampled` "
        "or `one_sided`. The log says what each hides.",
        ("exporter", "kind"),
    ),
    Metric(
        "idsd_export_datagrams_ignored_total",
        "counter",
        "Datagrams that were `untrusted`, `not_flows`, or dropped in an `overload`.",
        ("reason",),
    ),
    Metric(
        "idsd_export_evictions_total",
        "counter",
        "Entries that a full table of the collector gave up.",
        ("table",),
    ),
)

_SENSOR = ("sensor",)

FLEET = (
    Metric("idsd_bus_up", "gauge", "0 while the bus cannot be used."),
    Metric("idsd_bus_published_observations_total", "counter", "Observations that the bus took."),
    Metric(
        "idsd_bus_published_bytes_total", "counter", "The compressed size of those observations."
    ),
    Metric("idsd_spool_bytes", "gauge", "Observations that wait in a sensor for the bus."),
    Metric(
        "idsd_spool_lost_observations_total", "counter", "Observations that a full spool dropped."
    ),
    Metric("idsd_bus_unread_messages", "gauge", "Batches that a detector has yet to read."),
    Metric(
        "idsd_bus_expired_messages_total", "counter", "Batches that expired before they were read."
    ),
    Metric("idsd_bus_refused_messages_total", "counter", "Messages that were not a valid batch."),
    Metric("idsd_fleet_lag_seconds", "gauge", "The age of the latest moment that has been judged."),
    Metric(
        "idsd_fleet_duplicate_observations_total",
        "counter",
        "Observations that two sensors both sent.",
    ),
    Metric("idsd_sensor_up", "gauge", "0 while a live sensor is silent.", _SENSOR),
    Metric(
        "idsd_sensor_clock_error_seconds",
        "gauge",
        "How far a sensor's clock is ahead of the bus's, if they differ by over 1 s.",
        _SENSOR,
    ),
    Metric("idsd_sensor_observations_total", "counter", "Observations received.", _SENSOR),
    Metric(
        "idsd_sensor_late_observations_total", "counter", "Observations that came late.", _SENSOR
    ),
    Metric(
        "idsd_sensor_lost_observations_total", "counter", "Observations that never came.", _SENSOR
    ),
)

SENSOR = (
    Metric("idsd_hosts", "gauge", "Home hosts that are `learning` or `known`.", ("state",)),
    Metric(
        "idsd_host_change_time_seconds",
        "gauge",
        "When the latest hosts were `new`, or `changed` in an incident.",
        ("address", "name", "change"),
    ),
    Metric("idsd_table_entries", "gauge", "Entries in use in a table.", ("table",)),
    Metric("idsd_table_capacity_entries", "gauge", "The most that a table holds.", ("table",)),
    Metric(
        "idsd_table_evictions_total",
        "counter",
        "Live entries that a full table evicted.",
        ("table",),
    ),
    Metric("idsd_queue_depth", "gauge", "Items waiting for `detection` or an output.", ("queue",)),
    Metric("idsd_queue_capacity", "gauge", "The most items that a queue holds.", ("queue",)),
    Metric(
        "idsd_detection_delay_seconds",
        "histogram",
        "From the capture of a block's first frame until the core has read it. Live only.",
    ),
    Metric(
        "idsd_heartbeat_time_seconds",
        "gauge",
        "When the working loop last published these figures: about once a second.",
    ),
    Metric("idsd_stalled", "gauge", "1 while the working loop is stalled, as in `/healthz`."),
    Metric("idsd_output_up", "gauge", "0 while an output's writes fail or block.", ("output",)),
    Metric("idsd_output_alerts_total", "counter", "Alerts that an output delivered.", ("output",)),
    Metric("idsd_output_failures_total", "counter", "Attempts that failed.", ("output",)),
    Metric("idsd_output_lost_total", "counter", "Alerts that an output dropped.", ("output",)),
    Metric("idsd_reloads_total", "counter", "Reloads, `applied` or `refused`.", ("result",)),
    Metric("idsd_last_reload_successful", "gauge", "0 if the latest reload was refused."),
    Metric("idsd_clock_steps_total", "counter", "Steps of the system clock."),
    Metric("idsd_model_info", "gauge", "The model in use. Always 1.", ("model", "digest")),
    Metric("idsd_build_info", "gauge", "The sensor. Always 1.", ("version", "python", "sensor")),
)

HISTORY = (
    Metric(
        "idsd_history_rows_total",
        "counter",
        "Rows that were `written`, `summarised` as part of a flood, or `lost`.",
        ("result",),
    ),
    Metric("idsd_history_errors_total", "counter", "Writes that failed, and damaged files."),
    Metric("idsd_history_bytes", "gauge", "The history's size, as of its latest write."),
    Metric("idsd_indicators", "gauge", "A list's entries in use.", ("list",)),
    Metric("idsd_indicators_left_out", "gauge", "A list's lines that are not used.", ("list",)),
    Metric("idsd_indicator_list_ok", "gauge", "0 while a list's file cannot be used.", ("list",)),
)

METRICS = ATTACKS + FEED + EXPORTS + FLEET + HISTORY + SENSOR
