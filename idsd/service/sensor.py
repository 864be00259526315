"""A pipeline joined to its store, outputs and metrics: all that `run` and `replay` share."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from idsd.capture.blocks import Block
from idsd.common.errors import IdsdError
from idsd.config import Settings, state_folder
from idsd.detect.model import Model
from idsd.outputs.addresses import OFF
from idsd.outputs.delivery import Delivery, OutputStatus, Sink
from idsd.outputs.eve import EveSink
from idsd.outputs.logfile import open_log
from idsd.outputs.metrics import Snapshot
from idsd.outputs.syslog import SyslogSink
from idsd.service.pipeline import Pipeline
from idsd.service.reader import QUEUED_BLOCKS
from idsd.service.telemetry import IncidentBoard, output_snapshot, pipeline_snapshot
from idsd.store.writer import StoreWriter
from idsd.triage.alerts import Alert

if TYPE_CHECKING:
    from idsd.outputs.prometheus import MetricsServer


class Sensor:
    """The constructor opens everything, and `start` starts the threads.

    A live sensor never waits for an output. A replay does, since a file loses nothing by it.
    """

    def __init__(
        self,
        model: Model,
        settings: Settings,
        *,
        live: bool,
        seed: int = 0,
        show: Callable[[list[Alert]], None] = lambda alerts: None,
        log_opener: Callable[[Path], int] = open_log,
    ) -> None:
        self.settings = settings
        self._live = live
        self._show = show
        self._board = IncidentBoard(live=live)
        self._deliveries: dict[str, Delivery] = {}
        self._metrics = _open_metrics(settings.outputs.metrics)
        folder = state_folder(settings)
        evidence = settings.store.evidence if folder else "off"
        self.pipeline = Pipeline(model, settings, evidence=evidence, seed=seed)
        self._store = None
        if folder:
            self._store = StoreWriter(
                folder, settings.store, packets=self.pipeline.extractor.packets
            )
            self.pipeline.triage.reload(marks=self._store.marks())
        if settings.outputs.eve_file != OFF:
            self.add_output("eve", _open_eve(settings, live, log_opener))
        if settings.outputs.syslog != OFF:
            self.add_output("syslog", _syslog(settings))

    @property
    def has_outputs(self) -> bool:
        return bool(self._deliveries or self._store or self._metrics)

    def add_output(self, name: str, sink: Sink) -> Delivery:
        self._deliveries[name] = Delivery(name, sink, self.settings.outputs.queue_alerts)
        return self._deliveries[name]

    def start(self) -> None:
        for owner in self._thread_owners():
            owner.thread.start()

    def feed(self, block: Block) -> None:
        for alerts in self.pipeline.feed(block):
            self._emit(alerts)

    def flush(self) -> None:
        self._emit(self.pipeline.flush())

    def tend(self, depth: int = 0, extra: Callable[[], Snapshot] = dict) -> None:
        """Takes up new marks, publishes the metrics, and raises if a thread has died."""
        for owner in self._thread_owners():
            if not owner.thread.is_alive():
                raise IdsdError(f"the {owner.thread.name} thread died; please report this fault")
        if self._store and (marks := self._store.tick()) is not None:
            self.pipeline.triage.reload(marks=marks)
        if self._metrics:
            self._metrics.publish(
                pipeline_snapshot(self.pipeline)
                | self._board.snapshot()
                | output_snapshot(self.statuses(), (depth, QUEUED_BLOCKS))
                | extra()
            )

    def reload(self, model: Model, settings: Settings) -> None:
        """Takes up the reloadable settings. Flows, incidents and queued alerts stay."""
        self.pipeline.reload(model, settings)
        old, new = self.settings.outputs, settings.outputs
        self.settings = settings
        if (old.syslog, old.syslog_facility) == (new.syslog, new.syslog_facility):
            return
        if new.syslog == OFF:
            if delivery := self._deliveries.pop("syslog", None):
                delivery.close(time.monotonic())
        elif old.syslog == OFF:
            self.add_output("syslog", _syslog(settings)).thread.start()
        else:
            self._deliveries["syslog"].redirect(_syslog(settings))

    def finish(self) -> None:
        for alerts in self.pipeline.finish():
            self._emit(alerts)

    def close(self, deadline: float | None = None) -> dict[str, OutputStatus]:
        """Delivers what waits, until `time.monotonic()` reaches the deadline. Says what failed."""
        for delivery in self._deliveries.values():
            delivery.close(deadline)
        if self._store:
            self._store.close()
        if self._metrics:
            self._metrics.close()
        return {name: status for name, status in self.statuses().items() if status.lost}

    def statuses(self) -> dict[str, OutputStatus]:
        statuses = {name: delivery.status() for name, delivery in self._deliveries.items()}
        if self._store:
            counts = self._store.counters()
            statuses["store"] = OutputStatus(
                up=not counts["waiting"],
                delivered=counts["written"],
                failures=counts["errors"],
                lost=counts["lost"],
            )
        return statuses

    def _thread_owners(self) -> list["Delivery | MetricsServer"]:
        return [*self._deliveries.values(), *filter(None, [self._metrics])]

    def _emit(self, alerts: list[Alert]) -> None:
        if not alerts:
            return
        if self._store:
            self._store.write(alerts)  # first, so that whatever was alerted survives a kill
        if self._metrics:
            self._board.observe(alerts)
        announced = [alert for alert in alerts if alert.is_announced]
        for delivery in self._deliveries.values():
            delivery.send(announced, wait=not self._live)
        self._show(announced)


def describe_losses(losses: dict[str, OutputStatus]) -> str:
    return "; ".join(
        f"{status.lost:,} alerts never reached {name}" + f" ({status.error})" * bool(status.error)
        for name, status in losses.items()
    )


def _syslog(settings: Settings) -> SyslogSink:
    return SyslogSink(settings.outputs.syslog, settings.outputs.syslog_facility)


def _open_metrics(address: str) -> "MetricsServer | None":
    if address == OFF:
        return None
    from idsd.outputs.prometheus import MetricsServer  # slow to import

    return MetricsServer(address)


def _open_eve(settings: Settings, live: bool, opener: Callable[[Path], int]) -> EveSink:
    path = Path(settings.outputs.eve_file)
    try:
        return EveSink(path, tuple(dict.fromkeys(settings.interfaces)) if live else (), opener)
    except OSError as error:
        raise IdsdError(
            f"cannot write the EVE log {path}: {error.strerror}; "
            "name a file in a folder that exists and is writable"
        ) from error
