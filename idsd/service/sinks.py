"""Where a node's alerts go: the store first, and then the outputs and the metrics."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from threading import Thread
from typing import TYPE_CHECKING

from idsd.config import Settings, state_folder
from idsd.outputs.delivery import Delivery, OutputStatus, Sink
from idsd.outputs.metrics import Snapshot
from idsd.outputs.output import AlertOutput
from idsd.outputs.prometheus import MetricsOutput
from idsd.service.monitoring.incident_metrics import IncidentMetrics
from idsd.store.delivered import Delivered
from idsd.store.evidence import Packet
from idsd.triage.alerts import Alert
from idsd.triage.filtering.marks import Mark

if TYPE_CHECKING:
    from idsd.outputs.metrics_server import MetricsServer
    from idsd.store.writer import StoreWriter


class Sinks:
    """The constructor opens what may need root, and `start` starts the threads.

    A live node never waits for an output: what an output cannot take yet waits in the store, across
    restarts too. A replay does wait, since its input can.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        is_live: bool,
        show: Callable[[list[Alert]], None] = lambda alerts: None,
        packets: Callable[[Iterable[int]], Sequence[Packet]] = lambda flow_ids: (),
    ) -> None:
        self._settings, self._is_live, self._show = settings, is_live, show
        self._interfaces = tuple(dict.fromkeys(settings.interfaces)) if is_live else ()
        self._incident_metrics = IncidentMetrics(live=is_live)
        self._deliveries: dict[str, Delivery] = {}
        self._metrics: MetricsServer | None = None
        opened = {}
        for output in settings.outputs.each():
            if output.is_on and isinstance(output, AlertOutput):
                opened[output.name] = output.open(self._interfaces)
            elif output.is_on and isinstance(output, MetricsOutput):
                self._metrics = output.open()
        self.store: StoreWriter | None = None
        self._delivered: Delivered | None = None
        if folder := state_folder(settings):
            from idsd.store import writer  # a replay without a state needs no SQLite

            self.store = writer.StoreWriter(folder, settings.store, packets, is_live=is_live)
            self._delivered = Delivered(folder)
        for name, sink in opened.items():
            self.add_output(name, sink)

    @property
    def has_outputs(self) -> bool:
        return bool(self._deliveries or self.store or self._metrics)

    @property
    def serves_metrics(self) -> bool:
        return self._metrics is not None

    def add_output(self, name: str, sink: Sink) -> Delivery:
        delivery = Delivery(name, sink, self._settings.outputs.queue_alerts)
        if self.store and self._delivered and self._is_live:
            outbox = self.store.outbox
            position = min(self._delivered.positions.get(name, outbox.latest), outbox.latest)
            delivery.use_backlog(
                self.store.announced_after, position, partial(self._delivered.note, name)
            )
        self._deliveries[name] = delivery
        return delivery

    def start(self) -> None:
        for delivery in self._deliveries.values():
            delivery.start()
        if self._metrics:
            self._metrics.thread.start()
        self._note_positions()

    def threads(self) -> list[Thread]:
        owners = [*self._deliveries.values(), self._metrics]
        return [owner.thread for owner in owners if owner]

    def marks(self) -> list[Mark]:
        return self.store.marks() if self.store else []

    def emit(self, alerts: list[Alert]) -> None:
        if not alerts:
            return
        if not self._is_live:  # a replay prints only what its own traffic holds
            alerts = [replace(each, is_quiet=True) if each.is_late_end else each for each in alerts]
        if self.store:  # first, so that whatever was announced survives a kill
            announced = self.store.write(alerts)
        else:
            announced = [alert.announcement() for alert in alerts if alert.is_announced]
        if self._metrics:
            self._incident_metrics.observe(alerts)
        for delivery in self._deliveries.values():
            delivery.send(announced, wait=not self._is_live)
        self._show(announced)

    def tick(self) -> list[Mark] | None:
        """Returns the marks if they have changed."""
        for delivery in self._deliveries.values():
            delivery.catch_up()
        self._note_positions()
        return self.store.tick() if self.store else None

    def publish(self, snapshot: Snapshot) -> None:
        if self._metrics:
            self._metrics.publish(snapshot | self._incident_metrics.snapshot())

    def reload(self, settings: Settings) -> None:
        """Queued alerts go to the new destinations."""
        old_outputs, self._settings = self._settings.outputs.each(), settings
        for output in settings.outputs.each():
            if isinstance(output, AlertOutput) and output.reloadable and output not in old_outputs:
                self._reopen(output)

    def stop_outputs(self, deadline: float | None) -> None:
        """Delivers queued alerts until the `time.monotonic()` deadline."""
        for delivery in self._deliveries.values():
            delivery.stop()  # all at once, or a blocked output would use up the others' time
        for delivery in self._deliveries.values():
            delivery.close(deadline)
        self._note_positions()

    def close(self) -> None:
        if self.store:
            self.store.close()
        if self._delivered:
            self._delivered.close()
        if self._metrics:
            self._metrics.close()

    def statuses(self) -> dict[str, OutputStatus]:
        statuses = {name: delivery.status() for name, delivery in self._deliveries.items()}
        if self.store:
            counts = self.store.counters()
            statuses["store"] = OutputStatus(
                up=not counts["failing"],
                delivered=counts["written"],
                failures=counts["errors"],
                lost=counts["lost"],
            )
        return statuses

    def _note_positions(self) -> None:
        if not (self.store and self._delivered):
            return
        if self._is_live:
            self._delivered.note_all((name, it.position) for name, it in self._deliveries.items())
        self.store.outbox.delivered = min(self._delivered.positions.values(), default=None)

    def _reopen(self, output: AlertOutput) -> None:
        if not output.is_on:
            if delivery := self._deliveries.pop(output.name, None):
                delivery.close(time.monotonic())
        elif output.name in self._deliveries:
            self._deliveries[output.name].redirect(output.open(self._interfaces))
        else:
            self.add_output(output.name, output.open(self._interfaces)).start()


def describe_losses(losses: dict[str, OutputStatus]) -> str:
    return "; ".join(
        f"{status.lost:,} alerts never reached {name}" + f" ({status.error})" * bool(status.error)
        for name, status in losses.items()
    )
