"""One running idsd: a source of observations, a handler for them, and sinks for the alerts."""

import time
from collections.abc import Callable, Iterable, Sequence
from threading import Thread
from typing import TYPE_CHECKING, Any, Generic

from idsd.common.errors import IdsdError
from idsd.common.memory import keep_freed_memory
from idsd.config import Settings
from idsd.detect.model import Model
from idsd.flows.observation import ObservationArray
from idsd.outputs.delivery import OutputStatus
from idsd.outputs.metrics import Snapshot
from idsd.service.handlers.handler import Handler
from idsd.service.judge import nonzero
from idsd.service.monitoring.telemetry import node_snapshot, output_snapshot
from idsd.service.sinks import Sinks
from idsd.service.sources.reader import QUEUED_BLOCKS
from idsd.service.sources.source import Input, Source, Tables
from idsd.store.health import Totals

if TYPE_CHECKING:
    from idsd.capture.taps import InterfaceStatus
    from idsd.service.state.saver import Saver
    from idsd.store.writer import StoreWriter


class Node(Generic[Input]):
    """`run`, `replay` and `detect` differ only in the parts that assembly.py gives it.

    After `start`, the caller calls `feed` for each input, `flush` and `tick` periodically, and
    `finish` and `close` at the end.
    """

    def __init__(
        self,
        source: Source[Input],
        handler: Handler,
        sinks: Sinks,
        saver: "Saver | None",
        name: str,
        *,
        is_live: bool,
    ) -> None:
        self.source, self.handler, self.sinks, self._saver = source, handler, sinks, saver
        self._name, self._is_live = name, is_live
        self._threads: list[Thread] = []
        self._has_finished = False

    @property
    def has_outputs(self) -> bool:
        """Whether anything but the screen gets its results."""
        return self.sinks.has_outputs or self.handler.forwards

    @property
    def state_fault(self) -> str:
        return self._saver.fault if self._saver else ""

    def start(self) -> None:
        keep_freed_memory()
        self.sinks.start()
        self._threads = [*self.source.start(), *self.handler.start()]

    def feed(self, item: Input) -> None:
        if (marks := self.source.new_marks()) is not None:
            self.handler.settle()
            self.handler.set_marks(marks)
        self._hand_on(self.source.feed(item))

    def flush(self) -> None:
        """Handles the observations that wait for a full batch, and lets time pass."""
        self._hand_on([self.source.take()])
        self.handler.advance()

    def tick(
        self,
        depth: int = 0,
        extra: Callable[[], Snapshot] = dict,
        inputs: Sequence["InterfaceStatus"] = (),
    ) -> None:
        """Applies new marks, saves, publishes the metrics, and raises if a thread has died."""
        self.handler.settle()
        for thread in (*self._threads, *self.sinks.threads()):
            if not thread.is_alive():
                raise IdsdError(f"the {thread.name} thread died; please report this fault")
        self.handler.tick()
        if self.sinks.store and self._is_live:
            self._record_health(self.sinks.store, inputs)
        if (marks := self.sinks.tick()) is not None:
            self.handler.set_marks(marks)
        if self._saver and self._saver.is_due() and not self._has_finished:
            self.save()
        if self.sinks.serves_metrics:
            self.sinks.publish(
                node_snapshot(self._name, self._tables())
                | self.source.snapshot()
                | self.handler.snapshot()
                | output_snapshot(self.sinks.statuses(), (depth, QUEUED_BLOCKS))
                | extra()
            )

    def save(self) -> None:
        if self._saver:
            self._hand_on([self.source.take()])  # or the input's position would be ahead
            self.handler.drain()
            self.handler.prepare_save()
            self._saver.save()

    def reload(self, model: Model, settings: Settings) -> None:
        """Applies the reloadable settings. Flows, incidents and queued alerts stay."""
        self.handler.drain()
        self.handler.reload(model, settings)
        self.sinks.reload(settings)
        self._name = settings.sensor_name

    def finish(self) -> None:
        self._hand_on(self.source.finish())
        self.handler.finish()
        self._has_finished = True
        if self.sinks.store and not self._is_live:
            self.sinks.store.health.warn_of_replay(self._warnings(self.sinks.store))

    def close(self, deadline: float | None = None) -> dict[str, OutputStatus]:
        """Delivers what is queued until the `time.monotonic()` deadline. Returns the losses.

        Without `finish` the state may be in the middle of a change, so the last save stands.
        """
        self.sinks.stop_outputs(deadline)
        self.handler.close(deadline)
        self.source.close()
        if self._saver:
            self._saver.close(saves=self._has_finished)
        self.sinks.close()
        return {name: status for name, status in self.sinks.statuses().items() if status.lost}

    def stats(self) -> dict[str, Any]:
        evicted = nonzero({name: use[2] for name, use in self._tables().items()})
        return {**self.source.stats(), **self.handler.stats(), "evicted": evicted}

    def _hand_on(self, batches: Iterable[ObservationArray]) -> None:
        for batch in filter(len, batches):
            if self.sinks.store and not self._is_live:
                self.sinks.store.health.count_replayed(self._name, batch)
            self.handler.add(batch)

    def _tables(self) -> Tables:
        return self.source.tables() | self.handler.tables()

    def _record_health(self, store: "StoreWriter", inputs: Sequence["InterfaceStatus"]) -> None:
        stats = self.source.stats()
        totals = Totals(
            stats["frames"],
            stats["connections"],
            dropped=sum(each.dropped for each in inputs),
            lost_alerts=sum(status.lost for status in self.sinks.statuses().values()),
        )
        inputs_up = {each.name: each.up for each in inputs}
        store.health.record(self._name, time.time(), totals, self._warnings(store), inputs_up)

    def _warnings(self, store: "StoreWriter") -> dict[str, str]:
        faults = {"store": store.fault, "profiles": self.state_fault}
        found = {name: fault for name, fault in faults.items() if fault}
        return {**self.source.stats()["warnings"], **self.handler.warnings(), **found}
