"""A fleet's bus as a source of observations."""

import time
from collections.abc import Iterator
from pathlib import Path
from threading import Thread
from typing import Any

import msgspec
import numpy as np

from idsd.common.errors import IdsdError
from idsd.common.saved import Arrays, Resumable, pack, unpack
from idsd.config import Settings
from idsd.fleet.bus import Bus
from idsd.fleet.feed import FleetFeed
from idsd.fleet.marks import Marks, SharedMarks
from idsd.fleet.receiver import Position, Received, Receiver
from idsd.fleet.shards import Shard
from idsd.flows.observation import OBSERVATION, ObservationArray
from idsd.history.writer import HistoryWriter
from idsd.outputs.metrics import Snapshot, label
from idsd.service.judge import Judge
from idsd.service.sources.source import Source
from idsd.triage.alerts import Alert
from idsd.triage.filtering.marks import Mark

WAIT_SECONDS = 0.1


class _Saved(msgspec.Struct):
    shard: str = ""
    sequence: int = 0  # the next to read
    stored_at: float = 0.0  # when the bus stored the previous message
    marks: Marks = {}


class BusSource(Source[Received]):
    """The caller feeds it whatever `receive` gives."""

    def __init__(
        self, bus: Bus, settings: Settings, shard: Shard, folder: Path | None, *, is_live: bool
    ) -> None:
        self.bus, self._is_live = bus, is_live
        self._marks = SharedMarks(folder, {})
        self._applied_marks: object = None
        self._position = Position()
        self._receiver = Receiver(bus, self._marks)
        self._feed = FleetFeed(
            shard, settings.fleet.wait_seconds, settings.limits.max_flows, self._receiver.message
        )
        self._bus_offset = 0.0  # the bus's clock less `time.monotonic()`; never too high
        self._bus_time = 0.0  # as far as the stream has been read
        self.has_caught_up = False

    def receive(self) -> Received:
        """What has come, after a short wait for it."""
        if not self._is_live and self._receiver.has_given_up:
            raise IdsdError(self._receiver.fault)
        return self._receiver.take(WAIT_SECONDS)

    def feed(self, item: Received) -> Iterator[ObservationArray]:
        merger = self._feed.merger
        for message in item.messages:
            merger.add(message)
            self._position = Position(message.sequence + 1, message.stored_at)
            self._bus_time = message.stored_at
            self._bus_offset = message.stored_at - time.monotonic()
        if item.complete_at is not None:
            self._bus_time = max(self._bus_time, item.complete_at + self._bus_offset)
        if item.ends_backlog and not self.has_caught_up:
            self.has_caught_up = True
            if self._is_live:
                merger.end_backlog(self._bus_time)
        return merger.release(self._bus_time)

    def take(self) -> ObservationArray:
        return np.empty(0, OBSERVATION)

    def finish(self) -> Iterator[ObservationArray]:
        return self._feed.merger.finish(self._bus_time)

    @property
    def clock(self) -> float:
        return self._feed.merger.clock

    def stats(self) -> dict[str, Any]:
        return {"skipped": {}, "judged_early": 0, **self._feed.stats()}

    def snapshot(self) -> Snapshot:
        merger, receiver, stats = self._feed.merger, self._receiver, self._feed.stats()
        sensors = {label(name): each for name, each in merger.senders.items()}
        live = {name: it for name, it in sensors.items() if it.is_live and not it.has_finished}
        return {
            "idsd_frames_total": stats["frames"],
            "idsd_connections_total": stats["connections"],
            "idsd_bus_up": not receiver.fault,
            "idsd_bus_unread_messages": max(receiver.last + 1 - max(self._position.sequence, 1), 0),
            "idsd_bus_expired_messages_total": receiver.expired,
            "idsd_bus_refused_messages_total": merger.refused,
            "idsd_fleet_lag_seconds": (
                max(time.time() - merger.clock, 0) if live and merger.clock else 0
            ),
            "idsd_fleet_duplicate_observations_total": merger.overlap.duplicates,
            "idsd_sensor_up": {name: not it.is_silent for name, it in live.items()},
            "idsd_sensor_clock_error_seconds": {name: it.clock_error for name, it in live.items()},
            "idsd_sensor_observations_total": {name: it.rows for name, it in sensors.items()},
            "idsd_sensor_late_observations_total": {n: it.late_rows for n, it in sensors.items()},
            "idsd_sensor_lost_observations_total": {n: it.lost_rows for n, it in sensors.items()},
        }

    def start(self) -> list[Thread]:
        self._receiver.start(self._position)
        return [self._receiver.thread]

    def close(self) -> None:
        self._receiver.close()

    def prepare(self, judge: Judge) -> None:
        judge.join_fleet(self._feed)

    def prepare_history(self, history: HistoryWriter) -> None:
        history.keep_shard(self._feed.shard.index, self._feed.shard.count)
        history.sensors = lambda: ("", *self._feed.merger.senders)  # their numbers start at 1

    def annotate(self, alerts: list[Alert]) -> list[Alert]:
        return self._feed.annotate(alerts)

    def new_marks(self) -> list[Mark] | None:
        if self._marks.agreed is self._applied_marks or not self._marks.has_synced:
            return None
        self._applied_marks = marks = self._marks.agreed
        return [*marks.values()]

    def parts(self) -> dict[str, Resumable]:
        return {"bus_position": self, "waiting_batches": self._feed.merger, "witnesses": self._feed}

    def save(self) -> Arrays:
        return {"saved": pack(_Saved(str(self._feed.shard), *self._position, self._marks.agreed))}

    def restore(self, saved: Arrays) -> None:
        found, shard = unpack(saved["saved"], _Saved), self._feed.shard
        if found.shard not in ("", str(shard)):
            raise IdsdError(
                f"the state folder belongs to shard {found.shard}; give shard {shard} its own"
            )
        self._position, self._marks.agreed = Position(found.sequence, found.stored_at), found.marks
